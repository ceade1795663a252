"""The words of the first run."""

from skillsyncd.records.outcome import Outcome
from tui.text.calls import outcome_lines, status_mark
from tui.text.lines import BLANK, Line, Span, line, section

STEPS = {
    "Connect clients": "Choose the clients to connect. That adds an entry to their settings, and keeps a backup.",
    "Share folders": "Skills see no folder until you share it. A change is shown to you first, and can be undone. "
    "You can also share one later, when your assistant asks for it.",
    "Try a call": "This call went the way that every call goes: checked, run in a sandbox, and put on the record.",
}


def heading(step: int) -> list[Line]:
    trail: list[Span] = []
    for at, title in enumerate(STEPS):
        label = f" {'✓' if at < step else at + 1} {title} "
        trail += [(" ── " * bool(at), "faint"), (label, "selected" if at == step else "good" if at < step else "muted")]
    return [
        (("Welcome to skillsyncd. ", "heading"), ("Three steps, and your assistant has tools.", "plain")),
        BLANK,
        trail,
        BLANK,
        line(list(STEPS.values())[step]),
    ]


def first_call(tool: str, outcome: Outcome, next_steps: list[Line]) -> list[Line]:
    question = "What is in my shared folders?" if tool == "list_directory" else "What time is it in Tokyo?"
    next_steps = next_steps or [line("Connect a client, if you have not yet: `skillsyncd connect`.")]
    return [
        ((f"{tool}()  ", "strong"), status_mark(outcome.code or "ok")),
        *outcome_lines(outcome)[:7],
        *section("Next", [*next_steps, (("Ask your assistant: ", "plain"), (f"“{question}”", "accent"))]),
    ]
