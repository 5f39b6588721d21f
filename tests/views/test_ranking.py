from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

import dtframework as dt
from tests.views.test_rates import loans, prices
from tests.views.trees import full, mixed


def spread():
    """A tree that gives many probabilities, and new rows with their targets and weights."""
    (frame, level), (rows, actual) = mixed(0, 200), mixed(1, 300)
    return full(frame, level > 2, max_depth=4, missing="fractional"), rows, actual > 2, np.arange(300) % 3 + 0.5


def test_gains_are_the_points_of_scikit_learns_roc_curve():
    tree, rows, actual, weight = spread()
    gains, chance = tree.cumulative_gains(rows, actual, sample_weight=weight), tree.predict_proba(rows)[:, 1]
    false, true, cuts = (
        a[1:] for a in metrics.roc_curve(actual, chance, sample_weight=weight, drop_intermediate=False)
    )
    precision = metrics.precision_recall_curve(actual, chance, sample_weight=weight)[0][-2::-1]
    assert gains["probability"] == cuts.tolist()
    assert (gains["share_of_others"], gains["share_of_events"]) == (pytest.approx(false), pytest.approx(true))
    assert gains["share_of_rows"] == pytest.approx([weight[chance >= cut].sum() / weight.sum() for cut in cuts])
    assert gains["cumulative_lift"] == pytest.approx(precision / np.average(actual, weights=weight))


def test_calibration_has_each_leafs_rate_and_scipys_interval():
    tree, data = full(loans(0)), loans(1)
    table, groups = tree.calibration(data), (data.y == "bad").groupby(tree.predict_proba(data)[:, 0])
    for record, (chance, is_bad) in zip(table, groups, strict=True):
        low, high = stats.binomtest(is_bad.sum(), len(is_bad)).proportion_ci(method="wilson")
        expected = {"probability": chance, "rows": len(is_bad), "rate": is_bad.mean(), "low": low, "high": high}
        assert record == pytest.approx(expected | {"lift": is_bad.mean() / (data.y == "bad").mean()})


def test_bins_of_distinct_probabilities_are_scikit_learns_quantile_bins():
    x = np.arange(40)
    counts = {"x": x.repeat(2), "y": [False, True] * 40, "n": np.column_stack([100 - x, 1 + x]).ravel()}
    tree, actual = dt.Builder.id3().build(counts, "y", frequency="n"), np.random.default_rng(0).random(40) < x / 60
    rate, chance = calibration_curve(actual, tree.predict_proba({"x": x})[:, 1], n_bins=5, strategy="quantile")
    table = tree.calibration({"x": x}, actual, bins=5)
    assert (table["rate"], table["probability"]) == (pytest.approx(rate), pytest.approx(chance))


def test_bins_never_part_rows_of_equal_probability():
    tree, rows, actual, _ = spread()
    exact, binned = tree.cumulative_gains(rows, actual), tree.cumulative_gains(rows, actual, bins=5)
    assert 2 < len(binned) <= 5 < len(exact)
    assert set(np.cumsum(binned["rows"])) < set(np.cumsum(exact["rows"]))


def test_what_has_no_gains_is_refused_by_its_cause():
    tree, data = full(loans(0)), loans(1)
    for message, call in {
        "No row of the data has the class 'bad'": lambda: tree.cumulative_gains(data[data.y == "good"]),
        "Every row": lambda: tree.cumulative_gains(data[data.y == "bad"]),
        "bins": lambda: tree.calibration(data, bins=0),
        "need a classification tree": lambda: full(prices(0)).calibration(prices(0)),
        "Name the event": lambda: full(three := {"x": [1, 2, 3], "y": list("abc")}).calibration(three),
    }.items():
        with pytest.raises(dt.DataError, match=message):
            call()


def test_the_plots_draw_their_tables():
    tree, data = full(loans(0)), loans(1)
    gains, calibration, (left, right) = tree.cumulative_gains(data), tree.calibration(data), Figure().subplots(1, 2)
    assert gains.plot(ax=left) is calibration.plot(ax=right, title="Q3") is left.figure
    assert left.lines[0].get_xydata().T.tolist() == [[0, *gains["share_of_rows"]], [0, *gains["share_of_events"]]]
    assert f"KS {tree.evaluate(data).ks:.2f}" in left.texts[-1].get_text()
    assert right.collections[0].get_offsets().T.tolist() == [calibration["probability"], calibration["rate"]]
    assert right.get_title("left") == "Q3"


def test_plots_are_saved_by_suffix_with_labels_as_text(tmp_path):
    data = loans(0).replace("bad", r"$\oops$ <b>")
    full(data).cumulative_gains(data).save(tmp_path / "gains.SVG")
    full(data).calibration(data).save(tmp_path / "calibration.png")
    assert "<b>" not in Path(tmp_path / "gains.SVG").read_text("utf-8")
    assert Path(tmp_path / "calibration.png").read_bytes().startswith(b"\x89PNG")
