"""JSON Schemas that every client accepts."""

from collections.abc import Callable
from typing import Any

from skillsyncd.records.description import Schema

_ONE = ("items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames")
_MANY = ("anyOf", "oneOf", "allOf", "prefixItems")
_NAMED = ("properties", "patternProperties")
_NOISE = {"title", "$defs", "definitions", "$schema", "$id", "discriminator"}
_PORTABLE = {
    *("type", "description", "default", "enum", "properties", "required", "items", "additionalProperties", "anyOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "pattern"),
    *("minItems", "maxItems", "format"),
}
_NODE_LIMIT = 20_000
_DEPTH_LIMIT = 32


class Unservable(ValueError):
    pass


def _with_children(schema: Schema, change: Callable[[Any], Any]) -> Schema:
    changed = dict(schema)
    for key, value in schema.items():
        if key in _ONE and isinstance(value, dict):
            changed[key] = change(value)
        elif key in _MANY and isinstance(value, list):
            changed[key] = [change(each) for each in value]
        elif key in _NAMED and isinstance(value, dict):
            changed[key] = {name: change(each) for name, each in value.items()}
    return changed


def inlined(root: Schema) -> Schema:
    """The same schema with no `$ref`, and without titles."""
    budget = _NODE_LIMIT

    def expand(schema: Any, trail: tuple[str, ...]) -> Any:
        nonlocal budget
        budget -= 1
        if budget < 0 or len(trail) > _DEPTH_LIMIT:
            raise Unservable("its schema is too large or too deeply nested")
        if not isinstance(schema, dict):
            return schema
        kept = {key: value for key, value in schema.items() if key not in _NOISE}
        if not isinstance(reference := kept.pop("$ref", None), str):
            return _with_children(kept, lambda child: expand(child, (*trail, "")))
        if reference in trail:
            model = reference.rpartition("/")[2]
            raise Unservable(f"{model} is recursive, which clients cannot read: flatten it, or take a dict")
        return expand({**_pointed_at(root, reference), **kept}, (*trail, reference))

    return dict(expand(root, ()))


def _pointed_at(root: Schema, reference: str) -> Schema:
    start, *steps = reference.split("/")
    target: Any = root if start == "#" else None
    for step in steps:
        target = target.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
    if not isinstance(target, dict):
        raise Unservable(f"its schema refers to {reference}, which is not in it")
    return target


def portable_input(schema: Schema) -> Schema:
    """What clients are shown of an inlined schema. It may say less; the daemon checks the whole."""
    root = _portable(schema)
    root.pop("anyOf", None)
    return {**root, "type": "object", "properties": root.get("properties", {})}


def _portable(schema: Any) -> Schema:
    if not isinstance(schema, dict):
        return {}
    schema = _with_children(schema, _portable)
    for part in schema.pop("allOf", ()):
        both = {**part.get("properties", {}), **schema.get("properties", {})}
        schema = {**part, **schema, **({"properties": both} if both else {})}
    choices = schema.pop("anyOf", None) or schema.pop("oneOf", None) or []
    if isinstance(schema.get("type"), list):
        choices = [_portable({**schema, "type": each}) for each in schema["type"]]
        schema = {}
    # Leaving a parameter out says what null would.
    choices = [each for each in choices if each.get("type") != "null"]
    schema = {**choices[0], **schema} if len(choices) == 1 else {**schema, **({"anyOf": choices} if choices else {})}
    if "const" in schema:
        schema["enum"] = [schema["const"]]
    if isinstance(schema.get("enum"), list):
        schema["enum"] = values = [each for each in schema["enum"] if each is not None]
        if all(isinstance(each, str) for each in values):
            schema.setdefault("type", "string")
        else:
            words = f"One of {', '.join(map(str, schema.pop('enum')))}."
            schema["description"] = f"{schema.get('description', '')} {words}".strip()
    if schema.get("type") == "array" and not isinstance(schema.get("items"), dict):
        members = schema.get("prefixItems") or [{}]
        schema["items"] = members[0] if all(each == members[0] for each in members) else {"anyOf": members}
    if isinstance(schema.get("additionalProperties"), bool):
        del schema["additionalProperties"]
    return {key: value for key, value in schema.items() if key in _PORTABLE and value is not None}


def portable_output(schema: Schema) -> Schema:
    """Clients reject a result that fails this, so it leaves room for one that is cut, masked or annotated."""

    def loosened(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        kept = {key: value for key, value in node.items() if key not in ("format", "pattern", "maxLength", "default")}
        if "oneOf" in kept:
            kept["anyOf"] = kept.pop("oneOf")
        return _with_children(kept, loosened)

    return {"type": "object", "properties": loosened(schema).get("properties", {})}
