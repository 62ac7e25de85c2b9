from datetime import date

import app
import pytest


@pytest.mark.criterion("DELI-13/AC1")
def test_criterion_1():
    assert app.use_by(app.Food.MEAT, date(2024, 3, 1)) == date(2024, 3, 9)
    assert app.use_by(app.Food.CHEESE, date(2024, 3, 1)) == date(2024, 3, 29)


@pytest.mark.criterion("DELI-13/AC2")
def test_criterion_2():
    assert app.use_by(app.Food.MEAT, date(2024, 3, 1), True) == date(2024, 3, 17)
    assert app.use_by(app.Food.SALAD, date(2024, 3, 1), True) == date(2024, 3, 4)


@pytest.mark.criterion("DELI-13/AC3")
def test_criterion_3():
    assert app.use_by(app.Food.SALAD, date(2024, 3, 1), False, date(2024, 3, 3)) == date(2024, 3, 4)
    assert app.use_by(app.Food.MEAT, date(2024, 3, 1), False, date(2024, 3, 1)) == date(2024, 3, 3)


@pytest.mark.criterion("DELI-13/AC4")
def test_criterion_4():
    with pytest.raises(ValueError):
        app.use_by(app.Food.MEAT, date(2024, 3, 2), False, date(2024, 3, 1))
