import app
import pytest


def points(*matches):
    return app.league_points([app.Match(*match) for match in matches])


@pytest.mark.criterion("RUG-213/AC1")
def test_results():
    assert points() == 0
    assert points((20, 3), (10, 10), (0, 30)) == 6


@pytest.mark.criterion("RUG-213/AC2")
def test_try_bonus():
    assert points((30, 0, 4)) == 5
    assert points((30, 0, 3)) == 4
    assert points((20, 60, 4)) == 1


@pytest.mark.criterion("RUG-213/AC3")
def test_losing_bonus():
    assert points((10, 17)) == 1
    assert points((10, 18)) == 0


@pytest.mark.criterion("RUG-213/AC4")
def test_forfeit():
    assert points((30, 0, 5, True)) == -2


@pytest.mark.criterion("RUG-213/AC5")
@pytest.mark.parametrize("match", [(-1, 0, 0), (0, -1, 0), (0, 0, -1)])
def test_negative(match):
    with pytest.raises(ValueError):
        points((3, 0), match)
