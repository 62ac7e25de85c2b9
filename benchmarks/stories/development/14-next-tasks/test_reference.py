from datetime import date

import app
import pytest

LOW = app.Task("low", 1, date(2025, 1, 2))
HIGH = app.Task("high", 2, date(2025, 1, 2))
SOON = app.Task("soon", 1, date(2025, 1, 1))


@pytest.mark.criterion("TODO-12/AC1")
def test_done_is_left_out():
    assert app.next_tasks([app.Task("old", 1, date(2025, 1, 1), done=True)], 5) == []


@pytest.mark.criterion("TODO-12/AC2")
def test_priority():
    assert app.next_tasks([LOW, HIGH], 5) == [HIGH, LOW]


@pytest.mark.criterion("TODO-12/AC3")
def test_due_date():
    assert app.next_tasks([LOW, SOON], 5) == [SOON, LOW]


@pytest.mark.criterion("TODO-12/AC4")
def test_limit():
    assert app.next_tasks([LOW, LOW], 1) == [LOW]


@pytest.mark.criterion("TODO-12/AC5")
def test_no_limit():
    with pytest.raises(ValueError, match="positive"):
        app.next_tasks([], 0)
