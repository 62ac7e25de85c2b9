import app
import pytest


@pytest.mark.criterion("FISH-5/AC1")
def test_criterion_1():
    assert app.may_keep("trout", 28, 3)
    assert not app.may_keep("trout", 27, 0)


@pytest.mark.criterion("FISH-5/AC2")
def test_criterion_2():
    assert app.may_keep("pike", 45, 0)
    assert app.may_keep("pike", 70, 0)
    assert not app.may_keep("pike", 44, 0)
    assert not app.may_keep("pike", 71, 0)


@pytest.mark.criterion("FISH-5/AC3")
def test_criterion_3():
    assert not app.may_keep("trout", 40, 4)
    assert not app.may_keep("pike", 50, 9)


@pytest.mark.criterion("FISH-5/AC4")
def test_criterion_4():
    assert not app.may_keep("trout", 40, 0, True)
    assert not app.may_keep("pike", 50, 0, True)


@pytest.mark.criterion("FISH-5/AC5")
def test_criterion_5():
    with pytest.raises(ValueError):
        app.may_keep("carp", 40, 0)
    with pytest.raises(ValueError):
        app.may_keep("pike", 0, 0)
    with pytest.raises(ValueError):
        app.may_keep("pike", 50, -1)
