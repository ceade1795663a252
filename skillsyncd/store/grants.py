"""The edits to config.toml that answer for the user: grants, refusals and standing answers."""

import time
from collections.abc import Callable
from typing import Any

import msgspec

from skillsyncd.authoring.hosts import ANY_PUBLIC_HOST
from skillsyncd.records.access import Access
from skillsyncd.records.manifest import GrantRequest, Permissions
from skillsyncd.records.questions import Standing
from skillsyncd.store.config import Config, Table, table_at


def grant(config: Config, skill: str, request: GrantRequest, settings: dict[str, Any] | None = None) -> None:
    """Add to what the skill may do, and replace its settings."""

    def change(document: Table) -> None:
        table = table_at(document, "skills", skill)
        _write(table, request)
        if request.unsandboxed:
            table["unsandboxed"] = True
        if "declined" in table:
            still = msgspec.convert(table.pop("declined"), Permissions, strict=False).access.beyond(request.access)
            if still:
                _extend(table_at(table, "declined"), still)
        if settings is not None:
            kept = table_at(table, "settings")
            for name in kept.keys() - settings.keys():
                del kept[name]
            kept.update(settings)

    config.edit(change)


def decline(config: Config, skill: str, request: GrantRequest) -> None:
    config.edit(lambda document: _write(table_at(document, "skills", skill, "declined"), request))


def _write(table: Table, request: GrantRequest) -> None:
    _extend(table, request.access)
    table.update({key: getattr(request, key) for key in ("timeout", "memory_mb") if getattr(request, key)})


def revoke(config: Config, skill: str) -> None:
    """Take back everything that the skill was granted, and its standing answers."""

    def change(document: Table) -> None:
        table = document.get("skills", {}).get(skill, {})
        for key in (*Access.__struct_fields__, "unsandboxed", "declined"):
            table.pop(key, None)
        _drop_standing(document, lambda answer: answer.skill == skill)

    config.edit(change)


def remember(config: Config, answer: Standing) -> None:
    def change(document: Table) -> None:
        _drop_standing(document, lambda old: old == answer)
        document.setdefault("standing", []).append(msgspec.to_builtins(answer))

    config.edit(change)


def forget(config: Config, answer: Standing) -> None:
    config.edit(lambda document: _drop_standing(document, lambda old: old == answer))


def _drop_standing(document: Table, unwanted: Callable[[Standing], bool]) -> None:
    answers = document.get("standing", [])
    for index in reversed(range(len(answers))):
        answer = msgspec.convert(answers[index], Standing, strict=False)
        if unwanted(answer) or 0 < answer.until < time.time():
            del answers[index]
    if not answers:
        document.pop("standing", None)


def _extend(table: Table, access: Access) -> None:
    for kind, wanted in msgspec.structs.asdict(access).items():
        present = table.get(kind) or []
        if not isinstance(present, list):
            present = [present if isinstance(present, str) else ANY_PUBLIC_HOST]
        if new := [each for each in wanted if each not in present]:
            table[kind] = True if [*present, *new] == [ANY_PUBLIC_HOST] else [*present, *dict.fromkeys(new)]
