import itertools

import pytest
from browser import DESKTOP, PHONE, Browser
from program import text


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    """One of them is on a system with a dark theme."""
    name = request.param
    browser = Browser(name, tmp_path_factory.mktemp(name), dark=name == "firefox")
    yield browser
    browser.close()


def pages(browser, size, folder):
    numbers = itertools.count()

    def show(*words, address=""):
        browser.file = folder / f"page-{next(numbers)}.html"
        text("report", "--html", browser.file, *words)
        return browser.open(browser.file, address)

    browser.resize(*size)
    yield show
    assert browser.complaints() == []


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def show(request, browser, tmp_path):
    """Makes a page and opens it, in each browser at each width."""
    yield from pages(browser, request.param, tmp_path)


@pytest.fixture
def show_at_a_desk(browser, tmp_path):
    """For what the width has no bearing on."""
    yield from pages(browser, DESKTOP, tmp_path)
