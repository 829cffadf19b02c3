"""What programs and scripts rely on: the HTTP API, the commands, the settings and the public Python names.

Each is described as a flat dictionary, from the name of a thing to its traits. A name is a path, such as
`GET /v1/skus > query limit`, so that one comparison serves all four. To save a release's description:

    python -m tests.compatibility.interface tests/compatibility/releases/VERSION
"""

import dataclasses
import inspect
import io
import json
import os
import pkgutil
import re
import sys
import tomllib
from contextlib import redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from pydantic_settings import BaseSettings

from tests.support.service import serving

ROOT = Path(__file__).parents[2]
STEP = " > "

# docs/python.md and docs/client.md list the names in these modules' `__all__`, and these members of them.
PUBLIC_MODULES = ["skulens.vision", "skulens_training", "skulens_client"]
PUBLIC_METHODS = ["skulens.vision:Bundle.open", "skulens.vision:Encoder.embed"]

_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "le", "maxLength", "maxItems", "maxProperties")
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "ge", "minLength", "minItems", "minProperties")


def broken_promises(old, new):
    """List what would break a caller who was written for the description `old`."""
    broken = []
    for name, traits in old.items():
        if name in new:
            broken += [f"{name}: {change}" for change in _changes(traits, new[name])]
        elif _parent(name) in new or not _parent(name):  # what lay below it need not be listed too
            broken.append(f"{name}: is gone")
    for name in new.keys() - old.keys():
        if new[name].get("required") and _parent(name) in old:
            broken.append(f"{name}: is new and required")
    return sorted(broken)


def _parent(name):
    return name.rpartition(STEP)[0]


def _changes(old, new):
    if new.get("required") and not old.get("required"):
        yield "is now required"
    if old.get("always") and not new.get("always"):
        yield "may now be left out"
    for trait in ("id", "position", "by_keyword", "variable", "takes_value"):
        if trait in old and new.get(trait) != old[trait]:
            yield f"its {trait} was {old[trait]}, and is {new.get(trait)}"
    if "choices" in new:
        yield from (f"the value {value} is gone" for value in old.get("choices", []) if value not in new["choices"])
    for bound in _UPPER_BOUNDS:
        if bound in new and new[bound] < old.get(bound, float("inf")):
            yield f"its {bound} is now {new[bound]}"
    for bound in _LOWER_BOUNDS:
        if bound in new and new[bound] > old.get(bound, -float("inf")):
            yield f"its {bound} is now {new[bound]}"


def describe_api(document):
    """Describe an OpenAPI document. The names of its schemas do not count, as no request carries them."""
    found = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            found[route] = {"id": operation["operationId"]}
            for parameter in operation.get("parameters", []):
                name = f"{route}{STEP}{parameter['in']} {parameter['name']}"
                found[name] = {"required": parameter.get("required", False)}
                found |= _describe_schema(parameter["schema"], name, document, is_input=True)
            bodies = {f"status {status}": response for status, response in operation["responses"].items()}
            if "requestBody" in operation:
                bodies["body"] = operation["requestBody"]
            for label, body in bodies.items():
                found[f"{route}{STEP}{label}"] = {"required": body.get("required", False)}
                for media_type, content in body.get("content", {}).items():
                    name = STEP.join([route, label, media_type])
                    found[name] = {}
                    found |= _describe_schema(content.get("schema", {}), name, document, is_input=label == "body")
    return found


def _describe_schema(schema, parent, document, *, is_input, within=()):
    """Describe each type that a JSON schema allows, and its fields. `within` holds the references on the way here."""
    if reference := schema.get("$ref"):
        if reference in within:
            return {}
        within = (*within, reference)
        schema = document
        for key in reference.split("/")[1:]:
            schema = schema[key]

    found = {}
    for alternative in schema.get("anyOf", []) + schema.get("oneOf", []):
        found |= _describe_schema(alternative, parent, document, is_input=is_input, within=within)
    if "type" not in schema:
        return found

    fields = schema.get("properties", {})
    tags = [f"{key}={field['const']}" for key, field in fields.items() if key == "kind" and "const" in field]
    name = parent + STEP + " ".join([schema["type"], *tags])  # the tag tells the bodies of the job kinds apart
    found[name] = {bound: schema[bound] for bound in _UPPER_BOUNDS + _LOWER_BOUNDS if is_input and bound in schema}
    if "enum" in schema or "const" in schema:
        found[name]["choices"] = schema.get("enum") or [schema["const"]]
    parts = fields | {f"({key})": schema[key] for key in ("items", "additionalProperties") if key in schema}
    for key, part in parts.items():
        if isinstance(part, dict):
            found[name + STEP + key] = {"required" if is_input else "always": key in schema.get("required", [])}
            found |= _describe_schema(part, name + STEP + key, document, is_input=is_input, within=within)
    return found


