import app
import pytest


@pytest.mark.criterion("CLOAK-17/AC1")
def test_criterion_1():
    room = app.Cloakroom(3)
    assert room.deposit("red") == 1
    assert room.deposit("blue") == 2
    room.collect(1)
    assert room.deposit("grey") == 1


@pytest.mark.criterion("CLOAK-17/AC2")
def test_criterion_2():
    room = app.Cloakroom(1)
    room.deposit("red")
    assert room.deposit("blue") is None
    assert room.free_hooks() == 0


@pytest.mark.criterion("CLOAK-17/AC3")
def test_criterion_3():
    room = app.Cloakroom(2)
    assert room.collect(room.deposit("red")) == "red"
    assert room.free_hooks() == 2


@pytest.mark.criterion("CLOAK-17/AC4")
def test_criterion_4():
    room = app.Cloakroom(2)
    with pytest.raises(ValueError):
        room.collect(1)
    with pytest.raises(ValueError):
        room.collect(9)


@pytest.mark.criterion("CLOAK-17/AC5")
def test_criterion_5():
    with pytest.raises(ValueError):
        app.Cloakroom(0)
