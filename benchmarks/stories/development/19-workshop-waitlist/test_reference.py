import app
import pytest


def booked(seats, names):
    workshop = app.Workshop(seats)
    for name in names:
        workshop.sign_up(name)
    return workshop


@pytest.mark.criterion("EVT-119/AC1")
def test_free_seat():
    workshop = booked(3, "a")
    assert workshop.sign_up("b") == "confirmed"
    assert workshop.seats_left() == 1


@pytest.mark.criterion("EVT-119/AC2")
def test_full():
    assert booked(1, "a").sign_up("b") == "waitlisted"


@pytest.mark.criterion("EVT-119/AC3")
def test_waiting_list_full():
    assert booked(1, "ab").sign_up("c") == "waitlisted"
    assert booked(1, "abc").sign_up("d") == "rejected"


@pytest.mark.criterion("EVT-119/AC4")
def test_promotion():
    workshop = booked(1, "abc")
    workshop.cancel("a")
    assert workshop.status("b") == "confirmed"
    assert workshop.status("c") == "waitlisted"


@pytest.mark.criterion("EVT-119/AC5")
@pytest.mark.parametrize("name", ["a", "b"])
def test_twice(name):
    workshop = booked(1, "ab")
    with pytest.raises(ValueError):
        workshop.sign_up(name)
