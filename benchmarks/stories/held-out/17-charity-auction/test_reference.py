import app
import pytest


def opened():
    lot = app.Lot(50)
    lot.bid("a", 60)
    return lot


@pytest.mark.criterion("AUC-217/AC1")
@pytest.mark.parametrize(("amount", "accepted"), [(49, False), (50, True), (80, True)])
def test_first_bid(amount, accepted):
    assert app.Lot(50).bid("a", amount) is accepted


@pytest.mark.criterion("AUC-217/AC2")
@pytest.mark.parametrize(("amount", "accepted"), [(60, False), (64, False), (65, True)])
def test_later_bid(amount, accepted):
    assert opened().bid("b", amount) is accepted


@pytest.mark.criterion("AUC-217/AC3")
def test_leader():
    lot = opened()
    lot.bid("b", 70)
    lot.bid("c", 10)
    assert (lot.leader, lot.highest_bid) == ("b", 70)


@pytest.mark.criterion("AUC-217/AC4")
def test_own_bid():
    assert opened().bid("a", 100) is False


@pytest.mark.criterion("AUC-217/AC5")
def test_closed():
    lot = opened()
    lot.close()
    with pytest.raises(app.LotClosed):
        lot.bid("b", 100)
