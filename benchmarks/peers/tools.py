"""The tools that every Python server is timed on."""


async def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


async def length(text: str) -> int:
    """Count characters."""
    return len(text)


async def filler(size: int) -> str:
    """Make some text."""
    return "lorem ipsum 123\n" * (size // 16)
