"""Ranking short texts by their words: BM25 over an index that is kept up to date an entry at a time."""

import heapq
import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from operator import itemgetter

import apsw

_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_FILLERS = "a an and are as at be by can do for from how i in is it me my of on or please that the this to what with"
_SATURATION, _LENGTH_MATTERS = 1.2, 0.5
_USUAL_LENGTH = 30  # fixed, so that no entry's weights depend on the others
_TEXT_READ, _QUERY_WORDS, _COMPLETIONS = 2000, 32, 8


class WordIndex:
    def __init__(self) -> None:
        self._stem = apsw.Connection(":memory:").fts5_tokenizer("porter", ["unicode61", "remove_diacritics", "2"])
        self._fillers = frozenset(self._stems(_FILLERS))
        self._postings: dict[str, dict[str, float]] = {}
        self._words_of: dict[str, tuple[str, ...]] = {}
        self._vocabulary: list[str] | None = None

    def add(self, key: str, fields: Iterable[tuple[str, float]]) -> None:
        """Each field is a text, and how many times a word in it counts."""
        self.remove(key)
        counts: dict[str, float] = {}
        for text, weight in fields:
            for word, count in Counter(self._stems(_HUMP.sub(" ", text[:_TEXT_READ]))).items():
                counts[word] = counts.get(word, 0) + count * weight
        damping = _SATURATION * (1 - _LENGTH_MATTERS + _LENGTH_MATTERS * sum(counts.values()) / _USUAL_LENGTH)
        for word, amount in counts.items():
            self._postings.setdefault(word, {})[key] = amount / (amount + damping)
        self._words_of[key], self._vocabulary = tuple(counts), None

    def remove(self, key: str) -> None:
        for word in self._words_of.pop(key, ()):
            del self._postings[word][key]
            if not self._postings[word]:
                del self._postings[word]
                self._vocabulary = None

    def best(self, query: str, count: int, allowed: Callable[[str], bool] | None = None) -> list[tuple[str, float]]:
        terms = sorted(self._terms(query[:_TEXT_READ]), key=itemgetter(0), reverse=True)
        scores: dict[str, float] = {}
        still_to_gain = sum(worth for worth, _ in terms)
        for worth, postings in terms:
            # Rare words come first. Once the rest cannot lift a newcomer among the best, only the leaders are scored.
            bar = heapq.nlargest(count, scores.values())[-1] if len(scores) >= count else 0
            if bar >= still_to_gain:
                leaders = ((key, score) for key, score in scores.items() if score + still_to_gain >= bar)
                scores = {key: score + worth * postings.get(key, 0) for key, score in leaders}
            else:
                earlier = scores
                scores = {key: worth * weight for key, weight in postings.items() if not allowed or allowed(key)}
                for key, score in earlier.items():
                    scores[key] = scores.get(key, 0) + score
            still_to_gain -= worth
        return heapq.nlargest(count, scores.items(), key=itemgetter(1))

    def _terms(self, query: str) -> Iterable[tuple[float, dict[str, float]]]:
        words = dict.fromkeys(self._stems(f"{query} {_HUMP.sub(' ', query)}"))
        for word in ([each for each in words if each not in self._fillers] or list(words))[:_QUERY_WORDS]:
            postings = self._postings.get(word)
            for found in [postings] if postings else self._completions(word):
                rarity = math.log(1 + (len(self._words_of) - len(found) + 0.5) / (len(found) + 0.5))
                yield rarity * (1 if postings else 0.5), found

    def _completions(self, start: str) -> list[dict[str, float]]:
        if len(start) < 3:
            return []
        if self._vocabulary is None:
            self._vocabulary = sorted(self._postings)
        at = bisect_left(self._vocabulary, start)
        return [
            self._postings[word] for word in islice(self._vocabulary, at, at + _COMPLETIONS) if word.startswith(start)
        ]

    def _stems(self, text: str) -> list[str]:
        data, reason = text.encode(errors="replace"), apsw.FTS5_TOKENIZE_DOCUMENT
        return self._stem(data, reason, None, include_offsets=False, include_colocated=False)  # type: ignore[return-value]
