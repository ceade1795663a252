"""How a test takes an example from the manual, and runs it."""

import re
import shlex
from dataclasses import dataclass

import pytest

from tests.docs.pages import blocks


@dataclass(frozen=True)
class Example:
    """The one block of a page that holds these words. It is looked up late, so that a reworded page fails one test."""

    page: str
    words: str

    @property
    def matches(self):
        return [each for each in blocks(pages=[self.page]) if self.words in each.text]

    @property
    def text(self):
        assert len(self.matches) == 1, f"{len(self.matches)} blocks of {self.page} hold {self.words!r}"
        return self.matches[0].text

    def replacing(self, stand_ins):
        """Its text, with the test's own servers and sizes in place of those that it names."""
        text = self.text
        for named, stand_in in stand_ins.items():
            assert named in text, f"{named!r} is no longer in that block of {self.page}"
            text = text.replace(named, str(stand_in))
        return text


def runs(page, **words):
    """Gives the test an `Example` under each of these names, and counts them as run."""

    def decorate(test):
        examples = [Example(page, each) for each in words.values()]
        test.examples = [*getattr(test, "examples", ()), *examples]
        return pytest.mark.parametrize(list(words), [examples], ids=[page])(test)

    return decorate


def command_lines(text):
    return text.replace("\\\n", " ").splitlines()


def typed(installation, arguments, answer="y"):
    done = installation.terminal(*arguments, answer=answer)
    assert done.returncode == 0, f"skillsyncd {shlex.join(arguments)}\n{done.stdout}"
    return done.stdout


def follow(installation, text, answer="y", special=()):
    """Types each `skillsyncd` command at a terminal, and returns what each showed. CALL_ID is the latest call.

    `special` maps how a command starts to a function that gets its arguments and runs it instead.
    """
    shown = []
    for line in command_lines(text):
        if "CALL_ID" in line:
            line = line.replace("CALL_ID", str(installation.json("log")[0]["id"]))
        program, *words = shlex.split(line, comments=True)
        assert program == "skillsyncd", line
        arguments = [re.sub("^~(?=/)", str(installation.user_home), each) for each in words]
        run = next((special[start] for start in special if line.startswith(f"skillsyncd {start}")), None)
        shown.append(run(arguments) if run else typed(installation, arguments, answer))
    return shown
