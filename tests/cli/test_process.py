"""The command as a process: its signals and its streams."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import dtframework as dt

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
MODULE = [sys.executable, "-m", "dtframework"]


@pytest.fixture
def model(tmp_path):
    dt.Builder.id3().build(dt.datasets.penguins(), target="species").save(tmp_path / "t.json")
    return str(tmp_path / "t.json")


@pytest.mark.parametrize(
    ("command", "is_ours"),
    [
        ([*MODULE, "plugins"], True),
        ([Path(sys.executable).with_name("dtframework")], True),
        ([sys.executable, "-c", "import dtframework"], False),
    ],
)
def test_ctrl_c_during_the_imports_ends_the_command_quietly_and_reaches_any_other_program(command, is_ours, tmp_path):
    (tmp_path / "numpy.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    done = subprocess.run(
        command,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job would ignore it.
    )
    assert (done.returncode, done.stderr) == (130, b"") if is_ours else b"KeyboardInterrupt" in done.stderr


@pytest.mark.parametrize(("arguments", "unbuffered"), [("predict", "1"), ("predict", ""), ("show", "1")])
def test_output_that_does_not_fit_on_the_disk_is_an_error(model, tmp_path, arguments, unbuffered):
    import resource

    with open(tmp_path / "out", "wb") as file:
        done = subprocess.run(
            [*MODULE, arguments, model, *["sample:penguins"] * (arguments == "predict")],
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
            stdout=file,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        )
    assert (done.returncode, done.stderr) == (1, b"Error: [Errno 27] File too large\n")


def test_a_closed_pipe_ends_the_command_quietly(model):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = subprocess.run([*MODULE, "show", model], stdout=pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"")


def test_a_warning_is_one_plain_line(tmp_path):
    dt.Builder.id3().build({"x": list("ab"), "y": list("pq")}).save(tmp_path / "t.json")
    (tmp_path / "new.csv").write_text("x\n" + "".join(f"other {at}\n" for at in range(50)))
    done = subprocess.run([*MODULE, "predict", "t.json", "new.csv"], cwd=tmp_path, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert line.startswith("Warning: ")
    assert "'x'" in line
