import app
import pytest


@pytest.mark.criterion("LOY-109/AC1")
@pytest.mark.parametrize(("cents", "expected"), [(0, 0), (99, 0), (100, 2), (499, 8), (2500, 50)])
def test_full_dollars(cents, expected):
    assert app.points_earned(cents) == expected


@pytest.mark.criterion("LOY-109/AC2")
@pytest.mark.parametrize(("cents", "expected"), [(100, 6), (1000, 60)])
def test_birthday(cents, expected):
    assert app.points_earned(cents, True) == expected


@pytest.mark.criterion("LOY-109/AC3")
@pytest.mark.parametrize(
    ("cents", "birthday", "expected"), [(24900, False, 498), (25100, False, 500), (8400, True, 500)]
)
def test_cap(cents, birthday, expected):
    assert app.points_earned(cents, birthday) == expected


@pytest.mark.criterion("LOY-109/AC4")
@pytest.mark.parametrize(("points", "expected"), [(0, "basic"), (999, "basic"), (1000, "silver"), (4999, "silver")])
def test_silver(points, expected):
    assert app.tier(points) == expected


@pytest.mark.criterion("LOY-109/AC5")
@pytest.mark.parametrize(("points", "expected"), [(5000, "gold"), (90000, "gold")])
def test_gold(points, expected):
    assert app.tier(points) == expected
