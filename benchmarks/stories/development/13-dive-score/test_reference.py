from decimal import Decimal

import app
import pytest


def score(marks, difficulty="2.0", restarted=False):
    return app.dive_score([Decimal(mark) for mark in marks.split()], Decimal(difficulty), restarted)


@pytest.mark.criterion("DIV-113/AC1")
def test_three_judges():
    assert score("6 7 8") == 42
    assert score("6.5 7 8", "1.6") == Decimal("34.4")


@pytest.mark.criterion("DIV-113/AC2")
def test_five_judges():
    assert score("7 9 2 6 8") == 42
    assert score("5 5 5 5 5") == 30


@pytest.mark.criterion("DIV-113/AC3")
@pytest.mark.parametrize("judges", [0, 2, 4, 6])
def test_panel_size(judges):
    with pytest.raises(ValueError):
        score("5 " * judges)


@pytest.mark.criterion("DIV-113/AC4")
@pytest.mark.parametrize("marks", ["5 5 10.5", "-0.5 5 5"])
def test_mark_out_of_range(marks):
    with pytest.raises(ValueError):
        score(marks)


@pytest.mark.criterion("DIV-113/AC4")
def test_extreme_marks():
    assert score("0 10 10") == 40


@pytest.mark.criterion("DIV-113/AC5")
def test_restart():
    assert score("6 7 8", restarted=True) == 36
    assert score("0 1 1", restarted=True) == 0
