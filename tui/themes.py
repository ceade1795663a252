"""The two themes that the TUI is drawn for. Textual's own are in the command palette."""

from textual.theme import Theme


def _theme(name: str, *, dark: bool, muted: str, faint: str, **colours: str) -> Theme:
    texts = {f"text-{role}": colours[role] for role in ("primary", "accent", "success", "warning", "error")}
    variables = {**texts, "text-muted": muted, "text-disabled": faint}
    return Theme(name, dark=dark, variables=variables, **colours)  # type: ignore[arg-type]


DARK = _theme(
    "skillsyncd-dark",
    dark=True,
    background="#12151c",
    surface="#1a1f29",
    panel="#232a37",
    foreground="#d8dee9",
    muted="#8d97ab",
    faint="#717c92",
    primary="#7aa7ff",
    accent="#5fd0d8",
    success="#7fd18b",
    warning="#f0bd66",
    error="#ff8088",
)
LIGHT = _theme(
    "skillsyncd-light",
    dark=False,
    background="#fbfaf7",
    surface="#f1efe9",
    panel="#e4e2da",
    foreground="#242a35",
    muted="#5d6676",
    faint="#737a88",
    primary="#2b5cc7",
    accent="#08707e",
    success="#1c7434",
    warning="#955a00",
    error="#bf2836",
)
