"""The pytest plugin with which users test their skills. Every pytest run imports it, so the rest loads on first use."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from skillsyncd.testing.loaded import LoadedSkill


@pytest.fixture
def load_skill(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Callable[..., "LoadedSkill"]]:
    """`load_skill(path, approve=True, secrets={}, settings={}, config="")` serves a skill from a scratch daemon.

    A relative path starts at the test's file.
    """
    from skillsyncd.testing.loaded import loaded_skill

    with ExitStack() as daemons:

        def load(path: str | os.PathLike[str], **options: Any) -> "LoadedSkill":
            skill = (request.path.parent / path).resolve()
            return daemons.enter_context(loaded_skill(skill, tmp_path_factory.mktemp("skill"), **options))

        yield load
