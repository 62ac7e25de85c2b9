from decimal import Decimal

import app
import pytest


@pytest.mark.criterion("SOLAR-11/AC1")
def test_criterion_1():
    assert app.credit([app.Export(19, Decimal(10))]) == Decimal("1.90")
    assert app.credit([app.Export(20, Decimal(10))]) == Decimal("0.55")


@pytest.mark.criterion("SOLAR-11/AC2")
def test_criterion_2():
    assert app.credit([app.Export(9, Decimal(1))] * 3) == Decimal("0.17")
    assert app.credit([]) == 0


@pytest.mark.criterion("SOLAR-11/AC3")
def test_criterion_3():
    assert app.credit([app.Export(17, Decimal(100))]) == 12


@pytest.mark.criterion("SOLAR-11/AC4")
def test_criterion_4():
    with pytest.raises(ValueError):
        app.credit([app.Export(9, Decimal(-1))])
    with pytest.raises(ValueError):
        app.credit([app.Export(24, Decimal(1))])