def describe_commands():
    """Describe every command, flag and argument, from what `--help` prints."""
    found = {}
    for program, main in _programs().items():
        found |= _describe_command(main, [program])
    return found


def _programs():
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["scripts"]
    return {program: pkgutil.resolve_name(main) for program, main in scripts.items()}


def _describe_command(main, words):
    printed = io.StringIO()
    with (
        patch.object(sys, "argv", [*words, "--help"]),
        patch.dict(os.environ, COLUMNS="80", NO_COLOR="1"),
        redirect_stdout(printed),
        suppress(SystemExit),
    ):
        main()
    usage, *sections = printed.getvalue().split("\n\n")
    command = STEP.join(words)
    found = {command: {}}
    for section in sections:
        heading, _, body = section.partition("\n")
        entries = re.split(r"^  (?=\S)", body, flags=re.MULTILINE)[1:] if heading.endswith(":") else []
        if heading == "Commands:" or body.startswith("  COMMAND\n"):  # as Typer and as argparse list them
            for name in re.findall(r"^ {2,4}([a-z]\S*)", body, re.MULTILINE):
                found |= _describe_command(main, [*words, name])
        elif heading in ("Arguments:", "positional arguments:"):
            for position, entry in enumerate(entries, 1):
                required = "[required]" in entry or heading == "positional arguments:"
                found[f"{command}{STEP}argument {position}"] = {"required": required}
                if "<list[" in entry:
                    found[f"{command}{STEP}argument {position}{STEP}repeated"] = {}
        else:
            for entry in entries:
                found |= {command + STEP + flag: traits for flag, traits in _describe_option(entry, usage).items()}
    return found


def _describe_option(entry, usage):
    syntax, text = re.split(r"\s{2,}|\n", entry)[0], " ".join(entry.split())
    flags = re.findall(r"(?:^|, | / )(--?\w[\w-]*)", syntax)
    traits = {
        "required": "required]" in text or any(flag in usage.split() for flag in flags),
        "takes_value": syntax.split()[-1] not in flags,
    }
    if choices := re.search(r"<([\w-]+(?:\|[\w-]+)+)>", syntax) or re.search(r"Choices: (.+?)\.(?: |$)", text):
        traits["choices"] = re.split(r"\||, ", re.sub(r"(?<=\w-) ", "", choices[1]))  # a line may break at a hyphen
    if variable := re.search(r"env var: (\w+)", text):
        traits["variable"] = variable[1]
    return dict.fromkeys(flags, traits)


def describe_settings():
    """Describe the `SKULENS_*` variables of the service. Those of the client are traits of its flags."""
    _programs()  # importing the commands defines the class, wherever it lives
    (settings,) = (each for each in BaseSettings.__subclasses__() if each.model_config["env_prefix"] == "SKULENS_")
    schema, found = settings.model_json_schema(), {"settings": {}}
    for field, part in schema["properties"].items():
        name = f"settings{STEP}SKULENS_{field.upper()}"
        found[name] = {"required": field in schema.get("required", [])}
        found |= _describe_schema(part, name, schema, is_input=True)
    return found


def describe_python():
    """Describe the public names, with their parameters and fields."""
    names = [f"{module}:{name}" for module in PUBLIC_MODULES for name in import_module(module).__all__]
    found = {}
    for name in names + PUBLIC_METHODS:
        value = pkgutil.resolve_name(name)
        found[name] = {}
        if dataclasses.is_dataclass(value):  # it is read, and not built
            found |= {f"{name}{STEP}field {field.name}": {} for field in dataclasses.fields(value)}
        elif isinstance(value, type) and issubclass(value, Exception):  # it is caught, and not built
            bases = [base for base in value.__mro__ if base.__module__ == "builtins" and issubclass(base, Exception)]
            found |= {f"{name}{STEP}base {base.__name__}": {} for base in bases}
        else:
            for position, parameter in enumerate(inspect.signature(value).parameters.values()):
                found[name + STEP + parameter.name] = _describe_parameter(parameter, position)
    return found


def _describe_parameter(parameter, position):
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return {}
    traits = {"required": parameter.default is parameter.empty}
    if parameter.kind != parameter.KEYWORD_ONLY:
        traits["position"] = position
    if parameter.kind != parameter.POSITIONAL_ONLY:
        traits["by_keyword"] = True
    return traits


DESCRIBERS = {"commands": describe_commands, "settings": describe_settings, "python": describe_python}


def save(folder):
    with TemporaryDirectory() as scratch, serving(Path(scratch), ready=False, SKULENS_MODEL="resnet18") as api:
        document = api.get("/openapi.json").json()
    (folder / "openapi.json").write_text(json.dumps(document) + "\n", encoding="utf-8")
    for part, describe in DESCRIBERS.items():
        lines = [f"{json.dumps(name)}: {json.dumps(traits)}" for name, traits in describe().items()]
        (folder / f"{part}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    save(Path(sys.argv[1]))
