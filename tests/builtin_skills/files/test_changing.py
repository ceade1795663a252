import errno
import itertools
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builtin_skills.files import skill
from builtin_skills.files.diffs import diff
from builtin_skills.files.skill import delete_file, edit_file, move_file, undo_change, write_file
from skillsyncd import UNDO_LIMIT_BYTES, TargetChanged, ToolError

BOM = b"\xef\xbb\xbf"


def snapshot(folder):
    def content(path):
        return os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()

    return {path: (path.lstat().st_mode, content(path)) for path in folder.rglob("*")}


@pytest.fixture(params=["one disk", "two disks", "no hard links"])
def disks(request, monkeypatch):
    """The answers that the system gives between disks, and on FAT."""

    def refusing(real, code, within_a_folder):
        def call(source, destination, **options):
            if within_a_folder or os.path.dirname(source) not in (os.path.dirname(destination), "/proc/self/fd"):
                raise OSError(code, os.strerror(code))
            return real(source, destination, **options)

        return call

    if request.param == "two disks":
        monkeypatch.setattr(os, "link", refusing(os.link, errno.EXDEV, False))
        monkeypatch.setattr(os, "rename", refusing(os.rename, errno.EXDEV, False))
    elif request.param == "no hard links":
        monkeypatch.setattr(os, "link", refusing(os.link, errno.EPERM, True))
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY, raising=False)  # which refuses to be opened for writing


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"A", "A", r"$$ $& \1", rb"$$ $& \1"),
        (b"A", "A", "\\1\n\\g<0>", b"\\1\n\\g<0>"),
        (b"a\r\nb\nc\r\n", "a", "z", b"z\r\nb\nc\r\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "x\ny\nz", b"x\r\ny\nz\r\n"),
        (b"a\r\nb\r\n", "a", "a\nnew", b"a\r\nnew\r\nb\r\n"),
        (b"a\r\nb\r\n\r\nc", "\n\n", "\n", b"a\r\nb\r\nc"),
        (b"a\rb\r", "a\nb", "b\na", b"b\ra\r"),
        (BOM + b"a", "a", "z", BOM + b"z"),
        (b"a", "a", "é", "é".encode()),
        (b"caf\xe9 a1", "a1", "b2", b"caf\xe9 b2"),
        ("cafe\u0301 ok".encode(), "caf\u00e9", "bar", b"bar ok"),
    ],
)
def test_an_edit_changes_only_what_it_names(put, before, old, new, after):
    path = put("a.txt", before)
    edit_file("a.txt", old, new)
    assert path.read_bytes() == after


@pytest.mark.parametrize(
    ("before", "old", "new", "message"),
    [
        (b"x\ny\nx", "x", "z", r"more than once \(line 1, 3\)"),
        (b"aaa", "aa", "z", "more than once"),
        (b"x", "y", "z", "not in the file"),
        (b"x\nbuy\xc2\xa0milk", "buy milk", "z", r"line 2 has 'buy\\xa0milk'"),
        (b"x", "", "z", "old is empty"),
        (b"caf\xe9 x", "x", "é", "give its encoding"),
        ("x".encode("utf-16"), "x", "yz", "give its encoding"),
    ],
)
def test_an_edit_that_could_go_wrong_is_refused(put, before, old, new, message):
    path = put("a.txt", before)
    with pytest.raises(ToolError, match=message):
        edit_file("a.txt", old, new)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("bom", "stored_as", "named"),
    [
        ("\ufeff", "utf-16-le", "utf-16"),
        ("\ufeff", "utf-16-be", "UTF16"),
        ("", "utf-16-le", "utf-16-le"),
        ("", "cp1252", "windows-1252"),
        ("\ufeff", "utf-8", "utf-8-sig"),
    ],
)
def test_a_file_is_changed_in_the_encoding_that_it_is_read_with(put, bom, stored_as, named):
    path = put("a.txt", f"{bom}café\r\ntea\r\n".encode(stored_as))
    assert skill.read_file("a.txt", encoding=named) == "café\ntea\n"
    assert skill.preview_edit("a.txt", "café", "crème", encoding=named).text.endswith("-café\n+crème\n tea")
    edit_file("a.txt", "café", "crème", encoding=named)
    write_file("a.txt", "thé\n", append=True, encoding=named)
    assert path.read_bytes() == f"{bom}crème\r\ntea\r\nthé\r\n".encode(stored_as)
    write_file("a.txt", "é\n", encoding=named)
    assert path.read_bytes() == f"{bom}é\r\n".encode(stored_as)


