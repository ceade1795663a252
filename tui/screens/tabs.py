"""The screens. Each is the class of its name in the module of its name, imported when it is first shown."""

from importlib import import_module

from tui.screens.pane import Pane

TABS = {
    "calls": "every call, live and past",
    "approvals": "what waits for your answer, and the answers you gave in advance",
    "skills": "their state, permissions and tools",
}


def screen_class(name: str) -> type[Pane]:
    found: type[Pane] = getattr(import_module(f"tui.screens.{name}"), name.title())
    return found
