"""The text of a download."""

import re
import threading

import trafilatura
from lxml import etree, html
from w3lib.encoding import html_to_unicode

from builtin_skills._online.results import one_line
from skillsyncd import ToolError

from .download import Download

_TEXT_TYPES = re.compile(r"text/.*|application/(.*\+)?(json|xml|javascript|yaml|toml)|")
_UNSEEN = ("head", "script", "style", "template", "svg", etree.Comment)
_BLOCKS = "p div br li dt dd tr pre h1 h2 h3 h4 h5 h6 section article aside nav header footer blockquote figcaption"
# The extractor needs some 3 KB of memory an element.
_MAX_ARTICLE_ELEMENTS = 100_000
_pdfium = threading.Lock()  # PDFium is not thread-safe.


def readable(download: Download, full: bool) -> tuple[str, str]:
    """A heading that says where the text is from and what was left out, and the text."""
    source = f"Source: {one_line(download.url, 800)}"
    kind = download.content_type.partition(";")[0].strip().lower()
    if download.body.startswith(b"%PDF-"):
        return source, _pdf_text(download.body)
    if not _TEXT_TYPES.fullmatch(kind):
        raise ToolError(f"This is {one_line(kind)}, not text. Only web pages, text and PDF can be read.")
    _, text = html_to_unicode(download.content_type, download.body)
    if kind not in ("text/html", "application/xhtml+xml", ""):
        return source, text
    title, note, text = _page_text(text, download.url, full)
    return "\n".join(filter(None, [title and f"Title: {title}", source, note])), text


def _page_text(markup: str, url: str, full: bool) -> tuple[str, str, str]:
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True)
    page = etree.fromstring(markup.encode(), parser) if markup.strip() else None
    if page is None:
        raise ToolError("The page is empty. Check the URL.")
    title = one_line(page.findtext(".//title") or "")
    article = ""
    if not full and page.xpath("count(//*)") <= _MAX_ARTICLE_ELEMENTS:
        article = (
            trafilatura.extract(markup, url, output_format="markdown", include_links=True, favor_recall=True) or ""
        )
    everything = _all_text(page)
    if not everything and not article:
        raise ToolError("The page has no text of its own. It may need a browser that runs JavaScript.")
    if full:
        return title, "", everything
    kept = _letters(re.sub(r"\]\([^\s)]*\)", "", article)) / max(1, _letters(everything))
    if kept < 0.25 and everything:
        return title, "[No main article was picked out, so this is all of the page's text.]", everything
    if kept < 0.98:
        return title, f"[Main text only: about {1 - kept:.0%} was left out. full=true gives all of it.]", article
    return title, "", article


def _all_text(page: html.HtmlElement) -> str:
    etree.strip_elements(page, *_UNSEEN, with_tail=False)
    blocks = set(_BLOCKS.split())
    pieces, preformatted = [], 0
    for event, element in etree.iterwalk(page, events=("start", "end")):
        starts = event == "start"
        if element.tag == "pre":
            preformatted += 1 if starts else -1
        if element.tag in blocks:
            pieces.append("\n")
        elif element.tag in ("td", "th") and not starts:
            pieces.append(" | ")
        text = (element.text if starts else element.tail) or ""
        # NUL, which the parser never yields, keeps the spaces of preformatted text from being collapsed below.
        pieces.append(text.replace(" ", "\0").replace("\t", "\0" * 4) if preformatted else text.replace("\n", " "))
    lines = (" ".join(line.split()) for line in "".join(pieces).split("\n"))
    return "\n".join(filter(None, lines)).replace("\0", " ")


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _pdf_text(body: bytes) -> str:
    import pypdfium2

    try:
        with _pdfium, pypdfium2.PdfDocument(body) as document:
            pages = []
            for page in document:
                pages.append(page.get_textpage().get_text_bounded())
                page.close()
    except pypdfium2.PdfiumError as error:
        raise ToolError(f"The PDF is damaged or needs a password ({error}).") from error
    if not any(map(str.strip, pages)):
        raise ToolError("The PDF has no text. It may be a scan.")
    return "\n\n".join(pages).replace("\r\n", "\n")