@pytest.mark.parametrize(
    ("new", "encoding", "message"),
    [("漢", "cp1252", "cp1252 has no '漢'"), ("b", "utf-16", "is not utf-16 text"), ("b", "hex", "not an encoding")],
)
def test_an_encoding_that_does_not_fit_changes_nothing(put, new, encoding, message):
    path = put("a.txt", "tea\n")
    with pytest.raises(ToolError, match=message):
        write_file("a.txt", new, append=True, encoding=encoding)
    assert path.read_bytes() == b"tea\n"


@pytest.mark.parametrize("before", [None, b"old\n", BOM + b"old\n", b"\0"])
@pytest.mark.parametrize("content", ["é\n", "\ufeffé\n"])
def test_a_whole_file_written_as_utf_8_sig_has_one_bom(put, before, content):
    path = put("a.csv", before or b"")
    if before is None:
        path.unlink()
    write_file("a.csv", content, encoding="UTF_8_sig")
    assert path.read_bytes() == BOM + "é\n".encode()


def test_changing_part_of_a_file_as_utf_8_sig_adds_no_bom(put):
    path = put("a.csv", "a\n")
    edit_file("a.csv", "a", "b", encoding="utf-8-sig")
    write_file("a.csv", "c\n", append=True, encoding="utf-8-sig")
    assert path.read_bytes() == b"b\nc\n"


def test_replace_all_counts_the_places(put):
    path = put("a.txt", "x y\n" * 5000)
    assert skill.preview_edit("a.txt", "x", "z", replace_all=True).text.endswith("5,000 places @@\n-x\n+z")
    assert "5,000 places" in edit_file("a.txt", "x", "z", replace_all=True)
    assert path.read_text() == "z y\n" * 5000


def test_writing_and_appending_keep_the_bom_and_line_endings(put):
    path = put("a.txt", BOM + b"a\r\n")
    write_file("a.txt", "b\nc")
    write_file("a.txt", "d\n", append=True)
    assert path.read_bytes() == BOM + b"b\r\nc\r\nd\r\n"


def test_a_binary_file_lends_no_style_to_what_replaces_it(put):
    path = put("a.dat", b"\0\r\xff\r")
    assert "replaces all that is there" in skill.preview_write("a.dat", "a\n").text
    write_file("a.dat", "a\n")
    assert path.read_bytes() == b"a\n"


@pytest.mark.parametrize("mode", [0o755, 0o600])
def test_the_mode_survives(put, mode):
    path = put("a.sh", "a")
    path.chmod(mode)
    edit_file("a.sh", "a", "b")
    write_file("a.sh", "c")
    assert path.stat().st_mode & 0o777 == mode


def test_a_link_stays_and_its_target_changes(put, folder):
    real = put("real.json", "before")
    (folder / "link.json").symlink_to(real)
    write_file("link.json", "after")
    assert real.read_text() == "after" and (folder / "link.json").is_symlink()


def test_other_hard_links_keep_the_old_content_and_the_user_is_told(put, folder):
    os.link(backup := put("backup.txt", "before"), folder / "a.txt")
    assert "stays under its 1 other hard link." in skill.preview_write("a.txt", "after").text
    assert "stays under its 1 other hard link." in write_file("a.txt", "after")
    assert (backup.read_text(), (folder / "a.txt").read_text()) == ("before", "after")


def test_a_read_only_file_or_a_document_is_not_written_over(put):
    put("a.txt", "a").chmod(0o444)
    with pytest.raises(ToolError, match="read-only"):
        write_file("a.txt", "b")
    with pytest.raises(ToolError, match="not plain text"):
        write_file("a.docx", "b")


KILLED_AT_A_STEP = """
import errno, itertools, os, pathlib, sys
from skillsyncd.authoring.host import Host, hosted_by
from builtin_skills.files import skill

private, last_step, disks, tool, *arguments = sys.argv[1:]
steps = itertools.count(1)

def step(name, real):
    def call(*given, **options):
        if next(steps) == int(last_step):
            os._exit(9)
        if disks == "two" and name in ("link", "rename") and "/undo/" in str(given[1]) and private not in str(given[0]):
            if not str(given[0]).startswith("/proc/"):
                raise OSError(errno.EXDEV, "another disk")
        return real(*given, **options)
    return call

for name in "fsync", "link", "rename", "replace", "unlink", "rmdir":
    setattr(os, name, step(name, getattr(os, name)))
with hosted_by(Host(folder=pathlib.Path(private))):
    getattr(skill, tool)(*arguments)
"""


