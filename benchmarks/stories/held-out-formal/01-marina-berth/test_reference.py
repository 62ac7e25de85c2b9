import app
import pytest


@pytest.mark.criterion("BERTH-1/AC1")
def test_criterion_1():
    assert app.berthing_dues(10, 2) == 6400
    assert app.berthing_dues(4, 1) == 1920


@pytest.mark.criterion("BERTH-1/AC2")
def test_criterion_2():
    assert app.berthing_dues(10, 1, True) == 4800


@pytest.mark.criterion("BERTH-1/AC3")
def test_criterion_3():
    assert app.berthing_dues(10, 7) == 19200
    assert app.berthing_dues(10, 14) == 38400


@pytest.mark.criterion("BERTH-1/AC4")
def test_criterion_4():
    assert app.berthing_dues(10, 1, True, True) == 5250
    assert app.berthing_dues(10, 7, False, True) == 22350


@pytest.mark.criterion("BERTH-1/AC5")
def test_criterion_5():
    with pytest.raises(ValueError):
        app.berthing_dues(0, 1)
    with pytest.raises(ValueError):
        app.berthing_dues(25, 1)
    with pytest.raises(ValueError):
        app.berthing_dues(10, 0)
