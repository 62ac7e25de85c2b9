import app
import pytest


def paid():
    order = app.Order()
    order.pay()
    return order


@pytest.mark.criterion("ORD-20/AC1")
def test_new():
    assert app.Order().status() == "pending"


@pytest.mark.criterion("ORD-20/AC2")
def test_paying_twice():
    with pytest.raises(app.InvalidTransition):
        paid().pay()


@pytest.mark.criterion("ORD-20/AC3")
def test_shipping_unpaid():
    with pytest.raises(app.InvalidTransition):
        app.Order().ship()


@pytest.mark.criterion("ORD-20/AC4")
def test_cancelling():
    order = paid()
    order.cancel()
    assert order.status() == "cancelled"


@pytest.mark.criterion("ORD-20/AC5")
def test_cancelling_shipped():
    order = paid()
    order.ship()
    with pytest.raises(app.InvalidTransition):
        order.cancel()
