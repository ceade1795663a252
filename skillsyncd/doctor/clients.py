"""Whether each client's entry really starts skillsyncd."""

import asyncio
from collections.abc import Iterator

from skillsyncd.clients.connections import Connection, Connections
from skillsyncd.clients.errors import SetupError
from skillsyncd.doctor.verdict import Verdict


def check_clients(connections: Connections) -> Iterator[Verdict]:
    found = [connection for connection in connections.survey() if connection.found]
    if not found:
        yield Verdict("clients", "warning", "No MCP client was found.", "See `skillsyncd connect --help`.")
    for connection in found:
        yield _check(connections, connection)


def _check(connections: Connections, connection: Connection) -> Verdict:
    name, fix = f"client {connection.client}", f"Run `skillsyncd connect {connection.client}`."
    if connection.state == "not connected":
        return Verdict(name, "warning", f"{connection.title} is installed, and not connected.", fix)
    if connection.state == "unreadable":
        return Verdict(name, "failed", connection.problem, f"Mend the file. {fix}")
    if connection.state == "stale":
        return Verdict(name, "failed", connection.problem, fix)
    entries = [entry for entry in connections.own_entries(connection.client) if entry.command]
    if not entries:
        return Verdict(name, "warning", "Its entry is a URL, which was not tried.", f"For stdio instead: {fix}")
    from skillsyncd.clients.launch import count_tools  # the SDK takes a second to import

    try:
        counts = [asyncio.run(count_tools(entry)) for entry in entries]
    except SetupError as error:
        return Verdict(name, "failed", str(error), fix)
    return Verdict(name, "ok", f"its entry launches and lists {counts[0]} tools")
