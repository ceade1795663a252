"""Tools of every kind that the HTTP tests need."""

import asyncio
import os
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from skillsyncd import Image, ToolError, data_dir, log, progress, resource, resource_changed, tool


class Item(BaseModel):
    name: Annotated[str, Field(min_length=1, max_length=20)]
    count: Annotated[int, Field(ge=1, le=99)] = 1
    shop: Literal["grocer", "baker"] | None = None


class Basket(BaseModel):
    items: list[Item]
    total: int


@tool(read_only=True)
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@tool(read_only=True)
def basket(items: list[Item], note: str | None = None) -> Basket:
    """Total some items."""
    return Basket(items=items, total=sum(each.count for each in items))


@tool(read_only=True)
def repeat(text: Annotated[str, Field(max_length=20)], times: Annotated[int, Field(ge=0, le=100_000)] = 1) -> str:
    """Repeat a text."""
    return text * times


@tool(read_only=True)
def picture():
    """Show a picture."""
    return ["A picture.", Image(b"\x89PNG")]


@tool(read_only=True)
def refuse() -> str:
    """Always fails."""
    raise ToolError("Not today.")


@tool(read_only=True)
def die() -> str:
    """Takes its worker with it."""
    os._exit(1)


@tool(read_only=True)
def chatter() -> str:
    """Reports on its way."""
    progress(1, 2, "half")
    log("nearly there")
    resource_changed("desk://top")
    return "done"


@resource("desk://top")
def top() -> str:
    """What is on the desk."""
    return "a lamp"


def _write(word):
    with open(data_dir() / "words", "a") as words:
        words.write(f"{word}\n")
    return jotted(word)


@tool(read_only=True)
def jotted(word: str) -> int:
    """Count how often a word was written."""
    words = data_dir() / "words"
    return words.read_text().split("\n").count(word) if words.exists() else 0


@tool
def note(word: str) -> int:
    """Write a word, once the user agrees."""
    return _write(word)


@tool
async def jot(word: str, until: str = "") -> int:
    """Write a word without asking, and wait for a file to appear."""
    count = _write(word)
    while until and not (data_dir() / until).exists():
        await asyncio.sleep(0.01)
    return count


@tool
def jot_and_die(word: str) -> int:
    """Write a word, and crash."""
    _write(word)
    os._exit(1)
