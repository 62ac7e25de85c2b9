import app
import pytest


@pytest.mark.criterion("LEND-205/AC1")
@pytest.mark.parametrize(("score", "expected"), [(300, "declined"), (579, "declined")])
def test_low_score(score, expected):
    assert app.decide(score, 2000, 50000, True) == expected


@pytest.mark.criterion("LEND-205/AC2")
@pytest.mark.parametrize(("amount", "expected"), [(20000, "approved"), (20001, "declined"), (90000, "declined")])
def test_affordability(amount, expected):
    assert app.decide(800, amount, 50000) == expected


@pytest.mark.criterion("LEND-205/AC3")
@pytest.mark.parametrize(("score", "expected"), [(700, "approved"), (850, "approved")])
def test_high_score(score, expected):
    assert app.decide(score, 2000, 50000) == expected


@pytest.mark.criterion("LEND-205/AC4")
@pytest.mark.parametrize(
    ("score", "guarantor", "expected"), [(580, False, "referred"), (699, False, "referred"), (580, True, "approved")]
)
def test_middle_score(score, guarantor, expected):
    assert app.decide(score, 2000, 50000, guarantor) == expected


@pytest.mark.criterion("LEND-205/AC5")
@pytest.mark.parametrize("score", [300, 800])
def test_too_small(score):
    with pytest.raises(app.BelowMinimum):
        app.decide(score, 999, 50000)


@pytest.mark.criterion("LEND-205/AC5")
def test_smallest_loan():
    assert app.decide(800, 1000, 50000) == "approved"
