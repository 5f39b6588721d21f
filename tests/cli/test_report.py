import numpy as np
import pytest

from dtframework.cli.report import report
from dtframework.data import make_dataset

ROWS = np.arange(300)
SHUFFLED = np.random.default_rng(0).permutation(300)


def reported(capsys, column):
    report(make_dataset({"the column": column, "y": ROWS // 100}))
    return capsys.readouterr().err


@pytest.mark.parametrize(
    "column",
    [ROWS + 1, 9000 - 7 * ROWS, SHUFFLED, ROWS // 5, [f"P{n // 5}" for n in SHUFFLED], [f"Liked it {n}" for n in ROWS]],
)
def test_a_column_that_labels_rows_is_pointed_out(capsys, column):
    said = reported(capsys, column)
    assert "--ignore 'the column'" in said
    assert "--groups 'the column'" in said


@pytest.mark.parametrize(
    "column", [SHUFFLED % 80, SHUFFLED * 31, ROWS / 7, 2020 + ROWS // 100, ROWS * 0, [f"c{n % 12}" for n in ROWS]]
)
def test_an_ordinary_column_is_not(capsys, column):
    assert "note" not in reported(capsys, column)
