"""Every Python block and every `dtframework` command in the README and the docs runs, in page order."""

import re
import shlex
import sys
import textwrap
import types
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from dtframework import cli, registry

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("plugins/*/README.md"))]
ENTRY_POINT = re.compile(r'entry-points\."dtframework\.(\w+)"\]\n(\w+) = "\w+:(\w+)"')
BLOCK = re.compile(r"^( *)```(python|bash)[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: str(p.relative_to(ROOT))
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry.strategies, "_registered", {})
    plt.switch_backend("agg")
    module = types.ModuleType("example")  # A real module, so that the page's classes can be pickled.
    monkeypatch.setitem(sys.modules, "example", module)
    text = page.read_text("utf-8")
    for _, language, code in BLOCK.findall(text):
        if language == "python":
            exec(compile(textwrap.dedent(code), str(page), "exec"), vars(module))
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.strip().startswith("dtframework "):
                assert cli.main(shlex.split(line, comments=True)[1:]) == 0, line
    for group, name, strategy in ENTRY_POINT.findall(text):  # As installing the page's package would.
        if strategy in vars(module) and name not in registry.names(registry.interface(group)):
            registry.register(name, vars(module)[strategy])
    for name, value in list(vars(module).items()):
        if name.startswith("test_"):
            value()
    plt.close("all")
