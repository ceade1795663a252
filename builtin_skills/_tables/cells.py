"""Text in a cell, freed of what nobody can see but a comparison trips over."""

import unicodedata


def tidy(text: str) -> str | None:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")
    return text.replace("\0", "").strip() or None
