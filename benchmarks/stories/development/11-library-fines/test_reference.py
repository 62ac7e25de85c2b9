from datetime import date, timedelta
from decimal import Decimal

import app
import pytest


def fine(media, late, child=False):
    due = date(2025, 3, 3)
    return app.overdue_fine(app.Media[media], due, due + timedelta(days=late), child)


@pytest.mark.criterion("LIB-111/AC1")
@pytest.mark.parametrize("late", [-5, 0, 1, 2])
def test_grace(late):
    assert fine("DVD", late) == 0


@pytest.mark.criterion("LIB-111/AC2")
@pytest.mark.parametrize(
    ("media", "late", "owed"), [("BOOK", 3, "0.75"), ("BOOK", 4, "1.00"), ("DVD", 3, "3.30"), ("DVD", 13, "14.30")]
)
def test_daily_rate(media, late, owed):
    assert fine(media, late) == Decimal(owed)


@pytest.mark.criterion("LIB-111/AC3")
@pytest.mark.parametrize(("media", "late"), [("BOOK", 61), ("DVD", 14), ("DVD", 400)])
def test_ceiling(media, late):
    assert fine(media, late) == 15


@pytest.mark.criterion("LIB-111/AC4")
def test_children():
    assert fine("BOOK", 10, child=True) == 0
    assert fine("DVD", 10, child=True) == 11
