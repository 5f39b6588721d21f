import shutil
import time

import numpy as np
import pandas as pd
import pytest

import dtframework as dt
from tests.views.trees import AWKWARD, POLICIES, awkward, full, grown, mixed, weather

SETTLED = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
ENTER = """(rows) => rows.map((row) => {
  for (const field of document.forms.row.elements) {
    const value = row[field.labels[0].firstChild.data], options = [...(field.options ?? [])];
    if (value === null || !options.length) field.value = value ?? "";
    else field.value = (options.find((option) => option.text === value) ?? options.at(-1)).value;
  }
  document.forms.row.dispatchEvent(new Event("input"));
  return document.getElementById("result").textContent;
})"""


@pytest.fixture(scope="module")
def tab():
    api = pytest.importorskip("playwright.sync_api")
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        pytest.skip("no Chromium on the PATH")
    with api.sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]  # The browser itself has no reason to look up a host.
        yield playwright.chromium.launch(executable_path=path, args=offline).new_page()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a tree's page, which must then run without errors or requests."""
    errors, requests = [], []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("request", lambda request: requests.append(request.url))

    def show(tree):
        tree.save(tmp_path / "tree.html")
        tab.goto((tmp_path / "tree.html").as_uri())
        tab.evaluate(SETTLED)
        return tab

    yield show
    assert (errors, requests) == ([], [(tmp_path / "tree.html").as_uri()])


def count(page, selector):
    page.evaluate(SETTLED)
    return page.locator(selector).count()


def test_nodes_fold_and_can_be_inspected(show):
    page = show(weather())
    assert count(page, ".box") == 8
    page.click('[data-id="3"] .toggle')
    assert count(page, ".box") == 6
    page.click('[data-id="5"] .title')
    assert page.locator("#node li").all_inner_texts() == ["outlook = rainy (or missing)", "windy = TRUE"]
    page.get_by_label("outlook").select_option(label="sunny")
    assert (count(page, ".box"), count(page, ".box.lit")) == (8, 3)


def test_a_nodes_table_has_rows_shares_by_weight_and_probabilities(show):
    data = {"x": [0, 0, 0, 1], "y": list("aabb")}
    page = show(dt.Builder.id3(pruner="shrinkage:1e9").build(data, sample_weight=[1, 1, 6, 2]))
    page.click('[data-id="1"] .title')
    table = [row.split() for row in page.locator("#node tr").all_inner_texts()]
    assert table == [["rows", "by", "weight", "probability"], ["b", "1", "75%", "80%"], ["a", "2", "25%", "20%"]]


def test_the_view_pans_and_zooms(show):
    page = show(weather())
    frame = page.locator('[data-id="0"] .frame')
    before = frame.bounding_box()
    page.mouse.move(30, 650)
    page.mouse.down()
    page.mouse.move(80, 650)
    page.mouse.up()
    page.evaluate(SETTLED)
    assert frame.bounding_box()["x"] == pytest.approx(before["x"] + 50, abs=0.1)
    page.mouse.wheel(0, 300)
    page.evaluate(SETTLED)
    page.evaluate(SETTLED)
    assert frame.bounding_box()["width"] < 0.8 * before["width"]


@pytest.mark.parametrize(("policy", "multiway"), list(zip(POLICIES[:4], [False, True, True, False], strict=True)))
def test_a_typed_row_goes_where_predict_sends_it(show, policy, multiway):
    tree, rows = grown(4, policy, multiway, False), mixed(5, 80, unseen=True)[0]
    records = rows.assign(day=rows["day"].dt.strftime("%Y-%m-%d")).to_dict("records")
    typed = [{name: None if pd.isna(value) else str(value) for name, value in row.items()} for row in records]
    results = [result.split() for result in show(tree).evaluate(ENTER, typed)]
    assert [int(words[2]) for words in results] == tree.predict(rows).tolist()
    assert [int(words[-1]) for words in results] == tree.apply(rows).tolist()


def test_awkward_text_stays_text(show):
    page = show(awkward())
    assert {value for value in AWKWARD if value.isprintable()} <= set(page.locator("#legend > span").all_inner_texts())
    assert (count(page, "script"), count(page, "b")) == (2, 0)


def test_5000_nodes_unfold_at_once_and_only_those_in_view_are_drawn(show):
    rng = np.random.default_rng(0)
    tree = full(rng.random((2600, 3)), rng.random(2600))
    page = show(tree)
    assert tree.n_nodes > 5000
    for button in ("#unfold", "#fit", "#zoom-in"):
        start = time.perf_counter()
        page.click(button)
        assert 0 < count(page, "#scene *") < 5000
        assert time.perf_counter() - start < 5
