import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import PAGES, ROOT, inline, tokens


def links(page):
    """Each relative link, as a path and an anchor."""
    for token in inline(page, "link_open", "image"):
        address = urlsplit(token.attrs.get("href") or token.attrs["src"])
        if not address.scheme:
            path = (ROOT / page).parent / unquote(address.path) if address.path else ROOT / page
            yield path.resolve(), unquote(address.fragment)


def anchors(path):
    headings = (text for opening, text in pairwise(tokens(path)) if opening.type == "heading_open")
    titles = ("".join(child.content for child in each.children) for each in headings)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES)
def test_every_relative_link_and_anchor_resolves(page):
    broken = [(path, to) for path, to in links(page) if not path.exists() or (to and to not in anchors(path))]
    assert not broken


def test_the_readme_leads_to_every_page():
    linked = {path for path, _ in links("README.md")}
    assert not [page for page in PAGES[1:] if (ROOT / page).resolve() not in linked]
