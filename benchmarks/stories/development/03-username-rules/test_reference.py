import app
import pytest


@pytest.mark.criterion("ACC-103/AC1")
@pytest.mark.parametrize(("name", "expected"), [("", "too_short"), ("abc", "too_short"), ("1a", "too_short")])
def test_short(name, expected):
    assert app.check_username(name) == expected


@pytest.mark.criterion("ACC-103/AC2")
@pytest.mark.parametrize(("length", "expected"), [(20, "ok"), (21, "too_long"), (60, "too_long")])
def test_long(length, expected):
    assert app.check_username("a" * length) == expected


@pytest.mark.criterion("ACC-103/AC3")
@pytest.mark.parametrize(("name", "expected"), [("1abc", "bad_start"), ("0000", "bad_start")])
def test_leading_digit(name, expected):
    assert app.check_username(name) == expected


@pytest.mark.criterion("ACC-103/AC4")
@pytest.mark.parametrize(("name", "expected"), [("admin", "reserved"), ("ROOT", "reserved"), ("Support", "reserved")])
def test_reserved(name, expected):
    assert app.check_username(name) == expected


@pytest.mark.criterion("ACC-103/AC5")
@pytest.mark.parametrize(("name", "expected"), [("maria_92", "ok"), ("abcd", "ok"), ("admins", "ok")])
def test_accepted(name, expected):
    assert app.check_username(name) == expected
