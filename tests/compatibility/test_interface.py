"""Nothing that a release offered is gone, or asks for more than it did."""

import copy
import json

import pytest

from tests.compatibility.interface import DESCRIBERS, broken_promises, describe_api
from tests.support.databases import on_sqlite


def saved(release, part):
    return json.loads((release / f"{part}.json").read_bytes())


@on_sqlite
def test_the_api_has_all_that_it_had(release, api):
    today = api.get("/openapi.json").json()
    assert broken_promises(describe_api(saved(release, "openapi")), describe_api(today)) == []


@pytest.mark.parametrize("part", DESCRIBERS)
def test_the_commands_settings_and_names_are_all_there(release, part):
    assert broken_promises(saved(release, part), DESCRIBERS[part]()) == []


def after(edit, release):
    """Return the promises that an edit of the release's OpenAPI document breaks."""
    old = saved(release, "openapi")
    new = copy.deepcopy(old)
    edit(new["paths"], new["components"]["schemas"])
    return broken_promises(describe_api(old), describe_api(new))


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (lambda paths, _: paths.pop("/v1/exports"), "POST /v1/exports: is gone"),
        (lambda paths, _: paths["/v1/lookup"]["post"].update(operationId="find"), "its id was look_up, and is find"),
        (lambda paths, _: paths["/v1/skus"]["get"]["parameters"].pop(0), "query limit: is gone"),
        (lambda paths, _: paths["/v1/skus"]["get"]["parameters"][0].update(required=True), "limit: is now required"),
        (lambda paths, _: paths["/v1/skus/{sku}"]["put"]["responses"].pop("201"), "status 201: is gone"),
        (lambda _, schemas: schemas["Match"]["properties"].pop("score"), "score: is gone"),
        (lambda _, schemas: schemas["Match"]["properties"]["score"].update(type="string"), "score > number: is gone"),
        (lambda _, schemas: schemas["Match"]["required"].remove("score"), "score: may now be left out"),
        (lambda _, schemas: schemas["Kind"]["enum"].remove("store"), "the value store is gone"),
        (lambda _, schemas: schemas["Train"]["properties"].pop("epochs"), "kind=train > epochs: is gone"),
        (lambda _, schemas: schemas["SkuReplace"]["required"].append("labels"), "labels: is now required"),
        (lambda _, schemas: schemas["KeyCreate"]["properties"]["name"].update(maxLength=9), "its maxLength is now 9"),
    ],
)
def test_a_loss_in_the_api_is_noticed(release, edit, complaint):
    broken = after(edit, release)
    assert broken
    assert [each for each in broken if not each.endswith(complaint)] == []


def test_additions_and_new_words_pass_unless_they_are_required(release):
    def add(paths, schemas):
        paths["/v1/new"] = paths["/v1/lookup"]
        paths["/v1/skus"]["get"]["description"] = "Other words."
        schemas["Kind"]["enum"].append("new")
        schemas["Match"]["required"].append("new")
        for name in ("Match", "KeyCreate"):
            schemas[name]["properties"]["new"] = {"type": "string"}

    def require(paths, schemas):
        add(paths, schemas)
        schemas["KeyCreate"]["required"].append("new")

    assert after(add, release) == []
    assert after(require, release) == ["POST /v1/keys > body > application/json > object > new: is new and required"]


@pytest.mark.parametrize(
    ("part", "name"),
    [
        ("commands", "skulens > keys > create > --role"),
        ("commands", "skulens > review > resolve > argument 2"),
        ("commands", "skulens-train > run > --no-export"),
        ("settings", "settings > SKULENS_THREADS"),
        ("python", "skulens.vision:Encoder > threads"),
    ],
)
def test_a_lost_flag_setting_or_parameter_is_noticed(release, part, name):
    old = saved(release, part)
    new = {key: traits for key, traits in old.items() if not key.startswith(name)}
    assert broken_promises(old, new) == [f"{name}: is gone"]
