"""The system's Chromium, driven by Playwright."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import program

expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    path = program("chromium", "chromium", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
