import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.console import HTML, press, shows, visit
from tests.support.receiver import LOOPBACK, receiving, reply
from tests.support.service import serving


@pytest.fixture(scope="module")
def service(tmp_path_factory, bundle):
    with serving(tmp_path_factory.mktemp("webhooks"), ready=False, SKULENS_WEBHOOK_NETWORKS=LOOPBACK) as api:
        yield api


def test_an_admin_sets_up_a_webhook_and_reads_why_it_was_refused(phone, api):
    dialog = phone.get_by_role("dialog")
    with receiving() as receiver:
        path = "/" + "long" * 30
        receiver.answers[path] = reply(500, HTML.encode(), Retry_After="600")
        visit(phone, "Admin", "Webhooks")
        press(phone, "New webhook")
        phone.get_by_label("The receiver's URL").fill(receiver.url + path)
        phone.get_by_label("A job is cancelled").uncheck()
        press(phone, "Create")
        secret = phone.get_by_label("The new secret").input_value()
        press(phone, "Done")
        press(phone, "Send a test event")
        assert receiver.next().is_signed_with(secret)
        shows(phone, "The receiver answered 500.")
        assert phone.evaluate("document.documentElement.scrollWidth") <= 390
        press(phone, "Details")
        expect(dialog).to_contain_text(HTML)

        del receiver.answers[path]
        press(dialog, "Send again")
        expect(phone.locator("td .badge")).to_have_text("Delivered")

    press(phone, "New secret")
    press(dialog, "Replace the secret")
    assert phone.get_by_label("The new secret").input_value() != secret
    press(phone, "Done")
    shows(phone, "The old secret signs too until")
    press(phone, "Disable")
    press(dialog, "Disable")
    shows(phone, "An admin has disabled this webhook.")
    assert "job.cancelled" not in ok(api.get("/v1/webhooks/webhook_1"))["events"]
    press(phone, "Delete")
    press(dialog, "Delete")
    shows(phone, "There are no webhooks")
