import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsyncd.calls.arguments import coerced

SKILL = '''
import dataclasses, datetime, enum
from typing import Annotated, Any, Literal
from pydantic import BaseModel, Field
from skillsyncd import File, Image, tool

class Colour(enum.Enum):
    RED = "red"

class Point(BaseModel):
    n: int
    label: str = "none"

@dataclasses.dataclass
class Box:
    corner: Point

class Tree(BaseModel):
    children: list["Tree"]

@tool(read_only=True, aliases={"number": "count"})
def show(
    count: Annotated[int, Field(ge=0)] = 1, text: str | None = None, names: list[str] | None = None,
    point: Point | None = None, box: Box | None = None, colour: Colour = Colour.RED, flag: bool = False,
    day: datetime.date | None = None, size: Literal["s", "m"] = "s", pair: tuple[int, int] = (0, 0),
    title: float = 0, anything: Any = None,
) -> str:
    """Show what arrived.

    Args:
        count: How many.
    """
    return repr(dict(locals()))

@tool(read_only=True)
def recursive(tree: Tree): ...

@tool(read_only=True)
def a_name_that_is_far_too_long_for_any_client_to_take_it(): ...

@tool(read_only=True)
def opaque(lock: type(dataclasses.MISSING)): ...

@tool(read_only=True)
def model() -> Point:
    return Point(n=1)

@tool(read_only=True)
async def numbers(count: int) -> list[int]:
    return list(range(count))

@tool(read_only=True)
def unannotated():
    return {"day": datetime.date(2027, 1, 2)}

@tool(read_only=True)
def mistaken() -> int:
    return "many"

@tool(read_only=True)
def media(rows: int = 1) -> list:
    return ["a chart", Image(b"png"), File("a b.csv", "1,2" * rows, "text/csv")]
'''


@pytest.fixture(scope="module")
def client(shared_installation):
    shared_installation.skill("typed", SKILL)
    return shared_installation.client()


@pytest.mark.parametrize(
    ("sent", "arrives"),
    [
        ({"count": "3"}, "'count': 3,"),
        ({"count": 10**30}, f"'count': {10**30},"),
        ({"count": 3.0}, "'count': 3,"),
        ({"count": None}, "'count': 1,"),
        ({"number": 4}, "'count': 4,"),
        ({"title": "-1.5"}, "'title': -1.5,"),
        ({"flag": "True"}, "'flag': True"),
        ({"names": '["a"]'}, "'names': ['a']"),
        ({"point": '{"n":"1","label":null}'}, "Point(n=1, label='none')"),
        ({"box": {"corner": {"n": 2}}}, "Box(corner=Point(n=2"),
        ({"pair": ["1", 2]}, "'pair': (1, 2)"),
        ({"day": "2027-01-02"}, "datetime.date(2027, 1, 2)"),
        ({"colour": "red"}, "<Colour.RED"),
        ({"arguments": {"count": 5}}, "'count': 5,"),
        ({"arguments": '{"count": 6}'}, "'count': 6,"),
        ({"text": '{"a": 1}', "count": "1"}, "'text': '{\"a\": 1}'"),
        ({"text": "null", "count": "1"}, "'text': 'null'"),
        ({"text": "007", "anything": "007", "count": "1"}, "'anything': '007'"),
    ],
)
def test_what_models_commonly_send_is_taken_by_the_declared_type(client, sent, arrives):
    assert arrives in client.call("show", **sent).text


@pytest.mark.parametrize(
    ("sent", "named"),
    [
        ({"count": "three"}, "`count`"),
        ({"count": -1}, "`count`"),
        ({"count": True}, "`count`"),
        ({"cuont": 1}, "`cuont` is not a parameter (try count)"),
        ({"point": {}}, "`point.n` is required"),
        ({"box": {"corner": {"n": "x"}}}, "`box.corner.n`"),
        ({"names": '"[\\"a\\"]"'}, "`names`"),
        ({"day": "tomorrow"}, "`day`"),
        ({"size": "xl"}, "`size`"),
        ({"anything": json.loads("[" * 200 + "]" * 200)}, "nested more than 64"),
    ],
)
def test_bad_arguments_are_refused_by_name(client, sent, named):
    result = client.call("show", **sent)
    assert result.code == "invalid_arguments" and named in result.text


def test_published_schemas_keep_to_what_every_client_accepts(client):
    tool = client.tools()["show"]
    properties = tool["inputSchema"]["properties"]
    assert tool["description"] == "Show what arrived."
    assert properties["count"] == {"type": "integer", "minimum": 0, "default": 1, "description": "How many."}
    assert properties["point"]["properties"]["n"] == {"type": "integer"} == properties["pair"]["items"]
    assert properties["title"]["type"] == "number"
    assert not [word for word in ("$ref", "$defs", "anyOf", "null") if word in json.dumps(tool["inputSchema"])]


def test_only_the_tools_that_cannot_be_served_are_left_out(client, shared_installation):
    listed = shared_installation.listed("typed")
    assert listed["tools"] == ["show", "model", "numbers", "unannotated", "mistaken", "media"]
    reasons = listed["error"].splitlines()
    assert len(reasons) == 3 and all("typed.py" in each for each in reasons)
    assert (
        "Tree is recursive" in listed["error"] and "at most 40" in listed["error"] and "opaque (line" in listed["error"]
    )


def test_results_are_json_text_and_structured_where_the_annotation_gives_a_schema(client):
    assert client.call("model").structured == client.call("model").json == {"n": 1, "label": "none"}
    numbers = client.call("numbers", count=2)
    assert (numbers.json, numbers.structured) == ([0, 1], {"result": [0, 1]})
    assert client.tools()["numbers"]["outputSchema"]["type"] == "object"
    plain = client.call("unannotated")
    assert (plain.json, plain.structured) == ({"day": "2027-01-02"}, None)
    assert "return annotation" in client.call("mistaken").text
    text, image, file = client.call("media").content
    assert (text["text"], image["data"], file["resource"]["text"]) == ("a chart", "cG5n", "1,2")


def test_a_cut_result_says_so_and_the_rest_can_be_read(client, shared_installation):
    assert len(json.dumps(client.call("media", rows=20_000).content)) < 21_000
    result = client.call("numbers", count=20_000)
    assert len(result.text) <= 20_000 and "_notes" in result.structured
    whole = ""
    while len(result.content) == 2:
        whole += result.content[0]["text"]
        note = result.content[1]["text"]
        result = client.call("call_tool", **json.loads(note[note.index("{") : note.rindex("}") + 1]))
    assert json.loads(whole + result.text) == list(range(20_000))
    assert json.loads(shared_installation.cli("call", "numbers", "count=20000").stdout) == list(range(20_000))


typed_values = st.recursive(
    st.one_of(
        st.tuples(st.just({"type": "integer"}), st.integers()),
        st.tuples(st.just({"type": "boolean"}), st.booleans()),
        st.tuples(st.just({"anyOf": [{"type": "string"}, {"type": "null"}]}), st.text('0123[]{}nul" ')),
    ),
    lambda inner: st.one_of(
        inner.map(lambda pair: ({"type": "array", "items": pair[0]}, [pair[1]])),
        inner.map(lambda pair: ({"type": "object", "properties": {"a": pair[0]}}, {"a": pair[1]})),
    ),
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(typed_values)
def test_a_valid_value_is_unchanged_and_its_json_text_means_the_same(pair):
    schema, value = pair
    assert coerced(value, schema) == value
    assert coerced(json.dumps(value), schema) == (json.dumps(value) if isinstance(value, str) else value)
