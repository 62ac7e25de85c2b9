import pytest

from storyproof.models.slots import Slot, pick_slot

FIRST, SECOND = (1,) * 100, (2,) * 100
QUESTION = (*FIRST, 7)


@pytest.mark.parametrize(
    ("slots", "prefix", "reply", "picked"),
    [
        pytest.param([Slot(SECOND), Slot((*FIRST, 8), last_used=5)], 0, 1, 1, id="the slot that knows the prompt"),
        pytest.param([Slot((1, *SECOND), last_used=5), Slot()], 0, 1, 1, id="another long prompt is spared"),
        pytest.param([Slot(FIRST, holding=101), Slot()], 0, 1, None, id="a short reply waits for its slot"),
        pytest.param([Slot(FIRST, holding=101), Slot()], 0, 300, 1, id="a long reply does not"),
        pytest.param([Slot(FIRST, holding=101), Slot()], 100, 1, 1, id="nor one whose prefix is saved"),
        pytest.param([Slot(SECOND, holding=900), Slot()], 0, 1, None, id="the context is never overbooked"),
    ],
)
def test_slot_is_picked_to_read_least(slots, prefix, reply, picked):
    assert pick_slot(slots, QUESTION, prefix=prefix, reply=reply, context=1000) == picked
