"""A real service, and tabs of Chromium that are signed in to it."""

from contextlib import closing, contextmanager
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from skulens.core.database import Database
from skulens.core.settings import Settings
from tests.support.api import ADMIN_KEY, ok, sku_url
from tests.support.browser import chromium
from tests.support.console import sign_in
from tests.support.receiver import LOOPBACK
from tests.support.service import serving

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def service(tmp_path_factory, bundle):
    with serving(tmp_path_factory.mktemp("console"), SKULENS_WEBHOOK_NETWORKS=LOOPBACK) as api:
        ok(api.patch("/v1/calibration", json={"automatic": False}))
        yield api


@pytest.fixture
def api(request, tmp_path, bundle):
    """The shared service, which is emptied after each test. With the parameter "new", one that was never used."""
    if getattr(request, "param", None) == "new":
        with serving(tmp_path) as api:
            yield api
    else:
        api = request.getfixturevalue("service")
        yield api
        empty(api)


@pytest.fixture
def db(api):
    """The service's database, for rows that only minutes of training would otherwise make."""
    with closing(Database(Settings(data_dir=api.environment["SKULENS_DATA_DIR"]).database)) as db:
        yield db


def empty(api):
    """Delete the catalogue, plans, scans and kept crops. Keys, datasets and jobs stay, as no test counts them."""
    ok(api.patch("/v1/review", json={"limit": 0}))
    for kept in ok(api.get("/v1/review/crops"))["items"]:
        ok(api.post("/v1/review/dismiss", json={"crops": [kept["id"]]}), 204)
    for scan in ok(api.get("/v1/scans"))["items"]:
        ok(api.delete(f"/v1/scans/{scan['id']}"), 204)
    for code in api.codes():
        ok(api.delete(sku_url(code)), 204)
    for shelf in ok(api.get("/v1/shelves"))["items"]:
        ok(api.delete("/v1/shelves", params={name: shelf[name] for name in ("store", "shelf")}), 204)
    for kind in ("assortments", "planograms"):
        for each in ok(api.get(f"/v1/{kind}"))["items"]:
            ok(api.delete(f"/v1/{kind}/{quote(each['name'], safe='')}"), 204)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextmanager
def signed_in(browser, api, **options):
    """A new tab, signed in as the admin. Any error in it, or any request to another host, fails the test.

    A test that makes requests fail sets the page's `may_fail`.
    """
    trouble = []

    def note(message):
        if message.type == "error" and not (page.may_fail and message.text.startswith("Failed to load resource")):
            trouble.append(message.text)

    with browser.new_page(**options) as page:
        page.may_fail = False
        page.on("console", note)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda sent: str(api.base_url) in sent.url or trouble.append(sent.url))
        page.goto(str(api.base_url))
        sign_in(page, ADMIN_KEY)
        yield page
        assert trouble == []


@pytest.fixture
def page(browser, api):
    with signed_in(browser, api) as page:
        yield page


@pytest.fixture
def phone(browser, api):
    with signed_in(browser, api, viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True) as page:
        yield page
