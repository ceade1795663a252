"""`create_skill`: the one way in which a tool can change the skills folder."""

import asyncio
import io
import shutil
import tokenize
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skillsyncd.calls.call import Call
from skillsyncd.calls.own_tools.executor import CoreTool, parameters
from skillsyncd.library.diffs import diff_of
from skillsyncd.library.layout import check_new_name
from skillsyncd.library.lock import Pins
from skillsyncd.library.shelf import Shelf
from skillsyncd.records.description import ToolSpec
from skillsyncd.records.display import one_line
from skillsyncd.records.failures import Failure, Refused
from skillsyncd.records.manifest import GrantRequest
from skillsyncd.records.outcome import Outcome, Plan
from skillsyncd.records.settings import Settings
from skillsyncd.skills.sources import Source
from skillsyncd.store import grants

CODE_LIMIT = 64_000
_DESCRIPTION = """Save Python code as a skill, once the user approves it. Its tools work at once. It is sandboxed: \
request what it needs.
# /// script
# dependencies = []
# [tool.skillsyncd]
# network = ["host"]  # also read, write (folders), secrets
# ///
from skillsyncd import tool
@tool(read_only=True)  # plain @tool if it writes
def f(x: int) -> str:
    \"\"\"What it does.\"\"\""""


@dataclass(frozen=True)
class _Draft:
    source: Source
    request: GrantRequest
    text: str


def create_skill(shelf: Shelf) -> CoreTool:
    async def preview(call: Call) -> Plan:
        return Plan((await _draft(shelf, call)).text, always_ask=True)

    async def run(call: Call) -> Outcome:
        draft = await _draft(shelf, call)
        try:
            return await _save(shelf, draft)
        except Refused as refusal:
            raise Failure("tool_error", str(refusal)) from None

    schema = parameters({"name": {"type": "string"}, "code": {"type": "string"}})
    aliases = {"source": "code", "source_code": "code"}
    spec = ToolSpec("create_skill", _DESCRIPTION, schema, always_ask=True, has_preview=True, aliases=aliases)
    return CoreTool(spec, run, preview)


async def _draft(shelf: Shelf, call: Call) -> _Draft:
    name = call.arguments["name"].removesuffix(".py")
    try:
        check_new_name(name)
        source = _source(name, call.arguments["code"])
        old = _replaceable(shelf, name)
        findings = await asyncio.to_thread(_reviewed, source)
        request, wishes = shelf.wishes(source, keeps_grant=False)
    except Refused as refusal:
        raise Failure("invalid_arguments", str(refusal)) from None
    heading = f"{'REPLACE your' if old else 'Add the'} skill {name}. Approving also grants what is listed here."
    lost = f"\nAll that {name} was granted until now is taken back." if shelf.has_grant(name) else ""
    parts = [f"{heading}{lost}\n{wishes}", findings, f"Its code:\n{source.files[source.entry].decode()}"]
    if old:
        parts.append(f"What changes:\n{await asyncio.to_thread(diff_of, old, source) or 'nothing'}")
    return _Draft(source, request, "\n\n".join(parts))


def _source(name: str, code: str) -> Source:
    """Python must read the very characters and lines that the user is shown."""
    if len(code) > CODE_LIMIT:
        raise Refused(f"`code` may have {CODE_LIMIT:,} characters, as the user has to read it: make smaller skills.")
    content = io.StringIO(code.removeprefix("\ufeff"), newline=None).read().encode()
    with suppress(SyntaxError):  # the review says what is wrong with it
        if tokenize.detect_encoding(io.BytesIO(content).readline)[0] != "utf-8":
            raise Refused("`code` is saved as UTF-8: take out its `coding` comment.")
    file = f"{name}.py"
    return Source(name, Path(file), file, "skill.py", {file: content})


def _replaceable(shelf: Shelf, name: str) -> Source | None:
    path = shelf.path_of(name)
    pinned = name in Pins.installed(shelf.locations).read()
    if shelf.is_builtin(name) or (path and (pinned or path.is_dir() or path.is_symlink())):
        raise Refused(f"The name {name} belongs to a skill that only the user can replace: choose another.")
    return shelf.source_of(name)


def _reviewed(source: Source) -> str:
    """Errors go back to the model, so that the user is not asked about code that has to change anyway."""
    from skillsyncd.review.skill import review_source

    review = review_source(source, audit=False)
    if errors := [each for each in review.findings if each.severity == "error" or each.rule == "no-tools"]:
        listed = " ".join(f"Line {each.line}: {each.message} {each.fix}" for each in errors[:10])
        raise Refused(f"Nothing was saved; mend this and send it again. {listed}")
    return "The review of " + "\n".join(map(one_line, review.lines()))


async def _save(shelf: Shelf, draft: _Draft) -> Outcome:
    name, before = draft.source.name, shelf.config.settings
    skill, aside = await shelf.put(draft.source, draft.request, keeps_grant=False)
    if skill.problem:
        _put_back(shelf, name, aside, before)
        place = f"Line {skill.problem.line}: " if skill.problem.line else ""
        raise Refused(f"It did not load, so it was not kept; mend it and send it again. {place}{skill.problem.message}")
    return Outcome(f"{name} is saved. {shelf.standing_of(skill)} Use call_tool for a tool that is not in your list.")


def _put_back(shelf: Shelf, name: str, aside: Path | None, before: Settings) -> None:
    if shelf.has_grant(name):
        grants.revoke(shelf.config, name)
    if failed := shelf.take(name):
        shutil.rmtree(failed.parent)
    shelf.loader.refresh([name])
    if aside:
        shutil.move(aside, shelf.locations.skills)
        aside.parent.rmdir()
        own = before.skill(name)
        if request := GrantRequest(own.access, unsandboxed=own.unsandboxed):
            grants.grant(shelf.config, name, request)
        shelf.loader.refresh([name])
