import app
import pytest


@pytest.mark.criterion("PRN-207/AC1")
@pytest.mark.parametrize(("pages", "expected"), [(1, 8), (99, 792)])
def test_small_job(pages, expected):
    assert app.job_price(pages) == expected


@pytest.mark.criterion("PRN-207/AC2")
@pytest.mark.parametrize(("pages", "expected"), [(100, 500), (250, 1250)])
def test_bulk(pages, expected):
    assert app.job_price(pages) == expected


@pytest.mark.criterion("PRN-207/AC3")
@pytest.mark.parametrize(("pages", "expected"), [(1, 30), (100, 3000)])
def test_colour(pages, expected):
    assert app.job_price(pages, True) == expected


@pytest.mark.criterion("PRN-207/AC4")
@pytest.mark.parametrize(("pages", "colour", "expected"), [(10, False, 430), (20, True, 950)])
def test_binding(pages, colour, expected):
    assert app.job_price(pages, colour, True) == expected


@pytest.mark.criterion("PRN-207/AC5")
@pytest.mark.parametrize("pages", [0, -3])
def test_no_pages(pages):
    with pytest.raises(ValueError):
        app.job_price(pages)
