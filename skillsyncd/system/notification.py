"""Shows one notification, and prints the button that was pressed. SIGTERM takes it down.

Reads `[title, text, asks]` as JSON.
"""

import asyncio
import html
import json
import os
import signal
import sys

from skillsyncd.system import native

_LIFETIME_SECONDS = 600
# An unsigned Python may not post notifications on macOS. The text arrives as arguments, never as script.
_DIALOG = """on run argv
return button returned of (display dialog (item 2 of argv) with title (item 1 of argv) \
buttons {"Later", "Deny", "Approve"} cancel button "Later" giving up after 600)
end run"""
_NOTICE = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"


async def notify(title: str, text: str, asks: bool) -> str:
    from desktop_notifier import Button, DesktopNotifier, Urgency

    loop = asyncio.get_running_loop()
    pressed: asyncio.Queue[str] = asyncio.Queue()

    def press(label: str) -> None:
        loop.call_soon_threadsafe(pressed.put_nowait, label)

    if sys.platform == "linux":
        text = html.escape(text, quote=False)  # notification servers read the body as markup
        loop.add_signal_handler(signal.SIGTERM, press, "")
        if (daemon := native.parent_exit_descriptor()) is not None:
            loop.add_reader(daemon, press, "")
    notifier = DesktopNotifier("skillsyncd", app_icon=None)
    if not asks:
        await notifier.send(title, text)
        return ""
    buttons = [Button("Approve", lambda: press("Approve")), Button("Deny", lambda: press("Deny"))]
    await notifier.send(title, text, Urgency.Critical, buttons=buttons, on_dismissed=lambda: press(""))
    if not await notifier.get_current_notifications():
        sys.exit("this desktop has no notification server")
    label = await asyncio.wait_for(pressed.get(), _LIFETIME_SECONDS)
    await notifier.clear_all()
    return label


if __name__ == "__main__":
    heading, body, question = json.load(sys.stdin)
    if sys.platform == "darwin":
        os.execv("/usr/bin/osascript", ["osascript", "-e", _DIALOG if question else _NOTICE, "--", heading, body])
    print(asyncio.run(notify(heading, body, question)))
