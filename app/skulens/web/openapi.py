"""The OpenAPI document: what FastAPI derives, with the errors, headers, names and examples that it cannot."""

import json
import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute, iter_route_contexts

from skulens.web.declarations import errors_of
from skulens.web.errors import MEDIA_TYPE, ProblemBody
from skulens.web.headers import IGNORED_PARAMETERS, RESPONSE_HEADERS

Json = dict[str, Any]

_SCHEMAS = "#/components/schemas/"
_ANSWERED_BY = {"Prefer": "Preference-Applied", "Idempotency-Key": "Idempotent-Replayed"}
_ERROR_HEADERS = {401: ["WWW-Authenticate"], 429: ["Retry-After"], 503: ["Retry-After"]}


def build_document(app: FastAPI, examples: Mapping[str, Any]) -> Json:
    """Return an app's OpenAPI document. `examples` holds one for each of some schemas, by the schema's name."""
    document = get_openapi(
        title=app.title,
        version=app.version,
        description=app.description,
        routes=app.routes,
        webhooks=app.webhooks.routes,
    )
    for context in iter_route_contexts(app.routes):
        route = context.original_route
        if isinstance(route, APIRoute) and context.include_in_schema:
            for method in context.methods or ():
                _complete(document["paths"][context.path_format][method.lower()], route)
    document["components"]["schemas"]["Problem"] = ProblemBody.model_json_schema()
    document["components"]["headers"] = {
        name: {"description": description, "schema": {"type": "integer" if name == "Retry-After" else "string"}}
        for name, description in RESPONSE_HEADERS.items()
    }
    document = _rename_schemas(document)
    for name, example in examples.items():
        document["components"]["schemas"][name]["examples"] = [example]
    return document


def header_references(*names: str) -> Json:
    """Return the `headers` of an OpenAPI response that has these of `RESPONSE_HEADERS`."""
    return {name: {"$ref": f"#/components/headers/{name}"} for name in names}


def _complete(operation: Json, route: APIRoute) -> None:
    """Add an operation's role, response headers and errors."""
    if role := getattr(route, "role", None):
        operation["description"] = f"{operation.get('description', '')}\n\nThe key needs the role `{role}` or above."
    names = [parameter["name"] for parameter in operation.get("parameters", [])]
    headers = header_references(IGNORED_PARAMETERS, *(_ANSWERED_BY[name] for name in names if name in _ANSWERED_BY))
    responses = {status: response for status, response in operation["responses"].items() if status.startswith("2")}
    for status, response in responses.items():
        response["description"] = HTTPStatus(int(status)).phrase
        response["headers"] = response.get("headers", {}) | headers
    for status, codes in errors_of(route).items():
        response = _problem(f"A problem. Its codes: {', '.join(f'`{code}`' for code in codes)}.")
        if status in _ERROR_HEADERS:
            response["headers"] = header_references(*_ERROR_HEADERS[status])
        responses[str(status)] = response | {"x-codes": codes}
    operation["responses"] = responses | {status: _problem("Any other problem.") for status in ("4XX", "5XX")}


def _problem(description: str) -> Json:
    # The codes are no `enum`, since a generated client would then fail on one that a later release adds.
    return {"description": description, "content": {MEDIA_TYPE: {"schema": {"$ref": f"{_SCHEMAS}Problem"}}}}


def _rename_schemas(document: Json) -> Json:
    """Return the document with schemas whose names and titles a generator can use as the names of classes."""
    schemas = document["components"]["schemas"]
    names = {name: _class_name(_original(name, schemas)) for name in schemas}
    titled = {names[name]: schema | {"title": names[name]} for name, schema in schemas.items()}
    document["components"]["schemas"] = dict(sorted(titled.items()))
    renamed: Json = json.loads(re.sub(rf'(?<="{_SCHEMAS})[^"]+', lambda found: names[found[0]], json.dumps(document)))
    return renamed


def _original(name: str, schemas: Json) -> str:
    """Return the name of the schema that one such as `State-Input` only repeats, or else the same name."""
    twins = (other for other, schema in schemas.items() if "-" not in other and schema == schemas[name])
    return next(twins, name) if "-" in name else name


def _class_name(name: str) -> str:
    """Return `KeyPage` for `Page_Key_`, and `JobState` for `skulens__jobs__schemas__State`.

    Pydantic makes the first kind of name for a generic class, and the second where two classes have one name.
    """
    if found := re.fullmatch(r"skulens__([a-z]+?)s?__\w+__([A-Z]\w*)", name):
        return found[1].capitalize() + _class_name(found[2])
    if found := re.fullmatch(r"([A-Za-z]+)_(\w+)_", name):
        return _class_name(found[2]) + found[1]
    return name.replace("-", "")
