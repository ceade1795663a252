# /// script
# [tool.skillsyncd]
# calls = ["move_file"]
# ///
"""When a PDF lands in Downloads, file it.

The files skill makes the move, so it is previewed, can be undone, and never overwrites.
"""

from datetime import date

from skillsyncd import call, routine


@routine(file="~/Downloads/*.pdf")
async def file_pdf(path: str) -> str:
    """Move a downloaded PDF to this year's folder."""
    return await call("move_file", source=path, destination=f"~/Documents/PDFs/{date.today():%Y}/")
