"""Ranking short texts by their words: BM25 over an index that is kept up to date an entry at a time."""

import heapq
import math
import re
import sys
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress

import apsw

_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_FILLERS = "a an and are as at be by can do for from how i in is it me my of on or please that the this to what with"
_SATURATION, _LENGTH_MATTERS = 1.2, 0.5
_USUAL_LENGTH = 30  # fixed, so that no entry's weights depend on the others
_TEXT_READ, _QUERY_WORDS, _COMPLETIONS = 2000, 32, 8
_STEPS = 1000  # weights are whole numbers; with the limits above, no sum overflows its 32 bits
_COMMON = 200


class WordIndex:
    """Each entry has a slot. A word's weights for all slots are packed side by side into one long integer, so that one
    multiplication and one addition score every entry, however common the word is."""

    def __init__(self) -> None:
        self._stem = apsw.Connection(":memory:").fts5_tokenizer("porter", ["unicode61", "remove_diacritics", "2"])
        self._fillers = frozenset(self._stems(_FILLERS))
        self._keys: list[str] = []
        self._free_slots: list[int] = []
        self._entries: dict[str, tuple[int, tuple[str, ...]]] = {}
        self._weights: dict[str, dict[int, int]] = {}
        self._packed: dict[str, int] = {}
        self._vocabulary: list[str] | None = None

    def add(self, key: str, fields: Iterable[tuple[str, float]]) -> None:
        """Each field is a text, and how many times a word in it counts."""
        self.remove(key)
        slot = self._free_slots.pop() if self._free_slots else len(self._keys)
        self._keys[slot : slot + 1] = [key]
        counts: dict[str, float] = {}
        for text, weight in fields:
            for word, count in Counter(self._stems(_HUMP.sub(" ", text[:_TEXT_READ]))).items():
                counts[word] = counts.get(word, 0) + count * weight
        damping = _SATURATION * (1 - _LENGTH_MATTERS + _LENGTH_MATTERS * sum(counts.values()) / _USUAL_LENGTH)
        for word, amount in counts.items():
            self._weights.setdefault(word, {})[slot] = math.ceil(_STEPS * amount / (amount + damping))
        self._entries[key] = slot, tuple(counts)

    def remove(self, key: str) -> None:
        self._packed, self._vocabulary = {}, None
        if key in self._entries:
            slot, words = self._entries.pop(key)
            self._free_slots.append(slot)
            for word in words:
                del self._weights[word][slot]
                if not self._weights[word]:
                    del self._weights[word]

    def subset(self, keys: Iterable[str]) -> int:
        """For `best`. It holds until the index is changed."""
        return self._side_by_side(dict.fromkeys((self._entries[key][0] for key in keys), 0xFFFFFFFF))

    def best(self, query: str, count: int, subset: int = -1) -> list[tuple[str, int]]:
        keys, scores = self._keys, array("I")
        total = subset & sum(worth * self._pack(word) for word, worth in self._terms(query[:_TEXT_READ]))
        scores.frombytes(total.to_bytes(len(keys) * scores.itemsize, sys.byteorder))
        matches = compress(range(len(keys)), scores)
        return [(keys[slot], scores[slot]) for slot in heapq.nlargest(count, matches, key=scores.__getitem__)]

    def _pack(self, word: str) -> int:
        if packed := self._packed.get(word):
            return packed
        packed = self._side_by_side(self._weights[word])
        if len(self._weights[word]) > _COMMON:
            self._packed[word] = packed
        return packed

    def _side_by_side(self, by_slot: dict[int, int]) -> int:
        slots = array("I", [0]) * len(self._keys)
        for slot, value in by_slot.items():
            slots[slot] = value
        return int.from_bytes(slots, sys.byteorder)

    def _terms(self, query: str) -> Iterator[tuple[str, int]]:
        """A rare word is worth more, and one that was only begun half as much."""
        typed = dict.fromkeys(self._stems(f"{query} {_HUMP.sub(' ', query)}"))
        for start in ([each for each in typed if each not in self._fillers] or list(typed))[:_QUERY_WORDS]:
            for word in [start] if start in self._weights else self._completions(start):
                holders = len(self._weights[word])
                rarity = math.log(1 + (len(self._entries) - holders + 0.5) / (holders + 0.5))
                yield word, math.ceil(_STEPS * rarity * (1 if word == start else 0.5))

    def _completions(self, start: str) -> list[str]:
        if len(start) < 3:
            return []
        if self._vocabulary is None:
            self._vocabulary = sorted(self._weights)
        at = bisect_left(self._vocabulary, start)
        return [word for word in self._vocabulary[at : at + _COMPLETIONS] if word.startswith(start)]

    def _stems(self, text: str) -> list[str]:
        data, reason = text.encode(errors="replace"), apsw.FTS5_TOKENIZE_DOCUMENT
        return self._stem(data, reason, None, include_offsets=False, include_colocated=False)  # type: ignore[return-value]
