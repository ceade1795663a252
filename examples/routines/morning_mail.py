# /// script
# [tool.skillsyncd]
# calls = ["get_weather", "list_todos", "send_mail"]
# ///
"""At nine, send me the weather and my to-dos.

Run `skillsyncd setup mail` first, and change the two lines below.
"""

import asyncio

from skillsyncd import call, routine

CITY = "Oslo"
ADDRESS = "me@example.com"


@routine(cron="0 9 * * *")
async def morning_mail() -> str:
    """Mail the day's weather and the open to-dos."""
    weather, listed = await asyncio.gather(call("get_weather", city=CITY), call("list_todos"))
    todos = "\n".join(f"- {todo['text']}" for todo in listed["todos"]) or "Nothing."
    return await call("send_mail", to=[ADDRESS], subject="Good morning", body=f"{weather}\n\nTo do:\n{todos}")
