"""Makes docs/screenshot.svg: the real TUI and daemon in a scratch installation, with two scripted MCP clients.

Run it from the repository's root: python -m docs.screenshot [--seconds 300]
It takes five minutes, because that is how much the plots show.
"""

import argparse
import asyncio
import math
import os
import random
import re
import tempfile
import time
from pathlib import Path

from tests.support.installation import installed
from tui.app import Tui

SHOPPING = '''
    """A shopping list."""
    import difflib
    import time

    from skillsyncd import Preview, preview, progress, save_undo, tool, undo

    ITEMS = ["# Saturday", "", "bread", "milk", "lemons", "coffee"]

    @tool
    def swap_item(old: str, new: str) -> None:
        """Buy one thing in place of another."""
        save_undo(ITEMS, f"Put {old} back.")
        ITEMS[ITEMS.index(old)] = new

    @undo(swap_item)
    def swap_back(before: list[str]) -> None:
        ITEMS[:] = before

    @preview(swap_item)
    def show_swap(old: str, new: str) -> Preview:
        after = [new if each == old else each for each in ITEMS]
        return Preview("\\n".join(difflib.unified_diff(ITEMS, after, "list", "list", n=1, lineterm="")), format="diff")

    @tool(read_only=True)
    def compare_prices(item: str) -> None:
        """Look in every shop."""
        for done in range(5):
            progress(done, 5, f"shop {done + 1} of 5")
            time.sleep(1)
'''
CALLS = [
    ("search_notes", {"query": "flight to Lisbon"}),
    ("read_file", {"path": "~/Notes/trip.md"}),
    ("calculate", {"expression": "15% of 80"}),
    ("query_database", {"database": "~/Notes/costs.csv", "sql": "SELECT sum(euros) FROM costs"}),
    ("get_time", {"timezone": "Europe/Lisbon"}),
    ("list_directory", {"path": "~/Notes"}),
    ("search_files", {"path": "~/Notes", "query": "hotel"}),
    ("convert_time", {"time": "09:30", "target_timezone": "Asia/Tokyo"}),
]


def work(clients, seconds):
    chance, began = random.Random(1), time.monotonic()
    for turn in range(seconds):
        for _ in range(round(5 + 4 * math.sin(turn / 17) + 2 * math.sin(turn / 5) + 2)):
            tool, arguments = chance.choice(CALLS)
            assert not (result := chance.choice(clients).call(tool, **arguments)).is_error, result.text
        if chance.random() < 0.02:
            clients[1].call("read_file", path="~/Notes/missing.md")
        time.sleep(max(began + turn + 1 - time.monotonic(), 0))
    clients[0].start("compare_prices", item="oat milk")
    for at, (tool, arguments) in enumerate(CALLS):
        clients[at % 3 == 0].call(tool, **arguments)
        time.sleep(0.2)
    clients[0].start("swap_item", old="milk", new="oat milk")


async def photograph(clients, seconds):
    app = Tui()
    async with app.run_test(size=(132, 38)) as pilot:
        await asyncio.to_thread(work, clients, seconds)
        await pilot.pause(1.5)
        return app.export_screenshot(simplify=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_suffix(".svg"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, installed(Path(folder)) as installation:
        # Under HOME, where the TUI writes its path with a ~.
        installation.env["HOME"] = folder
        notes = Path(folder, "Notes")
        notes.mkdir()
        (notes / "trip.md").write_text("# Lisbon\n\nThe flight is at 09:30. The hotel is by the river.\n")
        (notes / "costs.csv").write_text("what,euros\nflight,120\nhotel,310\n")
        (installation.home / "tui.json").write_text('{"welcomed": true}')
        installation.configure('[skills.files]\nread = ["~/Notes"]\n[skills.sqlite]\nread = ["~/Notes"]\n')
        installation.skill("shopping", SHOPPING)
        os.environ.update(installation.env)
        os.environ.pop("NO_COLOR", None)
        clients = [installation.client(name=name) for name in ("claude-code", "cursor")]
        picture = asyncio.run(photograph(clients, options.seconds))
    assert Path(folder).name not in picture, "a path of this machine is in the picture"
    # A README's image cannot fetch a font.
    picture = re.sub(r"@font-face \{.*?\}\s*", "", picture, flags=re.DOTALL)
    fonts = "ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace"
    options.output.write_text(picture.replace("Fira Code, monospace", fonts), "utf-8")


if __name__ == "__main__":
    main()
