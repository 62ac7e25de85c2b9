from hypothesis import given, settings
from hypothesis import strategies as st

from storyproof.core.signatures import Target
from storyproof.core.values import Call, DataInstance, Scenario
from storyproof.inputs.parts import leaves, replace_at, walk


def containers(inner):
    named = st.dictionaries(st.sampled_from("abc"), inner)
    records = named.map(lambda fields: DataInstance("shop", "Line", tuple(fields.items())))
    return st.lists(inner, max_size=3) | st.tuples(inner, inner) | named | records


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.recursive(st.integers() | st.booleans() | st.none(), containers, max_leaves=8))
def test_replacing_a_leaf_changes_that_leaf_and_nothing_else(value):
    scenario = Scenario((Call(Target("shop", "total"), (("first", 1), ("second", value))),))
    before = list(walk(scenario))
    assert before[0] == ((0, "first"), 1)
    for place, leaf in before:
        changed = replace_at(scenario, place, "new")
        assert leaves(changed) == ["new" if other == place else old for other, old in before]
        assert replace_at(changed, place, leaf) == scenario
