import app
import pytest


@pytest.mark.criterion("VENT-3/AC1")
def test_criterion_1():
    assert app.vent_opening(22, 50) == 0
    assert app.vent_opening(25, 85) == 30
    assert app.vent_opening(40, 50) == 100


@pytest.mark.criterion("VENT-3/AC2")
def test_criterion_2():
    assert app.vent_opening(8, 86) == 20
    assert app.vent_opening(27, 90) == 50


@pytest.mark.criterion("VENT-3/AC3")
def test_criterion_3():
    assert app.vent_opening(35, 50, True) == 30
    assert app.vent_opening(23, 50, True) == 10


@pytest.mark.criterion("VENT-3/AC4")
def test_criterion_4():
    assert app.vent_opening(7, 95) == 0
    assert app.vent_opening(-3, 95, True) == 0


@pytest.mark.criterion("VENT-3/AC5")
def test_criterion_5():
    with pytest.raises(ValueError):
        app.vent_opening(20, -1)
    with pytest.raises(ValueError):
        app.vent_opening(20, 101)
