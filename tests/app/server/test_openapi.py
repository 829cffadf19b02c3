from itertools import filterfalse

import hypothesis
import pytest
import schemathesis
from playwright.sync_api import expect
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.api import ADMIN_KEY, bearer
from tests.support.browser import browser_page
from tests.support.pictures import crop, packshot
from tests.support.service import serving


@pytest.fixture(scope="module")
def api(tmp_path_factory, bundle):
    with serving(tmp_path_factory.mktemp("openapi")) as api:
        api.register("007", packshot(0))
        yield api


@pytest.mark.large
def test_an_upload_can_be_tried_in_the_pages(api, tmp_path):
    (tmp_path / "crop.jpg").write_bytes(crop(0))
    with browser_page() as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(str(api.base_url.join("/docs")))
        page.get_by_role("button", name="Authorize").first.click()
        page.locator(".modal-ux input").fill(ADMIN_KEY)
        page.locator(".modal-ux .authorize").click()
        page.locator(".modal-ux .btn-done").click()
        for route, fields, answer in [
            ("look_up", {}, '"sku": "007"'),
            ("add_references", {"sku": "008", "name": "Te"}, '"created": true'),
        ]:
            operation = page.locator(f".opblock[id$='{route}']")
            operation.locator(".opblock-summary-control").click()
            operation.locator("input[type=file]").set_input_files(tmp_path / "crop.jpg")
            for name, value in fields.items():
                operation.locator(f"[data-property-name={name}] input[type=text]").fill(value)
            operation.get_by_role("button", name="Execute").click()
            expect(operation.locator(".live-responses-table")).to_contain_text(answer, timeout=30_000)
    assert [url for url in requested if url.startswith("http") and not url.startswith(str(api.base_url))] == []
    assert [(r["kind"], r["group"]) for r in api.get("/v1/skus/008").json()["references"]] == [(None, None)]


def may_contact_others(operation):
    """Whether a generated request could make the service send something to a generated URL."""
    return operation.path.startswith("/v1/webhooks") and operation.method.upper() not in ("GET", "DELETE")


def code_conformance(context, response, case):
    """Check that a problem's code is among those of its operation and status."""
    if response.status_code >= 400:
        declared = case.operation.definition.raw["responses"].get(str(response.status_code), {}).get("x-codes", [])
        assert response.json()["code"] in declared, response.text


def test_generated_requests_get_the_documented_answers(api, pytestconfig):
    examples = 30 if pytestconfig.getoption("--full") else 6
    checks = [
        not_a_server_error,
        status_code_conformance,
        content_type_conformance,
        response_headers_conformance,
        response_schema_conformance,
        code_conformance,
    ]
    schema = schemathesis.openapi.from_url(str(api.base_url.join("/openapi.json")))
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 20
    for operation in filterfalse(may_contact_others, operations):

        @hypothesis.given(operation.as_strategy())
        @hypothesis.settings(max_examples=examples, suppress_health_check=list(hypothesis.HealthCheck))
        def answers_as_documented(case):
            case.validate_response(case.call(headers=bearer(ADMIN_KEY) | {"Prefer": "wait=0"}), checks=checks)

        answers_as_documented()
