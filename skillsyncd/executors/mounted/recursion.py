"""A server's recursive schema, cut where it would repeat. The server checks the rest."""

import copy
from typing import Any

from skillsyncd.records.pointers import members, pointed_at


def without_recursion(schema: dict[str, Any]) -> dict[str, Any]:
    root = copy.deepcopy(schema)
    finished: set[str] = set()

    def visit(node: Any, trail: tuple[str, ...]) -> None:
        if isinstance(node, dict) and isinstance(reference := node.get("$ref"), str):
            target = pointed_at(root, reference)
            if reference in trail:
                del node["$ref"]
                if isinstance(target, dict) and "type" in target:
                    node.setdefault("type", target["type"])
            elif reference not in finished:
                visit(target, (*trail, reference))
                finished.add(reference)
        for key, child in list(members(node).items()):
            if key not in ("$defs", "definitions"):
                visit(child, trail)

    try:
        visit(root, ("#",))
    except RecursionError:
        return schema  # which is then left out, as too deep
    return root
