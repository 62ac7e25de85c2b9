import app
import pytest


@pytest.mark.criterion("HELP-203/AC1")
@pytest.mark.parametrize(
    ("plan", "users", "expected"), [("free", 1, "P1"), ("team", 50, "P1"), ("enterprise", 900, "P1")]
)
def test_outage(plan, users, expected):
    assert app.priority(plan, users, True) == expected


@pytest.mark.criterion("HELP-203/AC2")
@pytest.mark.parametrize(("plan", "users", "expected"), [("free", 50, "P2"), ("enterprise", 51, "P2")])
def test_many_users(plan, users, expected):
    assert app.priority(plan, users) == expected


@pytest.mark.criterion("HELP-203/AC3")
@pytest.mark.parametrize(("users", "expected"), [(1, "P3"), (49, "P3")])
def test_enterprise(users, expected):
    assert app.priority("enterprise", users) == expected


@pytest.mark.criterion("HELP-203/AC4")
@pytest.mark.parametrize(("plan", "expected"), [("free", "P4"), ("team", "P4")])
def test_the_rest(plan, expected):
    assert app.priority(plan, 49) == expected


@pytest.mark.criterion("HELP-203/AC5")
@pytest.mark.parametrize("outage", [False, True])
def test_unknown_plan(outage):
    with pytest.raises(ValueError):
        app.priority("gold", 1, outage)
