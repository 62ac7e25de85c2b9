import app
import pytest


@pytest.mark.criterion("CRM-6/AC1")
def test_trimmed():
    assert app.normalise(" 12 ") == "12"


@pytest.mark.criterion("CRM-6/AC2")
def test_upper_case():
    assert app.normalise("ab") == "AB"


@pytest.mark.criterion("CRM-6/AC3")
def test_hyphens():
    assert app.normalise("1 2_3") == "1-2-3"


@pytest.mark.criterion("CRM-6/AC4")
def test_cut():
    assert app.normalise("1" * 13) == "1" * 12


@pytest.mark.criterion("CRM-6/AC5")
def test_blank():
    with pytest.raises(ValueError, match="needed"):
        app.normalise(" ")
