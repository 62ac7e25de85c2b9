from datetime import date, timedelta
from decimal import Decimal

import app
import pytest


def refund(price, fare, notice):
    show = date(2025, 9, 20)
    return app.refund(Decimal(price), app.Fare[fare], show, show - timedelta(days=notice))


@pytest.mark.criterion("TIX-211/AC1")
@pytest.mark.parametrize("notice", [14, 200])
def test_early(notice):
    assert refund("60", "STANDARD", notice) == 60


@pytest.mark.criterion("TIX-211/AC2")
@pytest.mark.parametrize("notice", [1, 13])
def test_late(notice):
    assert refund("45.55", "STANDARD", notice) == Decimal("22.77")


@pytest.mark.criterion("TIX-211/AC3")
@pytest.mark.parametrize("notice", [1, 13, 30])
def test_flex(notice):
    assert refund("60", "FLEX", notice) == 60


@pytest.mark.criterion("TIX-211/AC4")
@pytest.mark.parametrize(("fare", "notice"), [("STANDARD", 0), ("FLEX", 0), ("FLEX", -2), ("PROMO", 60)])
def test_nothing_back(fare, notice):
    assert refund("60", fare, notice) == 0


@pytest.mark.criterion("TIX-211/AC5")
def test_price():
    assert refund("0.00", "FLEX", 5) == 0
    with pytest.raises(ValueError):
        refund("-0.01", "FLEX", 5)
