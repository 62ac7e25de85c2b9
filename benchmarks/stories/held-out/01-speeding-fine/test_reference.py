import app
import pytest


@pytest.mark.criterion("ROAD-201/AC1")
@pytest.mark.parametrize(("speed", "expected"), [(0, 0), (50, 0), (55, 0)])
def test_tolerance(speed, expected):
    assert app.speeding_fine(speed, 50) == expected


@pytest.mark.criterion("ROAD-201/AC2")
@pytest.mark.parametrize(("speed", "expected"), [(56, 90), (70, 90)])
def test_minor(speed, expected):
    assert app.speeding_fine(speed, 50) == expected


@pytest.mark.criterion("ROAD-201/AC3")
@pytest.mark.parametrize(("speed", "expected"), [(71, 240), (200, 240)])
def test_major(speed, expected):
    assert app.speeding_fine(speed, 50) == expected


@pytest.mark.criterion("ROAD-201/AC4")
@pytest.mark.parametrize(("speed", "expected"), [(30, 0), (40, 180), (60, 480)])
def test_school_zone(speed, expected):
    assert app.speeding_fine(speed, 30, True) == expected


@pytest.mark.criterion("ROAD-201/AC5")
@pytest.mark.parametrize("limit", [9, 131])
def test_bad_limit(limit):
    with pytest.raises(ValueError):
        app.speeding_fine(50, limit)


@pytest.mark.criterion("ROAD-201/AC5")
@pytest.mark.parametrize(("limit", "expected"), [(10, 0), (130, 0)])
def test_extreme_limits(limit, expected):
    assert app.speeding_fine(10, limit) == expected
