"""The skill that the tests place on a pool, and ways to see what it did on a machine."""

SOURCE = '''
import asyncio, os, socket, time
from pathlib import Path
from skillsyncd import *

EDITION = 1

def append(name, text):
    with (data_dir() / name).open("a") as file:
        file.write(f"{text}\\n")

@tool(read_only=True)
def far_where() -> dict:
    """Say where it runs."""
    return {"home": str(Path.home()), "edition": EDITION, "pid": os.getpid()}

@tool(read_only=True)
def far_read(path: str) -> str:
    """Read a file."""
    return Path(path).expanduser().read_text()

@tool(read_only=True)
def far_echo(text: str) -> str:
    """Report progress, and say it back."""
    progress(1, 2, "half way")
    print("printed far away")
    return text

@tool(read_only=True)
async def far_wait() -> str:
    """Wait until the gate is open."""
    append("began", "read")
    try:
        while not (data_dir() / "gate").exists():
            await asyncio.sleep(0.02)
    finally:
        append("ended", "read")
    return str(Path.home())

@tool
def far_note(text: str, gated: bool = False) -> str:
    """Add a note."""
    append("notes", text)
    save_undo(text, f"Take back {text}.")
    while gated and not (data_dir() / "gate").exists():
        time.sleep(0.02)
    return str(Path.home())

@preview(far_note)
def _(text: str, gated: bool = False) -> str:
    return f"Note {text} in {Path.home()}"

@undo(far_note)
def _(text):
    notes = data_dir() / "notes"
    notes.write_text(notes.read_text().replace(f"{text}\\n", ""))
'''
PLACED = '[skills.far]\npool = "far"\n'
UNASKED = f'{PLACED}[tools.far_note]\nconfirm = "never"\n'


def data(worker):
    return worker.machine.home / "pools" / "hosted" / "far" / "data" / "far"


def lines(worker, name):
    file = data(worker) / name
    return file.read_text().splitlines() if file.exists() else []


def open_gate(worker):
    data(worker).mkdir(parents=True, exist_ok=True)
    (data(worker) / "gate").touch()


def place(pool, installation, settings=PLACED, source=SOURCE):
    """Returns a client, once the skill is served."""
    pool.join(installation, settings)
    installation.cli("start")
    installation.skill("far", source)
    assert installation.listed("far")["state"] in ("ready", "needs_grant"), installation.listed("far")
    return installation.client(approve=True)
