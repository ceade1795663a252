"""Text and queries as FTS5 must see them. Scripts that put no space between words are indexed by character."""

import re
import unicodedata

# FTS5 takes this for a separator, and it can be taken out of a snippet again.
GAP = "\u200b"
_UNSPACED = "\u0e00-\u0eff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af"
_RUN = re.compile(f"([{_UNSPACED}]+)")
_PHRASE_OR_WORD = re.compile(r'["“”]([^"“”]+)["“”]|([^\s"“”,;?!、。]+)')
_MOST_TERMS = 64


def indexed(text: str) -> str:
    if text.isascii():
        return text
    return _RUN.sub(lambda run: GAP + GAP.join(run[0]) + GAP, unicodedata.normalize("NFKC", text))


def terms_of(query: str) -> list[str]:
    """Quoted FTS5 phrases, so that nothing in the query is taken for an operator."""
    terms = []
    for phrase, word in _PHRASE_OR_WORD.findall(unicodedata.normalize("NFKC", query.replace("\0", " "))):
        if phrase:
            terms.append(phrase)
        for piece in _RUN.split(word):
            # Where one word ends is unknown, so each pair of neighbouring characters is a term.
            pairs = [piece[at : at + 2] for at in range(len(piece) - 1)] if _RUN.fullmatch(piece) else []
            terms += pairs or [piece]
    useful = [term for term in dict.fromkeys(terms) if any(map(str.isalnum, term))]
    return [f'"{indexed(term)}"' for term in useful[:_MOST_TERMS]]