@pytest.mark.parametrize(
    ("disks", "tool", "arguments"),
    [
        ("one", "write_file", ["box/a.txt", "new"]),
        ("one", "write_file", ["box/linked.txt", "new"]),
        ("one", "write_file", ["box/new.txt", "new"]),
        ("two", "delete_file", ["box"]),
    ],
)
def test_a_kill_at_any_step_leaves_the_old_or_the_new_and_no_draft_past_the_next_write(
    put, host, folder, disks, tool, arguments
):
    seen = []
    for step in itertools.count(1):
        shutil.rmtree(folder / "box", ignore_errors=True)
        put("box/a.txt", "old")
        os.link(put("box/b.txt", "old"), folder / "box/linked.txt")
        before = snapshot(folder)
        words = [host.data_dir().parent, str(step), disks, tool, folder / arguments[0], *arguments[1:]]
        status = subprocess.run([sys.executable, "-B", "-c", KILLED_AT_A_STEP, *words]).returncode
        write_file("next.txt", "")
        (folder / "next.txt").unlink()
        seen.append(snapshot(folder))
        if status != 9:
            break
    assert status == 0 and seen[0] == before != seen[-1]
    assert all(state in (before, seen[-1]) for state in seen)
    assert list((host.data_dir() / "drafts").iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files without a name")
@pytest.mark.parametrize("name", ["a.txt", "linked.txt", "new.txt"])
def test_a_kill_while_the_content_is_written_leaves_no_trace(put, folder, name):
    put("a.txt", "old")
    os.link(put("b.txt", "old"), folder / "linked.txt")
    before = snapshot(folder)
    dying = (
        "import resource, signal, sys; from builtin_skills.files.skill import write_file;"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL); resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)); write_file(sys.argv[1], 'x' * 200_000)"
    )
    process = subprocess.run([sys.executable, "-B", "-c", dying, folder / name], env={"TMPDIR": str(folder.parent)})
    assert process.returncode == -signal.SIGXFSZ
    assert snapshot(folder) == before


def test_a_full_disk_changes_nothing(host, folder, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ToolError, match="No space left"):
        write_file("new/a.txt", "x")
    assert snapshot(folder) == {}


