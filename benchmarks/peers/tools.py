"""The tools that every Python server is timed on."""


async def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


async def length(text: str) -> int:
    """Count characters."""
    return len(text)


async def count(rows: list[dict[str, int | float | str]]) -> int:
    """Count records."""
    return len(rows)


async def repeat(text: str, times: int) -> str:
    """Make a long text."""
    return text * times
