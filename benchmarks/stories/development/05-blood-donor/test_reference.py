import app
import pytest


@pytest.mark.criterion("DON-105/AC1")
@pytest.mark.parametrize(("age", "expected"), [(16, False), (17, True), (70, True), (71, False)])
def test_age(age, expected):
    assert app.can_donate(age, 70, 200) is expected


@pytest.mark.criterion("DON-105/AC2")
@pytest.mark.parametrize(("kg", "expected"), [(40, False), (49.9, False), (50, True)])
def test_weight(kg, expected):
    assert app.can_donate(30, kg, 200) is expected


@pytest.mark.criterion("DON-105/AC3")
@pytest.mark.parametrize(("days", "expected"), [(0, False), (83, False), (85, True)])
def test_recovery(days, expected):
    assert app.can_donate(30, 70, days) is expected


@pytest.mark.criterion("DON-105/AC4")
@pytest.mark.parametrize(("age", "expected"), [(17, True), (65, True), (66, False)])
def test_first_time(age, expected):
    assert app.can_donate(age, 70, 0, True) is expected


@pytest.mark.criterion("DON-105/AC5")
@pytest.mark.parametrize(
    ("age", "kg", "days", "expected"), [(17, 50, 84, True), (70, 50, 84, True), (40, 80, 365, True)]
)
def test_on_the_limits(age, kg, days, expected):
    assert app.can_donate(age, kg, days) is expected
