"""A skill's earlier versions: listing them, going back to one, and ending a canary's trial."""

import asyncio
import time
from dataclasses import replace

from msgspec import structs

from skillsyncd.calls.jobs.job import digest_of
from skillsyncd.control.library import Proposal, VersionInfo
from skillsyncd.library.diffs import diff_of
from skillsyncd.library.installing import CHANGED
from skillsyncd.library.lock import Pins
from skillsyncd.library.shelf import Shelf, as_refusal
from skillsyncd.records.failures import Refused
from skillsyncd.records.manifest import GrantRequest
from skillsyncd.skills.sources import Source, read_source
from skillsyncd.skills.versions import Version

_SHORTEST_DIGEST = 4


async def history(shelf: Shelf, name: str) -> list[VersionInfo]:
    versions = await _kept(shelf, name)
    skill = shelf.registry.snapshot.skills.get(name)

    def info(version: Version) -> VersionInfo:
        rejection = shelf.versions.rejection(name, version.digest)
        found = VersionInfo(
            digest=version.digest,
            version=version.manifest.version,
            time=version.time,
            state="rejected" if rejection else "kept",
            note=rejection,
            tools=[tool.name for tool in version.description.tools],
        )
        if skill and skill.label == version.label:
            return structs.replace(found, state="serving", note="")
        if skill and skill.trial and skill.trial.candidate.label == version.label:
            return structs.replace(found, state="canary", note=skill.trial.standing)
        return found

    return [info(version) for version in versions]


async def propose_rollback(shelf: Shelf, name: str, wanted: str) -> tuple[Proposal, Source, Version]:
    versions = await _kept(shelf, name)
    now = await asyncio.to_thread(shelf.source_of, name)
    version = _named(versions, name, wanted) if wanted else _previous(shelf, name, versions, now)
    if now and now.digest == version.digest:
        raise Refused(f"The files of {name} are that version already.")
    with as_refusal():
        kept = await asyncio.to_thread(read_source, shelf.versions.folder(name, version.digest), [version.entry])
    source = replace(kept, name=name, marker=version.marker)
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(version.time))
    lines = [f"Roll {name} back to {version.label}, of {when}."]
    if path := shelf.path_of(name):
        link = f"{path} is a link: a copy takes its place, and its target is not touched."
        lines.append(link if path.is_symlink() else f"The files as they are now move to {shelf.attic_in_words}.")
    if granted := shelf.config.settings.skill(name).access.in_words():
        lines.append(f"It keeps today's grant: {'; '.join(granted)}.")
    if name in Pins.installed(shelf.locations).read():
        lines.append("The lock file keeps the installed version, so `skillsyncd sync` would offer to bring that back.")
    text, diff = "\n".join(lines), await asyncio.to_thread(diff_of, now or replace(source, files={}), source)
    return Proposal(text, diff, binding=digest_of(text, now and now.digest)), source, version


async def roll_back(shelf: Shelf, name: str, wanted: str, binding: str) -> str:
    proposal, source, version = await propose_rollback(shelf, name, wanted)
    if proposal.binding != binding:
        raise Refused(CHANGED)
    shelf.versions.conclude_trial(name, version.digest, promote=True)  # a version that is chosen is no canary
    skill, _ = await shelf.put(source, GrantRequest(), keeps_grant=True)
    if skill.problem:
        raise Refused(f"The files are back, but did not load. {skill.problem}")
    return f"{name} is back at {version.label}. {shelf.standing_of(skill)}"


async def end_canary(shelf: Shelf, name: str, *, promote: bool) -> str:
    waiting = {each.digest: each.state for each in await history(shelf, name)}
    source = shelf.source_of(name)
    if not source or waiting.get(source.digest) not in (("canary", "rejected") if promote else ("canary",)):
        raise Refused(f"No version of {name} is on trial: see `skillsyncd history {name}`.")
    shelf.versions.conclude_trial(name, source.digest, promote=promote, reason="you ended its trial")
    shelf.loader.refresh([name])
    return f"{source.digest} {'takes all calls now' if promote else 'takes no more calls'}."


async def _kept(shelf: Shelf, name: str) -> list[Version]:
    exists = shelf.path_of(name)
    await shelf.registry.settled(name)
    if versions := shelf.versions.history(name):
        return versions
    if shelf.is_builtin(name):
        raise Refused(f"{name} is built in, so its version is that of skillsyncd.")
    raise Refused(
        f"No version of {name} has loaded." if exists else f"There is no skill {name}: see `skillsyncd list`."
    )


def _named(versions: list[Version], name: str, wanted: str) -> Version:
    found = [each for each in versions if wanted in (each.label, each.manifest.version)]
    found = found or [each for each in versions if len(wanted) >= _SHORTEST_DIGEST and each.digest.startswith(wanted)]
    if len(found) != 1:
        trouble = "more than one version" if found else "no version"
        raise Refused(f"{name} has {trouble} {wanted}: give a digest from `skillsyncd history {name}`.")
    return found[0]


def _previous(shelf: Shelf, name: str, versions: list[Version], now: Source | None) -> Version:
    """If the files are broken or on trial, that is the version which still serves."""
    serving = shelf.versions.last_good(name)
    if now is None or serving is None or serving.builtin:
        return serving if serving and not serving.builtin else versions[0]
    if serving.digest != now.digest:
        return serving
    earlier = [
        each for each in versions if each.time < serving.time and not shelf.versions.rejection(name, each.digest)
    ]
    if not earlier:
        raise Refused(f"{name} has no earlier version: see `skillsyncd history {name}`.")
    return earlier[0]
