import app
import pytest


def carrying(kg):
    lift = app.Lift()
    lift.put_in(kg)
    return lift


@pytest.mark.criterion("LIFT-219/AC1")
def test_loading():
    lift = app.Lift()
    assert (lift.floor, lift.load_kg) == (0, 0)
    lift.put_in(100)
    lift.put_in(50)
    assert lift.load_kg == 150


@pytest.mark.criterion("LIFT-219/AC2")
@pytest.mark.parametrize("kg", [1, 800])
def test_moves(kg):
    lift = carrying(kg)
    assert lift.go_to(3) is True
    assert lift.floor == 3


@pytest.mark.criterion("LIFT-219/AC3")
def test_overloaded():
    lift = carrying(801)
    assert lift.go_to(3) is False
    assert lift.floor == 0


@pytest.mark.criterion("LIFT-219/AC4")
def test_unloading():
    lift = carrying(300)
    lift.go_to(2)
    lift.unload()
    assert (lift.floor, lift.load_kg) == (2, 0)


@pytest.mark.criterion("LIFT-219/AC5")
@pytest.mark.parametrize("floor", [-2, 7])
def test_no_such_floor(floor):
    with pytest.raises(ValueError):
        app.Lift().go_to(floor)


@pytest.mark.criterion("LIFT-219/AC5")
@pytest.mark.parametrize(("floor", "expected"), [(-1, True), (6, True)])
def test_end_floors(floor, expected):
    assert app.Lift().go_to(floor) is expected
