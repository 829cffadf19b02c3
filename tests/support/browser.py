from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.servers import program

FAKE_CAMERA = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]


@contextmanager
def chromium():
    # The headless shell comes first, as it takes half the processor time of the whole browser.
    path = program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FAKE_CAMERA)


@contextmanager
def browser_page():
    with chromium() as browser:
        yield browser.new_page()
