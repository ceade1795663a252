"""The manual, as Markdown tokens."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    "CONTRIBUTING.md",
    *sorted(each.relative_to(ROOT).as_posix() for each in ROOT.glob("docs/**/*.md")),
]


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str
    save_as: str
    """The skill that the paragraph above tells the reader to save it as."""

    def __str__(self):
        return f"{self.page}:{self.line}"


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(text_of(page))


def inline(page, *kinds):
    return [child for token in tokens(page) for child in token.children or () if child.type in kinds]


def blocks(language=None, pages=PAGES):
    found = []
    for page in pages:
        above = ""
        for token in tokens(page):
            if token.type == "inline":
                above = token.content
            elif token.type in ("fence", "code_block") and language in (None, token.info):
                name = token.info == "python" and re.search(r"Save this as `(\w+)\.py`", above)
                found.append(Block(page, token.map[0] + 1, token.info, token.content, name[1] if name else ""))
    return found


def code_words(pages):
    """Every word that those pages set as code."""
    code = [each.content for page in pages for each in inline(page, "code_inline")]
    return set(re.findall(r"\w+", " ".join(code + [each.text for each in blocks(pages=pages)])))
