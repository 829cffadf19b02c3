import pytest

from tests.support.api import files, ok
from tests.support.pictures import crop, packshot
from tests.support.service import serving, wait_for


@pytest.mark.default_encoder
def test_a_first_start_with_no_settings_fetches_the_default_encoder_and_recognises_crops(tmp_path):
    with serving(tmp_path, ready=False, SKULENS_MODEL="", SKULENS_ARITHMETIC="") as api:
        wait_for(lambda: api.get("/readyz").json().get("code") != "model_loading", 1200)
        ok(api.get("/readyz"))
        for i, code in enumerate("abc"):
            api.register(code, packshot(i))
        answer = ok(api.post("/v1/lookup", files=files(crop(2), crop(0), crop(1))))
    assert answer["model"] == "siglip2-base"
    assert [(result["status"], result["matches"][0]["sku"]) for result in answer["results"]] == [
        ("match", code) for code in "cab"
    ]
