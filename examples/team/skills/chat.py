# /// script
# [tool.skillsyncd]
# version = "1.0.0"
# secrets = ["CHAT_WEBHOOK_URL"]
# ///
"""Post to the team's chat through an incoming webhook in Slack's format.

The webhook's URL is the secret CHAT_WEBHOOK_URL, and config.toml grants its host as `network`.
"""

import html
import json
import urllib.error
import urllib.request
from typing import Annotated

from pydantic import Field

from skillsyncd import ToolError, preview, secret, tool


@tool
def post_to_chat(text: Annotated[str, Field(min_length=1, max_length=4000)]) -> str:
    """Post a message in the team's channel. It cannot be taken back.

    Args:
        text: Up to 4,000 characters.
    """
    # Escaped, so that text such as <!channel> is shown and notifies nobody.
    body = json.dumps({"text": html.escape(text, quote=False)}).encode()
    request = urllib.request.Request(secret("CHAT_WEBHOOK_URL"), body, {"Content-Type": "application/json"})
    try:
        with urllib.request.urlopen(request, timeout=20):
            return "Posted."
    except urllib.error.HTTPError as error:
        said = error.read(200).decode(errors="replace")
        raise ToolError(f"The chat service answered {error.code} ({said}): check the webhook.") from None
    except TimeoutError:
        raise ToolError("The chat service did not answer: look in the channel before you post again.") from None


@preview(post_to_chat)
def preview_post(text: str) -> str:
    return f"Post in the team's channel:\n\n{text}"
