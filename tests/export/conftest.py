from contextlib import closing

import pytest

from monitor.export.server import Listen, serve
from tests.support.browser import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the page's policy or a load of anything."""
    faults = []
    with browser.new_context(has_touch=True) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda r: r.resource_type in ("document", "fetch") or faults.append(r))
        yield page
    assert faults == []


@pytest.fixture
def daemon():
    """A server of whatever is put in its `.status`."""
    with closing(serve(Listen("127.0.0.1", 0), lambda: server.status)) as server:
        server.url = f"http://127.0.0.1:{server.port}/"
        yield server
