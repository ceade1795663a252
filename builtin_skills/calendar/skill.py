# /// script
# dependencies = ["icalendar>=7.3,<8", "recurring-ical-events>=3.10,<4"]
# [tool.skillsyncd]
# version = "1.0.0"
# install = "on_first_use"
# timeout = 60
#
# [[tool.skillsyncd.setup]]
# name = "url"
# ask = "Address of the CalDAV server, or of one calendar"
# kind = "address"
#
# [[tool.skillsyncd.setup]]
# name = "user"
# ask = "User name"
# kind = "text"
#
# [[tool.skillsyncd.setup]]
# name = "CALENDAR_PASSWORD"
# ask = "Password (most providers want an app password)"
# kind = "secret"
# ///
"""Your CalDAV calendars: what is on, when you are free, and new events."""

from builtin_skills._online.results import fitted
from builtin_skills._undo_states import opened, versioned
from skillsyncd import Preview, ToolError, preview, save_undo, setup_check, tool, undo


@tool(read_only=True)
def list_events(start: str = "", end: str = "", query: str = "", calendar: str = "") -> str:
    """List calendar events, by default for the next 7 days. Times are the user's local ones.

    Args:
        start: 2027-03-01 or 2027-03-01T14:00.
        end: A date is included whole.
        query: Text in the title, place or notes.
    """
    from .agenda import read_agenda
    from .caldav import account
    from .times import period

    span = period(start, end)
    with account() as server:
        agenda = read_agenda(server, server.named(calendar), span)
    lines = [event.line(notes=True) for event in agenda.events if event.mentions(query)]
    listing = fitted(lines, "Ask for a shorter period.") or "None."
    return "\n".join([f"Events {span} ({span.start.tzinfo}):", listing, *agenda.warnings])


@tool(read_only=True)
def find_free_slot(
    minutes: int, start: str = "", end: str = "", earliest: str = "09:00", latest: str = "17:00", weekends: bool = False
) -> str:
    """Find free stretches of at least `minutes` across all calendars, by default in the next 7 days.

    Args:
        start: 2027-03-01 or 2027-03-01T14:00.
        end: A date is included whole.
    """
    from .agenda import read_agenda
    from .caldav import account
    from .free_time import free_stretches, open_hours
    from .times import period

    if not 1 <= minutes <= 24 * 60:
        raise ToolError("minutes must be from 1 to 1440.", code="invalid_arguments")
    span = period(start, end, from_now=True)
    hours = open_hours(span, earliest, latest, weekends)
    with account() as server:
        agenda = read_agenda(server, server.calendars(), span)
    free = free_stretches(hours, [event.span for event in agenda.events if event.busy], minutes)
    searched = f"{earliest}-{latest} on {'any day' if weekends else 'weekdays'}, {span} ({span.start.tzinfo})"
    listing = (
        fitted([str(stretch) for stretch in free], "Ask for a shorter period.") or "None. Try other days or hours."
    )
    return "\n".join([f"Free for {minutes} minutes or more, {searched}:", listing, *agenda.warnings])


@tool
def add_event(title: str, start: str, end: str = "", calendar: str = "", location: str = "", notes: str = "") -> str:
    """Add a calendar event. Nobody is invited.

    Args:
        start: 2027-03-01T14:00 in the user's local time or with an offset; a date alone makes it all-day.
        end: By default an hour later. For all-day, the last day.
    """
    from .caldav import account
    from .new_event import as_ical, drafted

    with account() as server:
        target = server.for_new_events(calendar)
        event = drafted(title, start, end, target.name, location, notes)
        url, etag = server.create(target, *as_ical(event))
    save_undo(versioned({"url": url, "etag": etag}), f"Delete {event.line()}")
    return f"Added {event.line()}, {event.span.start.tzinfo} time."


@preview(add_event)
def preview_event(
    title: str, start: str, end: str = "", calendar: str = "", location: str = "", notes: str = ""
) -> Preview:
    from .agenda import read_agenda
    from .caldav import account
    from .new_event import drafted

    with account() as server:
        target = server.for_new_events(calendar)
        event = drafted(title, start, end, target.name, location, notes)
        clashes = [other for other in read_agenda(server, server.calendars(), event.span).events if other.busy]
    lines = [f"Add to {target.name}: {event.title}", f"When: {event.span} ({event.span.start.tzinfo})"]
    lines += [f"{label}: {text}" for label, text in [("Where", event.location), ("Notes", event.notes)] if text]
    lines += [f"Overlaps {other.line()}" for other in clashes[:10]]
    return Preview("\n".join(lines), scope=target.name, state=target.url)


@undo(add_event)
def remove_event(state: dict[str, str]) -> str:
    from .caldav import account

    event = opened(state)
    with account() as server:
        server.delete(event["url"], event["etag"])
    return "The event is deleted."


@setup_check
def log_in() -> str:
    from .caldav import account

    with account() as server:
        if host := server.other_host():
            return f"Logged in. The calendars are kept on {host}, which the first call will ask you to allow."
        return f"Logged in. Calendars: {', '.join(found.name for found in server.calendars())}."
