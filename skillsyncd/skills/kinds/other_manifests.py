"""The main files of the kinds of skill that are not Python, in order of precedence. Readers load on first use."""

from types import MappingProxyType

from skillsyncd.records.manifest import Manifest
from skillsyncd.skills.sources import Source


def toml_manifest(source: Source) -> Manifest:
    from skillsyncd.skills.kinds.skill_toml import read_skill_toml

    return read_skill_toml(source, source.entry)


def markdown_manifest(source: Source) -> Manifest:
    from skillsyncd.skills.kinds.skill_md import read_skill_md

    return read_skill_md(source)


OTHER_MANIFESTS = MappingProxyType({"SKILL.md": markdown_manifest, "skill.toml": toml_manifest})
MARKERS = ("skill.py", *OTHER_MANIFESTS)
