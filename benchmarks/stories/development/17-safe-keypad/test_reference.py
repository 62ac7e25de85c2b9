import app
import pytest


def after(misses):
    keypad = app.Keypad("1234")
    for _ in range(misses):
        keypad.enter("0000")
    return keypad


@pytest.mark.criterion("SAFE-117/AC1")
@pytest.mark.parametrize(("pin", "opens"), [("1234", True), ("1235", False), ("", False)])
def test_right_and_wrong(pin, opens):
    assert after(0).enter(pin) is opens


@pytest.mark.criterion("SAFE-117/AC2")
def test_third_miss_blocks():
    assert not after(2).blocked
    assert after(3).blocked


@pytest.mark.criterion("SAFE-117/AC3")
def test_right_pin_restores_attempts():
    keypad = after(2)
    keypad.enter("1234")
    assert keypad.attempts_left == 3


@pytest.mark.criterion("SAFE-117/AC4")
def test_blocked_until_reset():
    keypad = after(3)
    assert keypad.enter("1234") is False
    keypad.staff_reset()
    assert keypad.enter("1234") is True


@pytest.mark.criterion("SAFE-117/AC5")
@pytest.mark.parametrize("pin", ["", "123", "12345"])
def test_pin_length(pin):
    with pytest.raises(ValueError):
        app.Keypad(pin)
