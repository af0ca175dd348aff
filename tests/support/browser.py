"""The system's Chromium, driven by Playwright."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import program

expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    path = program("chromium", "chromium", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def inaccessible(page):
    """What axe-core finds wrong, in light and in dark."""
    found = []
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        violations = Axe().run(page).response["violations"]
        found += [(scheme, v["id"], v["nodes"][0]["html"]) for v in violations]
    return found
