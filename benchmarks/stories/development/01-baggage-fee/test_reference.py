import app
import pytest


@pytest.mark.criterion("BAG-101/AC1")
@pytest.mark.parametrize(("kg", "expected"), [(1, 35), (22, 35), (23, 35)])
def test_within_the_allowance(kg, expected):
    assert app.bag_fee(kg) == expected


@pytest.mark.criterion("BAG-101/AC2")
@pytest.mark.parametrize(("kg", "expected"), [(24, 47), (25, 59), (31, 131)])
def test_excess_weight(kg, expected):
    assert app.bag_fee(kg) == expected


@pytest.mark.criterion("BAG-101/AC3")
@pytest.mark.parametrize(("kg", "expected"), [(1, 0), (23, 0), (24, 12), (30, 84)])
def test_gold(kg, expected):
    assert app.bag_fee(kg, True) == expected


@pytest.mark.criterion("BAG-101/AC4")
@pytest.mark.parametrize(("kg", "gold"), [(33, False), (33, True), (90, False)])
def test_too_heavy(kg, gold):
    with pytest.raises(app.BagTooHeavy):
        app.bag_fee(kg, gold)


@pytest.mark.criterion("BAG-101/AC4")
@pytest.mark.parametrize(("gold", "expected"), [(False, 143), (True, 108)])
def test_heaviest_bag(gold, expected):
    assert app.bag_fee(32, gold) == expected


@pytest.mark.criterion("BAG-101/AC5")
@pytest.mark.parametrize("kg", [0, -1])
def test_faulty_scale(kg):
    with pytest.raises(ValueError):
        app.bag_fee(kg)
