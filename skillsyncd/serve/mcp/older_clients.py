"""Content for the protocol versions before 2025-06-18. Their clients reject a whole result for one unknown block."""

from typing import Any

Json = dict[str, Any]
_KNOWN_BLOCKS = {
    "2024-11-05": ("text", "image", "resource"),
    "2025-03-26": ("text", "image", "resource", "audio"),
}
OLDER_VERSIONS = frozenset(_KNOWN_BLOCKS)


def block_for(version: str, block: Json) -> Json:
    """Sound becomes a file, and a link its address."""
    if block.get("type") in _KNOWN_BLOCKS[version]:
        return block
    if block.get("type") == "audio":
        file = {"uri": "file:///audio", "mimeType": block.get("mimeType"), "blob": block.get("data")}
        return {"type": "resource", "resource": file}
    return {"type": "text", "text": " ".join(str(block[key]) for key in ("name", "uri", "description") if key in block)}


def result_for(version: str, result: Json) -> Json:
    return {"content": [block_for(version, each) for each in result["content"]], "isError": result["isError"]}


def listing_for(listing: Json) -> Json:
    """Without the promise of structured results, which they are not sent."""
    return {key: value for key, value in listing.items() if key != "outputSchema"}