CHANGES = {
    "create": (write_file, "new/deep/b.txt", "new"),
    "replace": (write_file, "box/a.sh", "new"),
    "edit": (edit_file, "box/a.sh", "old", "new"),
    "move a file": (move_file, "box/a.sh", "new/deep/"),
    "move a folder": (move_file, "box", "new/crate"),
    "move a link": (move_file, "box/link", "other"),
    "delete a file": (delete_file, "box/a.sh"),
    "delete a folder": (delete_file, "box"),
    "delete a link": (delete_file, "box/link"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_every_change_can_be_undone(put, host, folder, disks, change):
    put("box/a.sh", b"old\xff\r\n").chmod(0o750)
    (folder / "box/empty").mkdir(0o710)
    (folder / "box/link").symlink_to("a.sh")
    before = snapshot(folder)
    call, *arguments = CHANGES[change]
    call(*arguments)
    assert snapshot(folder) != before
    assert "link" not in change or (folder / "box/a.sh").exists()
    undo_change(host.undo_state)
    assert snapshot(folder) == before


@pytest.mark.parametrize("change", ["create", "replace", "edit", "move a file", "delete a file"])
def test_an_undo_never_loses_later_work(put, host, folder, change):
    put("box/a.sh", "old")
    call, *arguments = CHANGES[change]
    call(*arguments)
    put(arguments[0], "later")
    before = snapshot(folder)
    with pytest.raises(ToolError, match=r"has changed since|Something else is at"):
        undo_change(host.undo_state)
    assert snapshot(folder) == before


def test_a_move_never_overwrites(put, folder):
    put("a.txt", "a")
    put("box/a.txt", "b")
    (folder / "dangling").symlink_to("nowhere")
    before = snapshot(folder)
    for destination in "box/a.txt", "box", "dangling", "a.txt":
        with pytest.raises(ToolError, match="already exists"):
            move_file("a.txt", destination)
    with pytest.raises(ToolError, match="into itself"):
        move_file("box", "box/inner")
    assert snapshot(folder) == before


def test_a_file_that_appears_at_the_last_moment_is_not_overwritten(put, host, folder, disks):
    put("a.txt", "a")
    host.approved_preview = lambda: put("box/b.txt", "just saved") and None
    with pytest.raises(ToolError, match="File exists"):
        move_file("a.txt", "box/b.txt")
    assert sorted(path.read_text() for path in folder.rglob("*.*")) == ["a", "just saved"]


@pytest.mark.parametrize(
    ("name", "arguments"), [("write", ["box/a.txt", "x"]), ("delete", ["box"]), ("move", ["box", "crate"])]
)
def test_a_target_that_changed_since_the_preview_is_left_alone(put, host, name, arguments):
    put("box/a.txt", "old")
    approved = getattr(skill, f"preview_{name}")(*arguments)
    assert approved == getattr(skill, f"preview_{name}")(*arguments)
    host.approved_preview = lambda: approved
    path = put("box/a.txt", "newer")
    with pytest.raises(TargetChanged):
        getattr(skill, f"{name}_file")(*arguments)
    assert path.read_text() == "newer"


def test_a_preview_is_a_diff_whose_scope_is_the_folder(put, folder):
    path = put("a.txt", "".join(f"{number}\n" for number in range(1, 21)))
    preview = skill.preview_edit("a.txt", "10", "ten")
    assert preview.text == f"--- {path}\n+++ {path}\n@@ -7,7 +7,7 @@\n 7\n 8\n 9\n-10\n+ten\n 11\n 12\n 13"
    assert (preview.format, preview.scope, preview.always_ask) == ("diff", str(folder), False)


def test_a_preview_shows_the_changed_part_of_a_very_long_line(put):
    put("a.json", "x" * 50_000 + "old" + "y" * 50_000)
    text = skill.preview_edit("a.json", "old", "new").text
    assert "xoldy" in text and "xnewy" in text and len(text) < 5000


texts = st.lists(st.sampled_from(["a\n", "b\n", "ab\n", "\n"]), max_size=25)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(texts, texts, texts, texts)
def test_a_diff_turns_the_old_text_into_the_new(head, old, new, tail):
    before, after = head + old + tail, head + new + tail
    result, position = [], 0
    for line in diff("".join(before), "".join(after)).split("\n") if old != new else []:
        if hunk := re.match(r"@@ -(\d+),(\d+)", line):
            start = int(hunk[1]) - (hunk[2] != "0")
            result, position = result + before[position:start], start
            continue
        if line[0] != "+":
            assert before[position] == line[1:] + "\n"
            position += 1
        if line[0] != "-":
            result.append(line[1:] + "\n")
    assert result + before[position:] == after


@pytest.mark.parametrize("name", [".git/hooks/pre-commit", ".GIT/config", ".mcp.json", ".vscode/mcp.json", ".envrc"])
def test_files_that_make_programs_run_code_always_ask(put, name):
    put("plain.txt")
    assert skill.preview_write(f"app/{name}", "x").always_ask
    assert skill.preview_move("plain.txt", f"app/{name}").always_ask
    put(f"app/{name}", "x")
    assert skill.preview_edit(f"app/{name}", "x", "y").always_ask
    assert skill.preview_delete("app").always_ask
    assert not skill.preview_write("app/.gitignore", "x").always_ask


def test_a_link_or_a_renamed_folder_does_not_hide_such_a_file(put, folder):
    put("app/.git/hooks/keep").with_name("pre-push").symlink_to(put("check.sh"))
    (folder.parent / ".zshrc").symlink_to(put("dotfiles/zshrc"))
    put("staged/workflows/ci.yml")
    assert skill.preview_write("app/.git/hooks/pre-push", "x").always_ask
    assert skill.preview_write("dotfiles/zshrc", "x").always_ask
    assert skill.preview_move("staged", "app/.github").always_ask


def test_what_is_too_big_to_undo_says_so_and_always_asks(put):
    os.truncate(put("big.bin"), UNDO_LIMIT_BYTES + 1)
    for preview in skill.preview_delete("big.bin"), skill.preview_write("big.bin", "x"):
        assert preview.always_ask and not preview.undoable and "cannot be undone" in preview.text
    with pytest.raises(ToolError, match="over 32 MB"):
        edit_file("big.bin", "a", "b")
