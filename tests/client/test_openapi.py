"""The client's types, and its list of the routes that take an idempotency key, agree with the service's OpenAPI."""

import copy
import re

import pytest

from skulens.core.settings import Settings
from skulens.server.app import create_app
from skulens_client import results
from skulens_client.retry import takes_idempotency_key

# Each type that a method returns, and where it lies in a route's answer. The types inside those are found from there.
ANSWERS = {
    results.Readiness: "/readyz",
    results.Lookup: "/v1/lookup",
    results.Detections: "/v1/detect",
    results.Scan: "/v1/scans/{id}",
    results.ScanSummary: "/v1/scans items",
    results.Compliance: "/v1/scans/{id}/compliance",
    results.Sku: "/v1/skus/{sku}",
    results.SkuSummary: "/v1/skus items",
    results.AddedReference: "/v1/references references",
    results.Change: "/v1/changes/{id}",
    results.Merged: "/v1/merges",
    results.Assortment: "/v1/assortments/{name}",
    results.AssortmentSummary: "/v1/assortments items",
    results.Planogram: "/v1/planograms/{name}",
    results.PlanogramSummary: "/v1/planograms items",
    results.Shelf: "/v1/shelves items",
    results.Report: "/v1/reports/share",
    results.ShareRow: "/v1/reports/share items",
    results.AvailabilityRow: "/v1/reports/availability items",
    results.MisplacedRow: "/v1/reports/misplaced items",
    results.ComplianceRow: "/v1/reports/compliance items",
    results.ShelfRow: "/v1/reports/shelves items",
    results.Job: "/v1/jobs/{id}",
    results.JobSummary: "/v1/jobs items",
    results.Model: "/v1/models/{id}",
}
PAGING = {"Report.items", "Report.next"}  # which `Report.rows` takes the place of


@pytest.fixture(scope="module")
def document():
    return create_app(Settings()).openapi()


def resolved(schema, root):
    for step in schema.get("$ref", "#").split("/")[1:]:
        schema = root = root[step]
    return schema


def answer_at(place, document):
    path, *field = place.split()
    operation = document["paths"][path].get("get") or document["paths"][path]["post"]
    response = operation["responses"].get("200") or operation["responses"]["201"]
    schema = resolved(response["content"]["application/json"]["schema"], document)
    return schema["properties"][field[0]]["items"] if field else schema


def by_type(schema, root):
    """Return the alternatives that a schema allows, by their JSON type and any format of a date."""
    options = [resolved(option, root) for option in resolved(schema, root).get("anyOf", [schema])]
    return {option["format"] if "date" in option.get("format", "") else option["type"]: option for option in options}


def differences(place, ours, our_root, theirs, their_root):
    """Yield each way in which a client's schema and the service's differ."""
    ours, theirs = by_type(ours, our_root), by_type(theirs, their_root)
    if "number" in ours.keys() & theirs.keys():
        ours, theirs = ({name: each for name, each in side.items() if name != "integer"} for side in (ours, theirs))
    if ours.keys() != theirs.keys():
        yield f"{place} is {sorted(ours)}, but the service sends {sorted(theirs)}"
        return
    for kind, our in ours.items():
        their = theirs[kind]
        our_fields, their_fields = our.get("properties", {}), their.get("properties", {})
        yield from (f"{place}.{name} is missing" for name in their_fields.keys() - our_fields.keys())
        unpromised = set(our.get("required", [])) - set(their.get("required", []))
        yield from (f"{place}.{name} is required, but may not be sent" for name in unpromised)
        inner = [(f"{place}.{name}", our_fields[name], their_fields[name]) for name in our_fields.keys() & their_fields]
        for part in ("items", "additionalProperties"):
            if isinstance(our.get(part), dict):
                inner.append((f"{place}[]", our[part], their[part]))
        for inner_place, our_part, their_part in inner:
            yield from differences(inner_place, our_part, our_root, their_part, their_root)


def drift(document):
    found = set()
    for record, place in ANSWERS.items():
        schema = record.model_json_schema()
        found.update(differences(record.__name__, schema, schema, answer_at(place, document), document))
    return sorted(found - {f"{name} is missing" for name in PAGING})


def test_the_types_are_those_of_the_service(document):
    assert drift(document) == [], "Make client/skulens_client/results agree."


def test_every_type_is_compared():
    compared = {name for record in ANSWERS for name in (record.__name__, *record.model_json_schema().get("$defs", {}))}
    assert set(results.__all__) - compared == {"Box", "Json", "Record"}


def test_a_new_a_changed_and_a_lost_field_are_each_noticed(document):
    changed = copy.deepcopy(document)
    count = resolved(answer_at("/v1/scans/{id} counts", changed), changed)
    count["properties"] |= {"price": {"type": "number"}, "sure": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}
    count["required"].remove("share")
    assert set(drift(changed)) - set(drift(document)) == {
        "Scan.counts[].price is missing",
        "Scan.counts[].share is required, but may not be sent",
        "Scan.counts[].sure is ['integer'], but the service sends ['integer', 'null']",
    }


def test_an_idempotency_key_goes_to_exactly_the_routes_that_honour_it(document):
    honoured, sent = set(), set()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if any(each.get("name", "").lower() == "idempotency-key" for each in operation.get("parameters", [])):
                honoured.add((method, path))
            if takes_idempotency_key(method.upper(), re.sub(r"{\w+}", "x", path)):
                sent.add((method, path))
    assert sent == honoured, "Make _KEYED_ROUTES in client/skulens_client/retry.py agree."
