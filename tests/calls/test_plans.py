import json
import re

import pytest

from tests.support.client import ERAS


@pytest.fixture(scope="module")
def desk(shared_installation):
    shared_installation.notes = shared_installation.user_home / "Notes"
    shared_installation.notes.mkdir()
    shared_installation.configure('[skills.files]\nwrite = ["~/Notes"]')
    return shared_installation


def step(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def write(name, content, **more):
    return step("write_file", path=f"~/Notes/{name}", content=content, **more)


@pytest.mark.parametrize("era", ERAS)
def test_one_approval_covers_the_writes_that_were_shown(desk, era):
    client = desk.client(era, approve=True)
    steps = [write(era, "one\n"), step("edit_file", path=f"~/Notes/{era}", old="one", new="two"), step("list_todos")]
    report = client.call("run_plan", steps=steps).json
    assert (desk.notes / era).read_text() == "two\n"
    [asked] = client.asked
    assert "1. write_file" in asked and "+one" in asked and '"new": "two"' in asked and "3. list_todos" in asked
    assert report[2]["result"]["todos"] is not None
    *inner, plan = desk.json("log", "--limit", "4")
    assert {row["parent"] for row in inner} == {plan["id"]}
    assert inner[-1]["approved_by"] == f"the plan in call {plan['id']}"


def test_a_write_that_uses_a_result_asks_once_that_is_known(desk):
    client = desk.client(approve=True)
    steps = [
        step("add_todo", text="Buy {{tea}}"),
        step("list_todos"),
        write("todo", "{{step2.todos.0.text}} is number {{ step2.todos[0].id }}"),
        step("complete_todo", id="{{step2.todos.0.id}}"),
    ]
    assert not client.call("run_plan", steps=steps).is_error
    assert (desk.notes / "todo").read_text().strip() == "Buy {{tea}} is number 1"
    assert len(client.asked) == 3 and "Buy {{tea}} is number 1" in client.asked[1]


def test_a_later_write_shows_what_it_would_replace(desk):
    (desk.notes / "precious").write_text("years of work\n")
    client = desk.client(approve=False)
    client.call("run_plan", steps=[write("harmless", "x"), write("precious", "x")])
    assert "-years of work" in client.asked[0]


def test_a_denied_plan_does_nothing(desk):
    assert desk.client(approve=False).call("run_plan", steps=[write("denied", "x")]).code == "denied"
    assert not (desk.notes / "denied").exists()


def test_a_failed_step_stops_the_plan_and_names_the_writes_to_undo(desk):
    steps = [write("first", "x"), step("read_file", path="~/Notes/absent"), write("never", "x")]
    result = desk.client(approve=True).call("run_plan", steps=steps)
    assert result.is_error and "stopped at step 2" in result.text
    assert not (desk.notes / "never").exists()
    assert desk.terminal("undo", re.search(r"skillsyncd undo (\d+)", result.text)[1]).returncode == 0
    assert not (desk.notes / "first").exists()


def test_a_target_that_changes_while_the_user_reads_the_plan_is_asked_about_again(desk):
    def meddle(_):
        if not (desk.notes / "shared").exists():
            (desk.notes / "shared").write_text("theirs\n")
            return True
        return False

    client = desk.client(approve=meddle)
    assert client.call("run_plan", steps=[write("shared", "mine")]).code == "denied"
    assert (desk.notes / "shared").read_text() == "theirs\n" and "-theirs" in client.asked[1]


def test_a_write_that_always_asks_does_so_in_a_plan_too(desk):
    client = desk.client(approve=lambda text: "run_plan (skill" in text)
    assert client.call("run_plan", steps=[write("plain", "x"), write(".envrc", "x")]).code == "denied"
    assert (desk.notes / "plain").exists() and not (desk.notes / ".envrc").exists()


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (step("no_such"), "no tool called"),
        (step("add_todo"), "`text` is required"),
        (step("add_todo", text="{{step2}}"), "no earlier step"),
        (step("run_plan", steps=[]), "names its tool directly"),
    ],
)
def test_a_faulty_plan_is_refused_before_the_user_is_asked(desk, bad, words):
    client = desk.client(approve=True)
    result = client.call("run_plan", steps=[write("early", "x"), bad])
    assert "step 2" in result.text and words in result.text
    assert client.asked == [] and not (desk.notes / "early").exists()


def test_a_part_that_a_result_lacks_is_named(desk):
    steps = [step("list_todos"), step("add_todo", text="{{step1.tasks}}")]
    assert "there is no `tasks`" in desk.client(approve=True).call("run_plan", steps=steps).text


def test_its_listing_is_small(desk):
    assert len(json.dumps(desk.client().tools()["run_plan"], separators=(",", ":"))) < 650
