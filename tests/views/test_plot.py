import itertools
import re

import numpy as np
import pytest
from matplotlib import font_manager, pyplot
from matplotlib.colors import to_rgb
from matplotlib.patches import FancyBboxPatch, PathPatch
from scipy.spatial.distance import pdist
from scipy.stats import chi2_contingency

import dtframework as dt
from dtframework.views import figures, plot_path
from dtframework.views.cards import Deck
from dtframework.views.outline import Outline
from dtframework.views.shading import class_colours, shading_of
from tests.views.trees import AWKWARD, awkward, chain, full, grown, weather

pytestmark = pytest.mark.filterwarnings("ignore:No installed font", "ignore:Glyph")


@pytest.fixture(autouse=True)
def _close_figures():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def words(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def assert_tidy(figure):
    figure.draw_without_rendering()
    ax = figure.axes[0]
    texts = [text.get_window_extent().padded(-1.2) for text in ax.texts]
    boxes = [patch.get_window_extent() for patch in ax.patches if isinstance(patch, FancyBboxPatch)]
    for group in (texts, boxes):
        assert not any(a.overlaps(b) for a, b in itertools.combinations(group, 2))
        assert all(ax.bbox.contains(*corner) for box in group for corner in box.corners())
    for text, box in itertools.product(texts, boxes):
        assert not text.overlaps(box) or all(box.contains(*corner) for corner in text.corners())
    for curve in (patch for patch in ax.patches if isinstance(patch, PathPatch)):
        points = np.concatenate([part(np.linspace(0, 1, 20)) for part, _ in curve.get_path().iter_bezier()])
        points = ax.transData.transform(points)
        assert not any(area.count_contains(points) for area in [*texts, *(box.padded(-1) for box in boxes)])


@pytest.mark.parametrize("direction", ["down", "right"])
@pytest.mark.parametrize(
    "make", [awkward, lambda: grown(1, "fractional", True, False), lambda: grown(2, "surrogate", False, True)]
)
def test_nothing_overlaps_or_leaves_the_figure(make, direction):
    assert_tidy(make().plot(direction=direction))


def test_a_picture_is_scaled_to_the_axes_given():
    figure, (ax, _) = pyplot.subplots(1, 2, figsize=(9, 4))
    assert weather().plot(ax=ax) is figure
    assert_tidy(figure)


def test_awkward_text_is_drawn_as_it_is():
    figure = awkward().plot()
    assert {value for value in AWKWARD if value.isprintable()} <= set(words(figure))
    assert not any(text.get_parse_math() for text in figure.axes[0].texts)


def prose(figure):
    return " ".join(words(figure))


def risks(**options):
    """Segments whose rates of the rarer class are 1%, 9% and 30%."""
    rows = [(x, "bad" if at < bad else "good") for x, bad in zip("abc", (1, 9, 30), strict=True) for at in range(100)]
    return dt.Builder.id3(**options).build(dict(zip("xy", map(list, zip(*rows, strict=True)), strict=True)))


def fills(figure):
    return [patch.get_facecolor()[:3] for patch in figure.axes[0].patches if isinstance(patch, FancyBboxPatch)]


def test_every_node_shows_the_rate_of_the_rarer_class_and_is_shaded_by_it():
    figure = risks().plot()
    assert [word for word in words(figure) if word.startswith("bad")] == ["bad 13%", "bad 1%", "bad 9%", "bad 30%"]
    assert (np.diff(np.mean(fills(figure)[1:], axis=1)) < -0.1).all()
    assert "Every leaf predicts y = good." in prose(figure)


def test_another_event_can_be_named():
    assert "good 91%" in words(risks().plot(event="good"))
    assert "y = 0: 50%" in words(full({"x": [0, 1], "y": [0, 1]}).plot(event="0"))
    assert "churn 50%" in words(full({"x": [0, 1], "churn": ["No", "Yes"]}).plot())
    with pytest.raises(dt.DataError, match="not among the classes"):
        risks().plot(event="ugly")


def test_a_picture_says_when_costs_decide_the_labels():
    figure = risks(costs={("bad", "good"): 4}).plot()
    assert "a leaf predicts bad if its probability of that is above 20%" in prose(figure)
    assert [word[9:] for word in words(figure) if word.startswith("predicts")] == ["good", "good", "bad"]
    assert "is above 16.7%" in prose(risks(costs={("bad", "good"): 5}).plot())


def test_a_tiny_node_beyond_the_scale_has_no_bar_that_would_look_certain():
    data = {"x": list("aabbcc"), "y": ["bad", "good"] * 3, "n": [10, 990, 50, 950, 6, 2]}
    tree = dt.Builder.id3().build(data, "y", frequency="n")
    shading = shading_of(Outline(tree.store), np.arange(4))
    assert [len(shading.bar(node)) for node in range(4)] == [2, 2, 2, 0]
    assert "An empty bar lies beyond the scale." in prose(tree.plot())
    assert "empty bar" not in prose(risks().plot())


def test_pictures_rules_and_explanations_agree_under_class_weights():
    tree = risks(class_weight={"bad": 7, "good": 3})
    assert {"bad 30%", "weighted probability 50%"} <= set(words(tree.plot()))
    for text in (str(tree.rules()[2]), str(tree.explain({"x": "c"}))):
        assert "observed bad 30%" in text
        assert "weighted probability of bad 50%" in text


def test_a_large_tree_folds_to_fit_a_slide_and_says_so():
    figure = chain().plot()
    assert (figure.get_size_inches() * 72 <= [1280, 720]).all()
    assert re.search(r"Dashed boxes stand for 2,99\d leaves", prose(figure))


def test_what_is_folded_is_what_matters_least():
    """The noisy half is shallow and has many leaves. The other has a strong split under three weak ones."""

    def leaf(value, rows):
        return dt.Leaf(float(value), rows=rows)

    def split(name, *below):
        return dt.Decision(dt.Split(name, cuts=[0]), below)

    noise, signal = leaf(0, 1), split("strong", leaf(-9, 400), leaf(9, 400))
    for at in range(20):
        noise = split(f"noise{at}", leaf(at % 2, 2), noise)
    tree = dt.Tree.assemble(split("root", noise, split("weak", leaf(0, 100), split("weak2", leaf(0, 100), signal))))
    shown = words(tree.plot(max_leaves=5))
    assert "strong" in shown
    assert "noise19" not in shown


@pytest.mark.parametrize("policy", ["learned", "fractional", "surrogate"])
def test_missing_values_are_named_only_where_training_saw_some(policy):
    data = {"whole": [0] * 6 + [1] * 6, "gappy": [0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, None], "y": list("aaaaaabbbccc")}
    tree = full(data, missing=policy, max_depth=2)
    assert [tree.root.feature, tree.node(2).feature] == ["whole", "gappy"]
    assert any(word.startswith("or ") for word in words(tree.plot()))
    stump = tree.plot(max_depth=1)
    assert not any(word.startswith("or ") for word in words(stump))
    assert prose(stump).count("Missing values") == 1


@pytest.mark.parametrize("preset", [dt.Builder.cart, dt.Builder.c45])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_thresholds_are_short_and_sort_the_training_rows_and_the_cut_itself_as_the_tree_does(preset, dtype):
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 1)).astype(dtype)
    tree = full(values, random.random(300) < 0.3 + 0.4 * (values[:, 0] > 0), preset)
    outline, ends, lengths = Outline(tree.store), tree.apply(values), []
    deck = Deck(outline)
    for branch in outline.walk():
        if (node := tree.node(branch.node)).branch == 0:
            shown = deck.card(branch).label.removeprefix("<= ")
            left, here = (np.isin(ends, [end.id for end in top.walk()]) for top in (node, node.parent))
            assert ((values[here, 0].astype(float) <= float(shown)) == left[here]).all()
            assert node.parent.split.threshold <= float(shown)
            lengths.append(len(shown.lstrip("-0.").replace(".", "")))
    assert np.median(lengths) <= 3


