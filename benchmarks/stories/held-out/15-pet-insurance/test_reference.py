from datetime import date, timedelta
from decimal import Decimal

import app
import pytest


def paid(cover, bill, days=100):
    policy = app.Policy(app.Cover[cover], Decimal(100), date(2025, 2, 1))
    return app.payout(policy, Decimal(bill), policy.started + timedelta(days=days))


@pytest.mark.criterion("PET-215/AC1")
@pytest.mark.parametrize("bill", ["20", "100"])
def test_within_the_excess(bill):
    assert paid("PREMIUM", bill) == 0


@pytest.mark.criterion("PET-215/AC2")
def test_share():
    assert paid("PREMIUM", "350.25") == Decimal("250.25")
    assert paid("BASIC", "110.01") == Decimal("8.01")


@pytest.mark.criterion("PET-215/AC3")
def test_limits():
    assert paid("BASIC", "9000") == 1500
    assert paid("PREMIUM", "9000") == 6000


@pytest.mark.criterion("PET-215/AC4")
@pytest.mark.parametrize(("days", "expected"), [(0, 0), (13, 0), (14, 200)])
def test_waiting_period(days, expected):
    assert paid("PREMIUM", "300", days) == expected


@pytest.mark.criterion("PET-215/AC5")
def test_before_the_start():
    with pytest.raises(app.NotCovered):
        paid("BASIC", "300", -1)
