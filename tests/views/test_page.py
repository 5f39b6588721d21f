import shutil
import time

import numpy as np
import pandas as pd
import pytest

import dtframework as dt
from dtframework.views.words import amount, percent
from tests.views.trees import AWKWARD, POLICIES, awkward, full, grown, mixed, weather

SETTLED = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
ENTER = """(rows) => rows.map((row) => {
  for (const field of document.forms.row.elements) {
    const value = row[field.labels[0].firstChild.data], options = [...(field.options ?? [])];
    if (value === null || !options.length) field.value = value ?? "";
    else field.value = (options.find((option) => option.text === value) ?? options.at(-1)).value;
  }
  document.forms.row.dispatchEvent(new Event("input"));
  const texts = (selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent);
  return [texts("#result")[0].split("\\n"), texts("#steps li"), texts("#node h2")[0]];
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

    def show(tree, **options):
        tree.save(tmp_path / "tree.html", **options)
        tab.goto((tmp_path / "tree.html").as_uri())
        tab.evaluate(SETTLED)
        return tab

    yield show
    assert (errors, requests) == ([], [(tmp_path / "tree.html").as_uri()])


def count(page, selector):
    page.evaluate(SETTLED)
    return page.locator(selector).count()


def place(page, selector):
    page.evaluate(SETTLED)
    return page.locator(selector).bounding_box()


def is_inside(page, selector, holder="#view"):
    inner, outer = place(page, selector), place(page, holder)
    ends = (("x", "width"), ("y", "height"))
    return all(0 <= inner[at] - outer[at] + 1 <= outer[size] - inner[size] + 2 for at, size in ends)


def wide():
    """A tree that tests 65 features."""
    values = np.eye(66)[:, :65]
    return full(values, np.arange(66) + 0.5)


def test_nodes_fold_and_can_be_inspected(show):
    page = show(weather())
    assert count(page, ".box") == 8
    page.click('[data-id="3"] .toggle')
    assert count(page, ".box") == 6
    page.click('[data-id="5"] .title')
    assert page.locator("#node li").all_inner_texts() == ["outlook = rainy", "windy = TRUE"]
    assert "Not split further: all its rows have the same target." in page.inner_text("#node")
    assert page.text_content('[data-id="5"] .number') == "#5"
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
    page.mouse.move(30, 200)
    page.mouse.down()
    page.mouse.move(80, 200)
    page.mouse.up()
    page.evaluate(SETTLED)
    assert frame.bounding_box()["x"] == pytest.approx(before["x"] + 50, abs=0.1)
    page.mouse.wheel(0, 300)
    page.evaluate(SETTLED)
    page.evaluate(SETTLED)
    assert frame.bounding_box()["width"] < 0.8 * before["width"]


@pytest.mark.parametrize(("policy", "multiway"), list(zip(POLICIES[:4], [False, True, True, False], strict=True)))
def test_a_typed_row_gets_the_answer_and_the_steps_of_explain(show, policy, multiway):
    tree, frame = grown(4, policy, multiway, multiway), mixed(5, 60, unseen=True)[0]
    frame = frame.assign(day=frame["day"].dt.strftime("%Y-%m-%d")).astype(object).replace(["new", "XXL"], "(unseen)")
    rows = [
        {name: None if pd.isna(value) else value for name, value in row.items()} for row in frame.to_dict("records")
    ]
    typed = [{name: None if value is None else str(value) for name, value in row.items()} for row in rows]
    for row, ((headline, where), steps, heading) in zip(rows, show(tree).evaluate(ENTER, typed), strict=True):
        why = tree.explain(row)
        start, heaviest = str(why).split("\n\n")[:2]
        lines = [line.split() for line in heaviest.splitlines() if line.startswith("  node")][:-1]
        assert headline == start
        assert [step.replace(":", "").split() for step in steps] == lines
        assert where.endswith(f"at node {why.node}")
        assert (f"largest part, {percent(why.paths[0].weight)}," in where) == (len(why.paths) > 1)
        assert heading.startswith(f"Node {why.node}:")


def test_numbers_are_written_as_in_python(show):
    page, random = show(weather()), np.random.default_rng(0)
    shares = [0, 1, 0.125, 0.005, 1e-5, 0.0996, 0.9951, 0.99999, *random.random(200) ** 3]
    assert page.evaluate("(all) => all.map(percent)", shares) == list(map(percent, shares))
    numbers = [0, 2.5, 1234.5, 1e-7, 1e15, *random.normal(size=200) * 10.0 ** random.integers(-8, 18, 200)]
    assert page.evaluate("(all) => all.map((x) => amount(x))", numbers) == list(map(amount, numbers))


def test_a_rounded_threshold_gets_its_digits_back_beside_a_tried_row(show):
    page = show(full({"x": [6849, 7298], "y": ["a", "b"]}))
    assert page.text_content('[data-id="2"] .label') == "> 7100"
    page.get_by_label("x", exact=True).fill("7080")
    assert count(page, '.lit[data-id="2"]') == 1
    assert page.text_content('[data-id="2"] .label') == "> 7073.5"


def test_the_answer_stays_in_view_on_a_long_form_and_can_be_cleared(show):
    page = show(wide())
    last = page.locator("#row input").nth(64)
    last.fill("1")
    assert all(is_inside(page, part, "aside") for part in ("#result", "#node h2", "#clear"))
    assert is_inside(page, ".chosen.lit .frame")
    page.click("#clear")
    assert (last.input_value(), count(page, ".lit, #steps li")) == ("", 0)


def test_the_leaves_can_be_sorted_searched_and_visited(show):
    data = {"x": list("a" * 10 + "b" * 20 + "c" * 30), "y": ["bad"] * 5 + (["good"] * 9 + ["bad"]) * 5 + ["good"] * 5}
    tree = full(data, preset=dt.Builder.id3)
    page = show(tree, max_depth=0)

    def lines():
        return [line.locator("td").all_inner_texts() for line in page.locator("#leaves tbody tr").all()]

    assert lines()[0] == ["1", "10", "50%", "24% to 76%", "3", "bad", "x = a"]
    page.click("#leaves th >> text=rows")
    assert [line[1] for line in lines()] == ["30", "20", "10"]
    page.click("#leaves th >> text=rows")
    assert [line[1] for line in lines()] == ["10", "20", "30"]
    page.fill("#search", "X = C")
    assert [line[0] for line in lines()] == ["3"]
    page.click("#leaves tbody tr")
    assert page.inner_text("#node h2").startswith("Node 3:")
    assert is_inside(page, '.chosen[data-id="3"] .frame')


def test_children_come_into_view_and_there_is_a_way_back_to_the_root(show):
    tree = wide()
    page, node = show(tree, max_depth=0), tree.root
    for _ in range(8):
        page.click(f'[data-id="{node.id}"] .toggle')
        assert all(is_inside(page, f'[data-id="{child.id}"] .frame') for child in node.children)
        node = next(child for child in node.children if not child.is_leaf)
    assert count(page, '[data-id="0"]') == 0
    page.click("#root")
    assert is_inside(page, '[data-id="0"] .frame')


def test_zooming_into_an_empty_corner_or_far_out_leaves_a_box_to_see(show):
    page = show(weather())
    view = place(page, "#view")
    page.mouse.move(view["x"] + 5, view["y"] + 5)
    for turn in (-2000, 20_000):
        page.mouse.wheel(0, turn)
        page.evaluate(SETTLED)
        seen = [f'[data-id="{node}"] .frame' for node in range(8) if count(page, f'[data-id="{node}"]')]
        assert any(is_inside(page, frame) and place(page, frame)["width"] > 30 for frame in seen)


def test_arrow_keys_pan_and_two_fingers_zoom(show):
    page, frame = show(weather()), '[data-id="2"] .frame'
    before = place(page, frame)
    page.keyboard.press("ArrowRight")
    assert place(page, frame)["x"] == pytest.approx(before["x"] - 60, abs=0.1)
    screen = page.context.new_cdp_session(page)
    for kind, apart in (
        ("touchStart", [-50, 50]),
        ("touchMove", [-75, 75]),
        ("touchMove", [-100, 100]),
        ("touchEnd", []),
    ):
        fingers = [{"x": before["x"] + x, "y": before["y"]} for x in apart]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        page.evaluate(SETTLED)
    assert place(page, frame)["width"] == pytest.approx(2 * before["width"], rel=0.05)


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
