from datetime import date, timedelta
from decimal import Decimal

import app
import pytest


def route(amount, category="TRAVEL", receipt=True, days=1):
    claim = app.Claim(Decimal(amount), app.Category[category], date(2025, 1, 10), receipt)
    return app.route_claim(claim, claim.spent_on + timedelta(days=days)).name


@pytest.mark.criterion("EXP-115/AC1")
@pytest.mark.parametrize("amount", ["0.01", "75.00"])
def test_small(amount):
    assert route(amount) == "AUTO"


@pytest.mark.criterion("EXP-115/AC2")
@pytest.mark.parametrize(
    ("amount", "expected"), [("75.01", "MANAGER"), ("2000.00", "MANAGER"), ("2000.01", "DIRECTOR")]
)
def test_larger(amount, expected):
    assert route(amount) == expected


@pytest.mark.criterion("EXP-115/AC3")
def test_entertainment():
    assert route("5", "ENTERTAINMENT") == "MANAGER"
    assert route("3000", "ENTERTAINMENT") == "DIRECTOR"


@pytest.mark.criterion("EXP-115/AC4")
@pytest.mark.parametrize(("amount", "expected"), [("24.99", "AUTO"), ("25.00", "REJECTED"), ("5000", "REJECTED")])
def test_no_receipt(amount, expected):
    assert route(amount, receipt=False) == expected


@pytest.mark.criterion("EXP-115/AC5")
def test_late():
    assert route("10", days=90) == "AUTO"
    assert route("10", days=91) == "REJECTED"
