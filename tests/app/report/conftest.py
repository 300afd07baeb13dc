import pytest

from support.browser import chromium_page


@pytest.fixture(scope="module")
def browser():
    with chromium_page() as page:
        yield page.context.browser


@pytest.fixture
def page(browser):
    """A page with nothing stored, whose scripts must not fail."""
    errors = []
    with browser.new_context(viewport={"width": 1300, "height": 900}) as context:
        context.set_default_timeout(90_000)
        context.on("weberror", lambda failure: errors.append(failure.error))
        yield context.new_page()
    assert not errors