def test_a_highlighted_path_has_the_exact_thresholds():
    tree = full({"x": [6849, 7298], "y": ["a", "b"]})
    assert "> 7100" in words(tree.plot())
    assert "> 7073.5" in words(tree.plot(highlight={"x": 7080}))


def test_a_tested_split_shows_its_p_value():
    tree = dt.Builder.chaid().build({"x": ["a"] * 60 + ["b"] * 60, "y": [0] * 40 + [1] * 60 + [0] * 20})
    assert f"{chi2_contingency([[40, 20], [20, 40]], correction=False).pvalue:.1e}" == "2.6e-04"
    assert "p = 2.6e-4" in prose(tree.plot())
    assert "2.6e-4" in str(tree)


def test_nineteen_classes_have_colours_that_differ():
    tree = full({"x": range(19), "y": [f"c{at}" for at in range(19)]}, preset=dt.Builder.id3)
    colours = np.array([to_rgb(colour) for colour in class_colours(Outline(tree.store)).values()])
    assert len(colours) == 19
    assert pdist(colours).min() > 0.15


def test_a_highlighted_path_is_unfolded():
    tree, row = weather(), {"outlook": "sunny", "humidity": "high", "windy": "TRUE"}
    shown = words(tree.plot(max_depth=1, highlight=row))
    assert "humidity" in shown
    assert "windy" not in shown


def test_many_categories_and_branches_are_shortened_and_listed_in_a_note():
    data = {"x": [f"c{n:03}" for n in range(200)], "y": ["a", "b"] * 100}
    text = prose(full(data).plot())
    assert re.search(r"… 9\d more", text)
    assert ", ".join(data["x"][::2]) in text
    assert "185 more branches" in words(full(data, preset=dt.Builder.id3).plot())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_depth": 3000}, "HTML"),
        ({"max_depth": -1}, "max_depth"),
        ({"max_leaves": 0}, "max_leaves"),
        ({"direction": "up"}, "'down' or 'right'"),
    ],
)
def test_impossible_pictures_are_refused(options, message):
    with pytest.raises(dt.DataError, match=message):
        chain().plot(**options)


def test_korean_gets_an_installed_font_that_has_it():
    if not any("Nanum" in path or "CJK" in path for path in font_manager.findSystemFonts()):
        pytest.skip("no Korean font is installed")
    title = next(text for text in awkward().plot().axes[0].texts if text.get_text() == "날씨")
    fonts = [font_manager.get_font(font_manager.findfont(family)) for family in title.get_fontfamily()]
    assert any(font.get_char_index(ord("날")) for font in fonts)


def test_without_such_a_font_a_warning_says_which_to_install(monkeypatch):
    monkeypatch.setattr(figures, "_installed", list)
    with pytest.warns(UserWarning, match="Noto Sans CJK"):
        awkward().plot()


def test_a_notebook_gets_a_picture_and_pyplot_no_stray_figure():
    assert "<svg" in weather()._repr_svg_()
    assert not pyplot.get_fignums()


def test_the_pruning_path_is_drawn_by_size_with_the_choice_marked():
    lines = plot_path([5, 3, 1], [0, 1, 4], [3, 2, 5], [1, 1, 1], chosen=1).axes[0].lines
    assert [line.get_xydata().tolist() for line in lines[1:]] == [[[1, 5], [3, 2], [5, 3]], [[3, 2]]]
