"""Skills that are folders."""

import textwrap

from skillsyncd.skills.sources import read_source
from tests.support.waiting import until


def folder_skill(installation, name, files):
    """Writes it whole, waits until it has loaded or failed, and returns its entry in `list`."""
    draft, folder = installation.skills / f".{name}", installation.skills / name
    for path, content in files.items():
        (draft / path).parent.mkdir(parents=True, exist_ok=True)
        (draft / path).write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).lstrip().encode()
        )
    installation.agree_to(name)
    draft.rename(folder)
    return settled(installation, name)


def settled(installation, name):
    digest = read_source(installation.skills / name, ("SKILL.md", "skill.toml")).digest

    def entry():
        listed = installation.listed(name)
        return (listed.get("problem") or listed.get("version", "").endswith(digest)) and listed

    return until(entry)
