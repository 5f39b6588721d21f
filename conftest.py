import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from dtframework.arrays import repeating

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def type_of(value):
    """What numba compiles for. Its own `typeof` is too slow to run at every call."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous
    return [type_of(one) for one in value] if isinstance(value, tuple) else np.dtype(type(value))


@pytest.fixture(autouse=True, scope="session")
def repeated_kernels_get_the_types_of_their_first_call():
    """The product trusts `same_types`, and would misread an array of another type. Every test checks that promise."""
    code_for = repeating._code_for

    def checked_code_for(kernel, first):
        code, types = code_for(kernel, first), type_of(first)

        def call(*arguments):
            if (found := type_of(arguments)) != types:
                pytest.fail(f"{kernel.__name__} got {found} after {types}")
            return code(*arguments)

        return call

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repeating, "_code_for", checked_code_for)
        yield
