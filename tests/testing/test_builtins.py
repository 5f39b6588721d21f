"""Every registered built-in passes the check for its kind."""

import pytest

from dtframework import registry, testing

CHECKS = {
    "criteria": testing.check_criterion,
    "splitters": testing.check_splitter,
    "stopping": testing.check_stopping_rule,
    "missing": testing.check_missing_policy,
    "pruners": testing.check_pruner,
    "constraints": testing.check_constraint,
    "serializers": testing.check_serializer,
}
LIMITS = {"max_depth": 2, "max_leaves": 3, "min_gain": 0.1, "min_samples_leaf": 2, "min_samples_split": 4}
LIMITS |= {"max_branches": 2, "best_subtree": 4, "monotone": "x0=-1", "interactions": "x0"}
EXAMPLES = {"pdf": 2, "png": 2, "svg": 2, "dict": 40}
BUILT_IN = [(plugin.kind, plugin.name) for plugin in registry.plugins() if plugin.origin == "dtframework"]


def test_every_kind_has_built_ins():
    assert {kind for kind, _ in BUILT_IN} == set(CHECKS)


@pytest.mark.parametrize(("kind", "name"), BUILT_IN)
def test_a_built_in_conforms(kind, name):
    CHECKS[kind](f"{name}:{LIMITS[name]}" if name in LIMITS else name, examples=EXAMPLES.get(name, 10))
