"""A command that starts a server, and what its arguments say that it needs."""

import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from skillsyncd.cli.mounting.draft import Draft
from skillsyncd.executors.commands.programs import installed_code
from skillsyncd.executors.mounted.packages import package_of
from skillsyncd.executors.sandbox.confinement import beneath
from skillsyncd.executors.sandbox.essentials import readable_essentials
from skillsyncd.records.access import Access, real_path
from skillsyncd.records.failures import Failure, Refused
from skillsyncd.records.sources import DATA_VARIABLE
from skillsyncd.skills.skill_toml import starts_container
from skillsyncd.store.locations import Locations

_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".sh", ".jar")
_PROJECT_MARKS = ("package.json", "pyproject.toml")
MEMORY_VARIABLE = "MEMORY_FILE_PATH"


def is_memory_server(command: list[str]) -> bool:
    """The reference server keeps its file inside its own package unless it is told otherwise."""
    return any("@modelcontextprotocol/server-memory" in each or "mcp-server-memory" in each for each in command)


def draft_command(draft: Draft, command: list[str], start: Path) -> None:
    """Relative paths are taken from `start`. What the user has not already covered is added to the request."""
    first = os.path.expanduser(command[0])
    program = shutil.which(start / first if os.sep in first else first)
    if program is None:
        raise Refused(f"The program {command[0]} is not installed, or is not executable.")
    command = [os.path.abspath(program), *command[1:]]
    if starts_container(command):
        draft.table["command"] = command
        return
    try:
        package = package_of(command)
    except Failure as failure:
        raise Refused(str(failure)) from None
    own = len(command) - len(package.arguments) if package else 1
    if not package:
        _need_code(draft, Path(command[0]))
    draft.table["command"] = [*command[:own], *(_argument(draft, each, start) for each in command[own:])]
    if is_memory_server(command):
        draft.env.setdefault(MEMORY_VARIABLE, f"${{{DATA_VARIABLE}}}/memory.jsonl")
    for name, value in draft.env.items():
        if value.startswith(("/", "~/", "./")) or "://" in value:
            draft.env[name] = _argument(draft, value, start)


def _argument(draft: Draft, word: str, start: Path) -> str:
    option, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    if "://" in value:
        need_host(draft, value)
        return word
    path = Path(os.path.abspath(start / os.path.expanduser(value)))
    # A bare word such as `stdio` or `build` is a path only if it is a file with an extension.
    looks_like_path = value.startswith(("/", "~", ".")) or os.sep in value or (path.suffix and os.path.isfile(path))
    is_new_file = value.startswith(("/", "~/")) and path.suffix and os.path.isdir(path.parent)
    if not looks_like_path or not (os.path.exists(path) or is_new_file):
        return word
    if os.path.isfile(path) and (path.suffix in _CODE or os.access(path, os.X_OK)):
        _need_code(draft, path)
    elif Access(read=(str(path),)).beyond(draft.access):
        draft.access |= Access(write=(_spelled(path),))
    return f"{option}{equals}{path}"


def need_host(draft: Draft, url: str) -> None:
    try:
        host = urlsplit(url).hostname
    except ValueError:
        return
    if host and "$" not in host:
        draft.access |= Access(network=(host,))


def _need_code(draft: Draft, path: Path) -> None:
    real = str(real_path(str(path)))
    if beneath(real, [*readable_essentials(), *map(str, installed_code([str(path)], Locations.find()))]):
        return
    near = [each for each in Path(real).parents[:3] if not Path.home().is_relative_to(each)]
    project = next((each for each in near if any((each / mark).exists() for mark in _PROJECT_MARKS)), None)
    draft.access |= Access(read=(_spelled(project or Path(real)),)).beyond(draft.access)


def _spelled(path: Path) -> str:
    return f"~/{path.relative_to(Path.home())}" if Path.home() in path.parents else str(path)
