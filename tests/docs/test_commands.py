"""The `sh` examples that need nothing beyond this machine are run, on the files that they speak of."""

import json
import re
import shlex

import pytest

from tests.docs.pages import blocks, text_of

NEVER_END = ("skillsyncd log --follow", "skillsyncd mcp")


@pytest.fixture(scope="module")
def home(shared_installation):
    for name, text in {
        "Notes/house.md": "The boiler service is in March.\n",
        "Downloads/bank.csv": "Date,Amount\n2027-01-30,1.10\n2027-01-31,2.20\n",
    }.items():
        (shared_installation.user_home / name).parent.mkdir()
        (shared_installation.user_home / name).write_text(text)
    [grant] = blocks("toml", ["docs/skills/files.md"])
    shared_installation.configure(grant.text)
    return shared_installation


def outputs(installation, page):
    shown = []
    for block in blocks("sh", [page]):
        for line in block.text.replace("\\\n", " ").splitlines():
            if line.startswith(NEVER_END):
                continue
            if "CALL_ID" in line:
                line = line.replace("CALL_ID", str(installation.json("log")[0]["id"]))
            done = installation.terminal(*shlex.split(line, comments=True)[1:])
            assert done.returncode == 0, f"{block}: {line}\n{done.stdout}"
            shown.append(done.stdout)
    return shown


def test_a_note_is_found_edited_and_put_back(home):
    found, edited, _ = outputs(home, "docs/skills/files.md")
    assert "house.md" in found and "+The boiler service is in April." in edited
    assert "in March" in (home.user_home / "Notes/house.md").read_text()


def test_a_bank_export_is_totalled_by_month(home):
    _, totals = outputs(home, "docs/skills/sqlite.md")
    assert json.loads(totals[totals.index("{") :])["rows"] == [["2027-01", 3.3]]


def test_the_log_is_filtered_exported_replayed_and_summed_up(home, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    home.cli("call", "calculate", "expression=6*7")
    assert "cli" in outputs(home, "docs/audit-log.md")[-1]
    assert "6*7" in (tmp_path / "calls.csv").read_text(encoding="utf-8-sig")


def test_toolkits_and_ratings_are_set_and_taken_back(home):
    assert "search_notes, fetch_page" in outputs(home, "docs/toolkits.md")[2]
    assert home.json("toolkit") == home.json("rate") == []


def test_a_new_skill_passes_its_review(home):
    assert "no findings" in outputs(home, "docs/testing-skills.md")[-1]


def test_the_calculator_gives_the_answers_in_its_table(home):
    table = dict(re.findall(r"^\| `(.+)` \| `(.+)` \|$", text_of("docs/skills/daily.md"), re.MULTILINE))
    client = home.client()
    assert table and {each: client.call("calculate", expression=each).text for each in table} == table
