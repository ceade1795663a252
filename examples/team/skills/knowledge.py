# /// script
# dependencies = ["wordllama>=0.4,<0.5", "numpy", "tokenizers<1"]  # WordLlama 0.4 fails with tokenizers 1
# [tool.skillsyncd]
# version = "1.0.0"
# timeout = 120
# memory_mb = 1024
# ///
"""Search the team's knowledge base by meaning.

It reads the .md and .txt files in the folders that config.toml grants it. WordLlama's wheel holds its model, so the
skill needs no network. The index is in memory, and a file is embedded again when it changes.
"""

import re
import textwrap
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy
import wordllama
from pydantic import Field

from skillsyncd import ToolError, granted, tool

PASSAGE_CHARACTERS = 1000
model = wordllama.WordLlama.load(cache_dir=Path(wordllama.__file__).parent, disable_download=True)


@dataclass(frozen=True)
class Hit:
    file: str
    heading: str
    text: str
    score: float


@dataclass(frozen=True)
class Indexed:
    stamp: tuple[int, int]
    passages: list[tuple[str, str]]
    vectors: numpy.ndarray


index: dict[Path, Indexed] = {}
indexing = threading.Lock()


@tool(read_only=True)
def search_knowledge(
    query: Annotated[str, Field(pattern=r"\S")], limit: Annotated[int, Field(ge=1, le=20)] = 5
) -> list[Hit]:
    """Find the passages of the team's knowledge base that are closest in meaning to a question, best first.

    Args:
        query: A question, or a few words.
        limit: How many passages, from 1 to 20.
    """
    files = current_index()
    places = [(path, passage) for path, each in files.items() for passage in each.passages]
    if not places:
        raise ToolError("The knowledge base is empty: grant a folder of .md or .txt files as `read` in config.toml.")
    wanted = model.embed(query, norm=True)[0]
    scores = numpy.concatenate([each.vectors @ wanted for each in files.values() if each.passages])
    best = numpy.argsort(-scores)[:limit]
    return [Hit(str(places[each][0]), *places[each][1], round(float(scores[each]), 3)) for each in best]


def current_index() -> dict[Path, Indexed]:
    with indexing:
        found = [path for folder in granted().read for path in folder.rglob("*") if is_document(path)]
        for gone in index.keys() - set(found):
            del index[gone]
        for path in found:
            status = path.stat()
            stamp = status.st_mtime_ns, status.st_size
            if path not in index or index[path].stamp != stamp:
                passages = split(path.read_text("utf-8-sig", errors="replace"))
                texts = [f"{heading}\n{text}" for heading, text in passages]
                index[path] = Indexed(stamp, passages, model.embed(texts, norm=True) if texts else numpy.empty(0))
        return dict(index)


def is_document(path: Path) -> bool:
    return path.suffix.lower() in (".md", ".txt") and path.is_file() and not path.is_symlink()


def split(document: str) -> list[tuple[str, str]]:
    """Each paragraph, with the heading that it stands under."""
    parts = ["", *re.split(r"(?m)^#{1,6} +(.*)$", document)]
    return [
        (heading.strip(), piece)
        for heading, section in zip(parts[::2], parts[1::2], strict=True)
        for paragraph in re.split(r"\n\s*\n", section)
        for piece in textwrap.wrap(paragraph.strip(), PASSAGE_CHARACTERS, replace_whitespace=False)
    ]
