import app
import pytest


@pytest.mark.criterion("STREAK-19/AC1")
def test_criterion_1():
    streak = app.Streak()
    streak.log_day(20)
    assert streak.current() == 1


@pytest.mark.criterion("STREAK-19/AC2")
def test_criterion_2():
    streak = app.Streak()
    for _ in range(9):
        streak.log_day(30)
    assert streak.passes() == 2


@pytest.mark.criterion("STREAK-19/AC3")
def test_criterion_3():
    streak = app.Streak()
    for minutes in (30, 30, 30, 19):
        streak.log_day(minutes)
    assert streak.current() == 3
    streak.log_day(0)
    assert streak.current() == 0


@pytest.mark.criterion("STREAK-19/AC4")
def test_criterion_4():
    streak = app.Streak()
    for minutes in (30, 30, 0, 30):
        streak.log_day(minutes)
    assert streak.best() == 2


@pytest.mark.criterion("STREAK-19/AC5")
def test_criterion_5():
    streak = app.Streak()
    streak.log_day(30)
    with pytest.raises(ValueError):
        streak.log_day(-1)
    assert streak.current() == 1
