import app
import pytest


@pytest.mark.criterion("COLD-209/AC1")
@pytest.mark.parametrize(("celsius", "expected"), [(2.0, "in range"), (5, "in range"), (8.0, "in range")])
def test_in_range(celsius, expected):
    assert app.fridge_status(celsius) == expected


@pytest.mark.criterion("COLD-209/AC2")
@pytest.mark.parametrize(("celsius", "expected"), [(1.9, "too cold"), (0.1, "too cold"), (0, "frozen"), (-4, "frozen")])
def test_cold(celsius, expected):
    assert app.fridge_status(celsius) == expected


@pytest.mark.criterion("COLD-209/AC3")
@pytest.mark.parametrize(
    ("celsius", "door", "expected"), [(8.1, False, "too warm"), (12.0, True, "in range"), (12.1, True, "too warm")]
)
def test_warm(celsius, door, expected):
    assert app.fridge_status(celsius, door) == expected


@pytest.mark.criterion("COLD-209/AC4")
@pytest.mark.parametrize(("vials", "expected"), [(0, 0), (1, 1), (48, 1), (49, 2)])
def test_boxes(vials, expected):
    assert app.boxes_needed(vials) == expected


@pytest.mark.criterion("COLD-209/AC5")
@pytest.mark.parametrize("vials", [-1, -50])
def test_negative(vials):
    with pytest.raises(ValueError):
        app.boxes_needed(vials)
