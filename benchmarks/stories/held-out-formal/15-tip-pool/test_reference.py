import app
import pytest


@pytest.mark.criterion("TIPS-15/AC1")
def test_criterion_1():
    assert app.share_tips(1500, [app.Shift(12), app.Shift(5)]) == [1000, 500]


@pytest.mark.criterion("TIPS-15/AC2")
def test_criterion_2():
    assert app.share_tips(900, [app.Shift(4), app.Shift(4, True)]) == [600, 300]


@pytest.mark.criterion("TIPS-15/AC3")
def test_criterion_3():
    assert app.share_tips(101, [app.Shift(2)] * 3) == [35, 33, 33]


@pytest.mark.criterion("TIPS-15/AC4")
def test_criterion_4():
    with pytest.raises(ValueError):
        app.share_tips(-1, [app.Shift(2)])
    with pytest.raises(ValueError):
        app.share_tips(5, [])
    with pytest.raises(ValueError):
        app.share_tips(5, [app.Shift(0)])
