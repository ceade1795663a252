"""Installing, updating and removing, in the daemon. Fetching is the CLI's work, since it has the user's git login."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from skillsyncd.calls.jobs.job import digest_of
from skillsyncd.control.library import Pin, Proposal
from skillsyncd.library.diffs import diff_of
from skillsyncd.library.layout import check_new_name
from skillsyncd.library.lock import Pins, origin
from skillsyncd.library.shelf import Shelf, as_refusal
from skillsyncd.records.display import one_line
from skillsyncd.records.failures import Refused
from skillsyncd.skills.sources import Source, read_source

CHANGED = "Something has changed since that was shown, so nothing was done: try again."


@dataclass(frozen=True)
class _Step:
    proposal: Proposal
    source: Source
    is_update: bool


async def propose_install(shelf: Shelf, staged: str, pin: Pin) -> Proposal:
    return (await _step(shelf, staged, pin)).proposal


async def install(shelf: Shelf, staged: str, pin: Pin, binding: str) -> str:
    step = await _step(shelf, staged, pin)
    if step.proposal.binding != binding:
        raise Refused(CHANGED)
    name = step.source.name
    skill, aside = await shelf.put(step.source, step.proposal.request, keeps_grant=step.is_update)
    _record(shelf, name, pin)
    kept = f" The earlier files are in {aside.parent}." if aside else ""
    if skill.problem:
        back = f"`skillsyncd {'rollback' if step.is_update else 'remove'} {name}`"
        raise Refused(f"{name} is in the skills folder, but did not load. {skill.problem}\n{back} takes it back.{kept}")
    return f"{name} is {'updated' if step.is_update else 'installed'}. {shelf.standing_of(skill)}{kept}"


async def _step(shelf: Shelf, staged: str, pin: Pin) -> _Step:
    with as_refusal():
        source = await asyncio.to_thread(read_source, Path(staged), tuple(shelf.kinds))
    name = source.name
    check_new_name(name)
    if source.digest != pin.digest:
        raise Refused(CHANGED)
    Pins.locked(shelf.locations).read()  # one that cannot be read stops the install before anything has changed
    before, old = Pins.installed(shelf.locations).read().get(name), await asyncio.to_thread(shelf.source_of, name)
    same_origin = before is not None and (before.source, before.path) == (pin.source, pin.path)
    is_update = old is not None and (same_origin or old.digest == source.digest)
    unedited = bool(old and before and same_origin and old.digest == before.digest)
    lines = [f"{'Update' if is_update else 'Install'} {name} from {one_line(origin(pin))}."]
    if old and is_update and not unedited and old.digest != source.digest:
        lines.append(
            f"Its files were changed here since it was installed. As they are now, they move to {shelf.attic_in_words}."
        )
    elif not is_update and shelf.path_of(name):
        lines.append(f"It REPLACES your skill {name}, whose files move to {shelf.attic_in_words}.")
    elif shelf.is_builtin(name):
        lines.append(f"It REPLACES the built-in skill {name}.")
    if not is_update and shelf.has_grant(name):
        lines.append(f"It inherits nothing: all that {name} was granted until now is taken back.")
    request, wishes = shelf.wishes(source, keeps_grant=is_update)
    text = "\n".join([*lines, wishes])
    diff = await asyncio.to_thread(diff_of, old, source) if old and is_update else ""
    proposal = Proposal(text, diff, request, digest_of(text, source.digest, old and old.digest))
    return _Step(proposal, source, is_update)


def propose_remove(shelf: Shelf, name: str) -> Proposal:
    path = shelf.path_of(name)
    if path:
        what = "The link" if path.is_symlink() else "It"
        return Proposal(
            f"Remove {path}. {what} moves to {shelf.attic_in_words}, its grant is taken back, and its data stays."
        )
    if name in Pins.locked(shelf.locations).read() or name in Pins.installed(shelf.locations).read():
        return Proposal(f"Take {name} out of the lock file. Its files are not in the skills folder.")
    if shelf.is_builtin(name):
        raise Refused(f"{name} is built in. To switch it off, set `enabled = false` under [skills.{name}].")
    raise Refused(f"There is no skill {name}: see `skillsyncd list`.")


def remove(shelf: Shelf, name: str) -> str:
    propose_remove(shelf, name)
    Pins.locked(shelf.locations).read()
    if shelf.path_of(name):
        shelf.disown(name)
    aside = shelf.take(name)
    shelf.loader.refresh([name])
    _record(shelf, name, None)
    return f"{name} is removed." + (f" Its files are in {aside.parent}." if aside else "")


def _record(shelf: Shelf, name: str, pin: Pin | None) -> None:
    with as_refusal():
        for pins in (Pins.installed(shelf.locations), Pins.locked(shelf.locations)):
            pins.set(name, pin)
