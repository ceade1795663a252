"""A block that no test runs fails here."""

from importlib import import_module

from tests.docs.pages import ROOT, blocks

# test_python.py and test_transcripts.py take every block in these languages.
RUN_BY_LANGUAGE = ("python", "console")


def examples_of_tests():
    for path in ROOT.glob("tests/**/test_*.py"):
        if "@runs(" in path.read_text(encoding="utf-8"):
            module = import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
            for name, test in vars(module).items():
                if name.startswith("test_"):
                    yield from getattr(test, "examples", ())


def is_drawing(block):
    return block.language == "text" and "─" in block.text


def test_every_example_has_a_test_that_runs_it():
    run = {block for each in examples_of_tests() for block in each.matches}
    left = [each for each in blocks() if each not in run and each.language not in RUN_BY_LANGUAGE]
    left = [str(each) for each in left if not is_drawing(each)]
    assert not left, "give each a test with @runs: see CONTRIBUTING.md"


def test_every_test_names_one_block():
    """Also those that need real parts, which a plain run leaves out."""
    assert not [each for each in examples_of_tests() if len(each.matches) != 1]
