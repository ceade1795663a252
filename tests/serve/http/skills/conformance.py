"""The fixtures that the official conformance suite asks for, as an ordinary skill."""

import io
import json
import wave

from skillsyncd import File, Image, ToolError, log, progress, prompt, resource, tool

PIXEL = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de0000000c49444154789c63f8cfc0000003010100c9fe92ef"
    "0000000049454e44ae426082"
)


@tool(read_only=True)
def test_simple_text() -> str:
    """Returns text."""
    return "Some text."


@tool(read_only=True)
def test_image_content():
    """Returns a picture."""
    return Image(PIXEL)


@tool(read_only=True)
def test_audio_content():
    """Returns a moment of silence."""
    sound = io.BytesIO()
    with wave.open(sound, "wb") as recording:
        recording.setparams((1, 2, 8000, 0, "NONE", ""))
        recording.writeframes(bytes(160))
    return Image(sound.getvalue(), "audio/wav")


@tool(read_only=True)
def test_embedded_resource():
    """Returns a file."""
    return File("note.txt", "A file's text.", "text/plain")


@tool(read_only=True)
def test_multiple_content_types():
    """Returns text, a picture and a file."""
    return ["Three kinds.", Image(PIXEL), File("data.json", "{}", "application/json")]


@tool(read_only=True)
def test_tool_with_logging() -> str:
    """Logs three lines."""
    for line in ("begun", "under way", "ended"):
        log(line)
    return "Logged."


@tool(read_only=True)
def test_tool_with_progress() -> str:
    """Reports progress three times."""
    for done in (0, 50, 100):
        progress(done, 100)
    return "Done."


@tool(read_only=True)
def test_error_handling() -> str:
    """Fails."""
    raise ToolError("This tool always fails.")


@resource("test://static-text")
def static_text() -> str:
    """A text."""
    return "A resource's text."


@resource("test://static-binary", mime_type="image/png")
def static_binary():
    """A picture."""
    return PIXEL


@resource("test://template/{id}/data", mime_type="application/json")
def template(id: str) -> str:
    """Data by id."""
    return json.dumps({"id": id})


@resource("test://watched-resource")
def watched() -> str:
    """Something to subscribe to."""
    return "Watched."


@prompt
def test_simple_prompt() -> str:
    """Takes no arguments."""
    return "A prompt."


@prompt
def test_prompt_with_arguments(arg1: str, arg2: str) -> str:
    """Takes two arguments."""
    return f"Compare {arg1} with {arg2}."


@prompt
def test_prompt_with_embedded_resource(resourceUri: str):
    """Has a file."""
    return [File("embedded.txt", f"The text at {resourceUri}.", "text/plain"), "Read the file."]


@prompt
def test_prompt_with_image():
    """Has a picture."""
    return [Image(PIXEL), "Describe the picture."]
