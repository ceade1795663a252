"""Taking secrets out of text and JSON, and leaving everything else as it was."""

import base64
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus

MASK = "[masked]"
_FOUND_ANYWHERE = 8  # a shorter secret is masked only as a whole word, or "1234" would tear holes in dates and ids
_FOUND_AS_A_WORD = 4  # and a shorter one still only as a whole value
_SENSITIVE_ENDINGS = r"pass(?:word|wd|phrase|code)|secret|token|(?:api|access|private|secret)[_-]?key|authorization"
SENSITIVE_NAME = re.compile(rf"(?:{_SENSITIVE_ENDINGS}|credentials?|cookie|(?<![a-z])(?:pwd|pin))$", re.IGNORECASE)


class Masker:
    def __init__(self, secrets: frozenset[str]) -> None:
        self._whole = secrets
        long = {form for each in secrets if len(each) >= _FOUND_ANYWHERE for form in _spellings(each)}
        self._long = sorted(long, key=len, reverse=True)
        self._short = [each for each in secrets if _FOUND_AS_A_WORD <= len(each) < _FOUND_ANYWHERE]

    def __bool__(self) -> bool:
        return bool(self._whole)

    def text(self, text: str) -> str:
        if text in self._whole:
            return MASK
        for form in self._long:
            text = text.replace(form, MASK)
        for word in self._short:
            if word in text:
                text = re.sub(rf"(?<![^\W_])(?<!\d\.){re.escape(word)}(?![^\W_]|\.\d)", MASK, text)
        return text

    def value(self, value: Any) -> Any:
        """Only strings change, so that JSON stays JSON and keeps its types."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {
                self.text(key) if len(key) >= _FOUND_ANYWHERE else key: self.value(each) for key, each in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.value(each) for each in value]
        return value


@lru_cache(256)
def masker_for(secrets: frozenset[str]) -> Masker:
    return Masker(secrets)


def _spellings(secret: str) -> Iterator[str]:
    """As it is, and as it shows in JSON, a repr, a URL, or base64 at any offset (as in HTTP Basic)."""
    yield from (secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1], repr(secret)[1:-1])
    yield from (quote(secret), quote(secret, safe=""), quote_plus(secret))
    data = secret.encode()
    yield base64.b64encode(data).decode()
    for offset, skipped in enumerate((0, 2, 3)):
        yield base64.b64encode(bytes(offset) + data).decode()[skipped : (offset + len(data)) * 4 // 3]


def mask_by_name(value: Any, found: set[str]) -> Any:
    """Mask what stands under names like password and token, and add those values to `found`."""
    if isinstance(value, list):
        return [mask_by_name(each, found) for each in value]
    if not isinstance(value, dict):
        return value
    masked = {}
    for key, each in value.items():
        if SENSITIVE_NAME.search(key[-32:]) and each not in (None, "") and not isinstance(each, bool):
            found.add(each if isinstance(each, str) else json.dumps(each))
            masked[key] = MASK
        else:
            masked[key] = mask_by_name(each, found)
    return masked
