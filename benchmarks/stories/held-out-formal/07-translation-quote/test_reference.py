import app
import pytest


@pytest.mark.criterion("TRANS-7/AC1")
def test_criterion_1():
    assert app.quote(1000) == 13000
    assert app.quote(1000, 100) == 12100


@pytest.mark.criterion("TRANS-7/AC2")
def test_criterion_2():
    assert app.quote(1) == 3500
    assert app.quote(269) == 3500


@pytest.mark.criterion("TRANS-7/AC3")
def test_criterion_3():
    assert app.quote(1, 0, True) == 4725
    assert app.quote(1002, 0, True) == 17586


@pytest.mark.criterion("TRANS-7/AC4")
def test_criterion_4():
    with pytest.raises(ValueError):
        app.quote(6001, 0, True)
    assert app.quote(6000, 0, True) == 105300


@pytest.mark.criterion("TRANS-7/AC5")
def test_criterion_5():
    with pytest.raises(ValueError):
        app.quote(0)
    with pytest.raises(ValueError):
        app.quote(5, -1)
    with pytest.raises(ValueError):
        app.quote(5, 6)
