import asyncio
import inspect
import os

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs a test that is a coroutine."""
    test = pyfuncitem.obj
    if not inspect.iscoroutinefunction(test):
        return None
    asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
    return True


@pytest.fixture
def here(installation, monkeypatch):
    """An installation that a TUI in this process belongs to."""
    for name in [each for each in os.environ if each.startswith(("XDG_", "CLAUDE_", "CODEX_", "GEMINI_", "NO_COLOR"))]:
        monkeypatch.delenv(name)
    for name, value in installation.env.items():
        monkeypatch.setenv(name, value)
    (installation.home / "tui.json").write_text('{"welcomed": true}')
    return installation
