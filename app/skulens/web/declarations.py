"""How a route declares the errors that it can answer, for the OpenAPI document.

An error is written as its status and its code, such as "404 sku_not_found".
"""

from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import params
from fastapi.dependencies.models import Dependant
from fastapi.dependencies.utils import get_flat_params, get_validation_alias
from fastapi.routing import APIRoute

Function = TypeVar("Function", bound=Callable[..., Any])

UNUSABLE_IMAGE = (
    "413 image_too_large",
    "413 too_many_pixels",
    "422 empty_image",
    "422 damaged_image",
    "422 unsupported_image",
)
UNUSABLE_BOX = ("422 invalid_box", "422 box_outside_image")
MODEL_NOT_READY = ("503 model_loading", "503 model_failed")

_BY_PARAMETER = {"cursor": "422 invalid_cursor", "Idempotency-Key": "422 idempotency_key_reused"}


def raises(*errors: str) -> Callable[[Function], Function]:
    """Return a decorator that declares the errors of a route's function, or of a dependency.

    Those that follow from the route's router, parameters and body need no declaration.
    """

    def declare(function: Function) -> Function:
        vars(function)["errors"] = (*_declared(function), *errors)
        return function

    return declare


def errors_of(route: APIRoute) -> dict[int, list[str]]:
    """Return the codes that a route can answer, by status."""
    errors = {"500 internal_error", *_declared(route), *_from_functions(route.dependant), *_from_inputs(route)}
    codes: dict[int, list[str]] = {}
    for status, code in sorted(map(str.split, errors)):
        codes.setdefault(int(status), []).append(code)
    return codes


def _declared(owner: object) -> tuple[str, ...]:
    return getattr(owner, "errors", ())


def _from_functions(dependant: Dependant) -> set[str]:
    return set(_declared(dependant.call)).union(*map(_from_functions, dependant.dependencies))


def _from_inputs(route: APIRoute) -> set[str]:
    names = [get_validation_alias(field) for field in get_flat_params(route.dependant)]
    errors = {_BY_PARAMETER[name] for name in names if name in _BY_PARAMETER}
    if names:
        errors.add("422 invalid_request")
    if route.param_convertors:
        errors.add("404 route_not_found")  # for an id that is empty or holds a slash
    if route.body_field:
        errors |= {"408 request_timeout", "413 request_too_large", "422 invalid_request"}
        if isinstance(route.body_field.field_info, params.Form):
            errors.add("413 too_many_images")
    return errors
