import pytest

import dtframework as dt

FIGURES = ["remainder", "gain", "split_information", "gain_ratio"]


def by_feature(builder, data, **options):
    return {record["feature"]: record for record in builder.rank_splits(data, **options)}


def test_the_vegetation_table():
    table = by_feature(dt.Builder.id3(criterion="gini"), dt.datasets.vegetation(), ignore=["ID"])
    assert list(table) == ["ELEVATION", "SLOPE", "STREAM"]
    expected = {
        "STREAM": [1.250698215, 0.305958493, 0.985228136, 0.310545834, 0.105442177],
        "SLOPE": [0.979250425, 0.577406283, 1.148834854, 0.502601641, 0.253061224],
        "ELEVATION": [0.679269643, 0.877387064, 1.842370993, 0.476227138, 0.319727891],
    }
    for feature, figures in expected.items():
        assert [table[feature][name] for name in [*FIGURES, "score"]] == pytest.approx(figures, abs=1e-9)
    assert table["SLOPE"]["counts"]["steep"] == {"chapparal": 3, "conifer": 1, "riparian": 1}


def test_a_node_is_given_by_path_id_or_view():
    builder, weather = dt.Builder.id3(), dt.datasets.weather()
    tree = builder.build(weather)
    for where in ({"at": ["sunny"]}, {"tree": tree, "at": 3}, {"at": tree.node(3)}):
        table = by_feature(builder, weather, **where)
        assert table["humidity"]["gain"] == pytest.approx(0.970950594)
        assert table["temp"]["gain"] == pytest.approx(0.570950594)
        assert (table["outlook"]["score"], table["outlook"]["gain"]) == (None, 0)


@pytest.mark.parametrize("preset", ["id3", "c45", "cart", "chaid"])
@pytest.mark.parametrize("target", ["species", "island"])
def test_the_first_record_is_the_split_that_the_builder_makes(preset, target):
    builder = dt.Builder.preset(preset, pruner=None)
    first, root = (
        builder.rank_splits(dt.datasets.penguins(), target)[0],
        builder.build(dt.datasets.penguins(), target).root,
    )
    assert (first["feature"], first["score"]) == (root.feature, pytest.approx(root.score))


def test_regression_gives_the_branch_means():
    (record,) = dt.Builder.cart().rank_splits({"x": [1, 2, 3], "y": [0.5, 1.5, 10.0]})
    assert record["values"] == {"<= 2.5": pytest.approx(1), "> 2.5": pytest.approx(10)}
    assert record["weights"] == {"<= 2.5": 2, "> 2.5": 1}
