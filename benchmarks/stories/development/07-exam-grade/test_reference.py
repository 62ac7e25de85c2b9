import app
import pytest


@pytest.mark.criterion("EDU-107/AC1")
@pytest.mark.parametrize(
    ("mark", "expected"),
    [
        (0, "fail"),
        (39, "fail"),
        (40, "pass"),
        (54, "pass"),
        (55, "merit"),
        (69, "merit"),
        (70, "distinction"),
        (100, "distinction"),
    ],
)
def test_bands(mark, expected):
    assert app.grade(mark) == expected


@pytest.mark.criterion("EDU-107/AC2")
@pytest.mark.parametrize(("mark", "expected"), [(39, "fail"), (40, "pass"), (60, "pass"), (100, "pass")])
def test_resit(mark, expected):
    assert app.grade(mark, resit=True) == expected


@pytest.mark.criterion("EDU-107/AC3")
@pytest.mark.parametrize(
    ("mark", "attendance", "expected"), [(90, 74, "incomplete"), (10, 0, "incomplete"), (90, 75, "distinction")]
)
def test_attendance(mark, attendance, expected):
    assert app.grade(mark, attendance) == expected


@pytest.mark.criterion("EDU-107/AC4")
@pytest.mark.parametrize("mark", [-1, 101])
def test_out_of_range(mark):
    with pytest.raises(ValueError):
        app.grade(mark)
