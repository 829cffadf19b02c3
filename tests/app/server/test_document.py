"""The OpenAPI document is complete, and agrees with the source and the docs."""

import ast
import re
from pathlib import Path

import jsonschema_rs
import pytest
from fastapi.routing import iter_route_contexts

import skulens
from skulens.core.problems import Problem
from skulens.core.settings import Settings
from skulens.server.app import create_app
from skulens.web.ignored import query_parameters

ROOT = Path(__file__).parents[3]
PINNED = Path(__file__).with_name("operations.txt")

# Problems that only fail a job, and are the answer to no request.
OF_JOBS_ONLY = {"413 import_too_large", "413 zip_too_large", "422 unsafe_zip"}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    app = create_app(Settings(data_dir=tmp_path_factory.mktemp("document")))
    yield app
    app.state.database.close()


@pytest.fixture(scope="module")
def operations(app):
    paths = app.openapi()["paths"]
    return {f"{method.upper()} {path}": each for path in paths for method, each in paths[path].items()}


@pytest.fixture(scope="module")
def declared(operations):
    responses = [pair for each in operations.values() for pair in each["responses"].items()]
    return {f"{status} {code}" for status, response in responses for code in response.get("x-codes", [])}


def successes(operation):
    return [response for status, response in operation["responses"].items() if status.startswith("2")]


def schema_name(body):
    return body.get("content", {}).get("application/json", {}).get("schema", {}).get("$ref", "").rpartition("/")[2]


def test_operation_ids_are_unique_and_stay_as_they_are(operations):
    ids = [each["operationId"] for each in operations.values()]
    assert len(set(ids)) == len(ids)
    assert [each for each in ids if not re.fullmatch("[a-z]+(_[a-z]+)*", each)] == []
    lines = {f"{route} {each['operationId']}" for route, each in operations.items()}
    pinned = set(PINNED.read_text(encoding="utf-8").splitlines())
    assert pinned - lines == set(), "Generated clients name their methods by these ids, so they must stay."
    assert not lines - pinned, f"Add to {PINNED.name}:\n" + "\n".join(sorted(lines - pinned))


def test_schemas_have_names_that_classes_can_have(app):
    names = app.openapi()["components"]["schemas"]
    assert [name for name in names if not re.fullmatch("[A-Z][A-Za-z0-9]+", name)] == []
    assert {"JobState", "ReviewQueue", "KeyPage", "Problem"} <= names.keys()


def test_examples_fit_their_schemas_and_name_no_other_field(app):
    components = app.openapi()["components"]
    closed = {
        name: schema | ({"additionalProperties": False} if "properties" in schema else {})
        for name, schema in components["schemas"].items()
    }
    with_examples = {name: schema["examples"] for name, schema in closed.items() if "examples" in schema}
    assert {"Answer", "Scan", "Job", "Sku", "Compliance", "Problem", "SkuReplace", "Train"} <= with_examples.keys()
    for name, examples in with_examples.items():
        schema = {"$ref": f"#/components/schemas/{name}", "components": {"schemas": closed}}
        for example in examples:
            jsonschema_rs.validate(schema, example, validate_formats=True)


def test_every_problem_in_the_source_is_declared_by_a_route(declared):
    statuses = {kind.__name__: kind.status for kind in Problem.__subclasses__() if hasattr(kind, "status")}
    raised = set()
    for path in Path(skulens.__file__).parent.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)) if "core.problems" in source else ():
            match node:
                case ast.Call(ast.Name(name), [ast.Constant(code), *_]) if name in statuses:
                    raised.add(f"{statuses[name]} {code}")
    assert len(raised) > 50
    assert raised - declared == OF_JOBS_ONLY, "Declare these with @raises on the routes that answer them."


def test_the_docs_list_the_declared_errors(declared):
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| ([45]\d\d)[^|]*\|(.*)\|$", page, re.MULTILINE)
    listed = {f"{status} {code}" for status, codes in rows for code in re.findall(r"`(\w+)`", codes)}
    assert listed == declared | {"405 method_not_allowed"}


def test_every_route_that_answers_with_a_job_can_wait_for_it(operations):
    jobs = {route: each for route, each in operations.items() if schema_name(successes(each)[0]) == "Job"}
    assert len(jobs) >= 10
    for route, operation in jobs.items():
        assert "Prefer" in [each["name"] for each in operation["parameters"]], f"{route} needs @awaits_job."
        assert "Preference-Applied" in successes(operation)[0]["headers"]


def test_every_body_has_a_schema_and_files_are_binary(operations):
    contents = [response.get("content", {}) for each in operations.values() for response in successes(each)]
    for media_type, content in (pair for each in contents for pair in each.items()):
        if media_type == "application/json":
            assert content["schema"]
        else:
            assert (content["schema"].get("format") == "binary") != media_type.startswith("text/"), media_type


def test_the_parameters_that_count_as_known_are_the_documented_ones(app, operations):
    routes = {context.name: context.original_route for context in iter_route_contexts(app.routes)}
    for operation in operations.values():
        documented = {each["name"] for each in operation.get("parameters", []) if each["in"] == "query"}
        assert query_parameters(routes[operation["operationId"]]) == documented


def test_no_body_lets_an_unknown_field_pass(app, operations):
    schemas = app.openapi()["components"]["schemas"]
    bodies = [each["requestBody"]["content"] for each in operations.values() if "requestBody" in each]
    names = set(re.findall(r"#/components/schemas/(\w+)", str(bodies)))
    assert len(names) > 20
    assert [name for name in names if schemas[name].get("additionalProperties") is not False] == []
