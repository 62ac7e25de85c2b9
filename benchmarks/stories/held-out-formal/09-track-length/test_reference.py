import app
import pytest


@pytest.mark.criterion("TRACK-9/AC1")
def test_criterion_1():
    assert app.running_time(185) == "3:05"
    assert app.running_time(3599) == "59:59"


@pytest.mark.criterion("TRACK-9/AC2")
def test_criterion_2():
    assert app.running_time(3600) == "1:00:00"
    assert app.running_time(86399) == "23:59:59"


@pytest.mark.criterion("TRACK-9/AC3")
def test_criterion_3():
    assert app.running_time(1, True) == "-0:01"
    assert app.running_time(0, True) == "0:00"


@pytest.mark.criterion("TRACK-9/AC4")
def test_criterion_4():
    with pytest.raises(ValueError):
        app.running_time(-1)
    with pytest.raises(ValueError):
        app.running_time(86400)
