"""Whatever the layout of a file, an edit changes one entry and keeps every comment."""

import json
import re

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsyncd.clients import json_text
from skillsyncd.clients.config_file import TOML
from skillsyncd.store import toml_text

seeded = settings(derandomize=True, max_examples=120, deadline=None, database=None)
ENTRY = {"command": 'C:\\Zoë "x"\\skillsyncd', "args": ["mcp"], "env": {"A": "// /* , } #"}}
names = st.sampled_from(["ours", "a", "b.c", "x y", "é"])
texts = st.sampled_from(["", "http://x/*", '",}', "\\", "*/ # ]", "[servers.ours]\n", "'''", '"""', "a = {"])
entries = st.fixed_dictionaries(
    {"command": texts},
    optional={"args": st.lists(texts, max_size=2), "env": st.dictionaries(names, texts, min_size=1, max_size=2)},
)
server_lists = st.dictionaries(names, entries, max_size=3)


def notes(text):
    return re.findall(r"note\d+", text)


@st.composite
def json_files(draw):
    document = draw(st.fixed_dictionaries({}, optional={"before": texts, "servers": server_lists, "after": entries}))
    newline, count = draw(st.sampled_from(["\n", "\r\n"])), iter(range(10_000))

    def gap(commented):
        kinds = ["", " ", "\n", "\n\t", *([' // NOTE "}, \n', "/* NOTE , // \n */"] if commented else [])]
        return draw(st.sampled_from(kinds)).replace("\n", newline).replace("NOTE", f"note{next(count)}")

    def spell(value, commented):
        if not isinstance(value, dict):
            return json.dumps(value, ensure_ascii=False)
        members = []
        for key, item in value.items():
            inner = commented and key != "ours"
            members.append(f'{gap(commented)}"{key}"{gap(inner)}:{gap(inner)}{spell(item, inner)}{gap(commented)}')
        trailing = "," if members and draw(st.booleans()) else ""
        return "{" + ",".join(members) + trailing + gap(commented) + "}"

    return document, draw(st.sampled_from(["", "\ufeff"])) + gap(True) + spell(document, True) + gap(True)


@st.composite
def toml_files(draw):
    servers, count = draw(server_lists), iter(range(10_000))

    def value(item):
        if isinstance(item, dict):
            return "{" + ", ".join(f'"{key}" = {value(inner)}' for key, inner in item.items()) + "}"
        return json.dumps(item, ensure_ascii=False)

    def note():
        return draw(st.sampled_from(["", "\n", f"# note{next(count)} [x] \"'\n"]))

    style = draw(st.sampled_from(["tables", "subtables", "inline", "dotted", "one line"]))
    text = note() + "prompt = '''\n[servers.ours]\n'''\nlist = [\n  [1], # = ]\n]\n"
    if style == "one line":
        text += f"servers = {value(servers)}\n"
    elif style == "inline":
        text += "[servers]\n" + "".join(f'{note()}"{name}" = {value(entry)}\n' for name, entry in servers.items())
    for index, (name, entry) in enumerate(servers.items()):
        if style == "dotted":
            text += "".join(f'{note()}servers."{name}".{key} = {value(item)}\n' for key, item in entry.items())
        elif style.endswith("tables"):
            apart = entry.get("env") if style == "subtables" else None
            text += f'{note()}[servers."{name}"]\n'
            text += "".join(f"{note()}{key} = {value(item)}\n" for key, item in entry.items() if item is not apart)
            text += draw(st.sampled_from(["", f"{note()}[other{index}]\nx = 1\n"]))
            if apart:
                text += f'[servers."{name}".env]\n' + "".join(f'"{k}" = {value(v)}\n' for k, v in apart.items())
    text += note() + draw(st.sampled_from(["", "[[last]]\nx = 1", "[last]"]))
    text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))
    return toml_text.parse(text), draw(st.sampled_from(["", "\ufeff"])) + text


files = st.one_of(st.tuples(st.just(json_text), json_files()), st.tuples(st.just(TOML), toml_files()))


def with_servers(document):
    return {"servers": {}, **document}


@seeded
@given(files)
def test_putting_an_entry_changes_nothing_else(case):
    editor, (document, text) = case
    edited = editor.put(text, ("servers", "ours"), ENTRY)
    assert editor.parse(edited) == {**document, "servers": {**document.get("servers", {}), "ours": ENTRY}}
    assert notes(edited) == notes(text)
    assert edited.startswith("\ufeff") == text.startswith("\ufeff")


@seeded
@given(files)
def test_removing_an_entry_changes_nothing_else(case):
    editor, (document, text) = case
    edited = editor.remove(text, ("servers", "ours"))
    others = {name: entry for name, entry in document.get("servers", {}).items() if name != "ours"}
    assert with_servers(editor.parse(edited)) == {**document, "servers": others}
    assert notes(edited) == notes(text)


@seeded
@given(files, st.sampled_from(list(ENTRY)))
def test_putting_a_field_changes_nothing_else(case, field):
    editor, (document, text) = case
    for name, entry in document.get("servers", {}).items():
        edited = editor.put(text, ("servers", name, field), ENTRY[field])
        servers = {**document["servers"], name: {**entry, field: ENTRY[field]}}
        assert editor.parse(edited) == {**document, "servers": servers}


@seeded
@given(server_lists, st.sampled_from([None, 2, 4, "\t"]), st.sampled_from(["\n", "\r\n"]))
def test_adding_and_removing_gives_back_the_same_bytes(servers, indent, newline):
    document = {"a": 1, "servers": servers}
    for editor, clean in (json_text, json.dumps(document, indent=indent)), (TOML, tomlkit.dumps(document)):
        text = clean.replace("\n", newline)
        assert editor.remove(editor.put(text, ("servers", "new"), ENTRY), ("servers", "new")) == text


def test_a_new_entry_follows_the_layout_of_its_file():
    text = '{\r\n\t"servers": {\r\n\t\t"a": 1 // mine\r\n\t}\r\n}'
    assert json_text.put(text, ("servers", "b"), {"c": 2}) == (
        '{\r\n\t"servers": {\r\n\t\t"a": 1, // mine\r\n\t\t"b": {\r\n\t\t\t"c": 2\r\n\t\t}\r\n\t}\r\n}'
    )


def test_removing_a_twin_does_not_uncover_the_other():
    assert json_text.parse(json_text.remove('{"s": {"a": 1, "b": 2, "a": 3}}', ("s", "a"))) == {"s": {"b": 2}}


@pytest.mark.parametrize("text", ["{,}", '{"a": [,]}', '{"a": 1,,}', "{} /* open", '{"a": NaN}', "{'a': 1}", "{}{}"])
def test_broken_json_is_not_mistaken_for_json_with_comments(text):
    with pytest.raises(ValueError):
        json_text.parse(text)
