from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skulens.webhooks.urls import normalise_url


@pytest.mark.parametrize(
    ("url", "fault"),
    [
        ("erp.test/hook", "must start with"),
        ("ftp://erp.test", "must start with"),
        ("https:///hook", "must start with"),
        ("https://erp..test", "must start with"),
        ("https://erp test", "must start with"),
        ("https://erp.test:0", "port"),
        ("https://erp.test:65536", "port"),
        ("https://erp.test:http", "must be a URL"),
        ("https://erp.test/a\r\nb", "must be a URL"),
        ("https://erp.test/\ud800", "must be a URL"),
        ("https://me:secret@erp.test", "password"),
        ("https://erp.test/#hook", "after #"),
        ("https://erp.test/" + "å" * 400, "at most 2,000"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_an_unusable_url_is_refused_with_its_fault(url, fault):
    with pytest.raises(ValueError, match=fault):
        normalise_url(url)


def test_a_url_is_stored_as_it_is_requested():
    assert normalise_url(" HTTPS://Blåbær.test:443/å b?t=1 ") == "https://xn--blbr-roah.test/%C3%A5%20b?t=1"


@given(st.text("ab.:/[]%@?#0-xnå\n", max_size=12))
def test_any_text_is_refused_or_becomes_a_url_that_stays_as_it_is(rest):
    url = None
    with suppress(ValueError):
        url = normalise_url(f"https://{rest}")
    assert url is None or (url.isascii() and normalise_url(url) == url)
