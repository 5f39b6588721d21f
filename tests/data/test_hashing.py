import numpy as np
import pytest

from dtframework.data.hashing import in_order


@pytest.mark.parametrize("bits", [2, 12, 64], ids=["ties", "only low bits differ", "random"])
def test_hashes_come_in_the_order_of_a_stable_sort(bits):
    hashes = np.random.default_rng(0).integers(2**bits, size=3000, dtype=np.uint64)
    order, found = in_order(hashes)
    assert order.tolist() == hashes.argsort(kind="stable").tolist()
    assert found.tolist() == sorted(hashes.tolist())
