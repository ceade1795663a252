import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.promises import PROMISES

pytestmark = pytest.mark.real_parts


def run(*options):
    command = [sys.executable, "-m", "tests.faults", *options]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_every_promise_holds_under_faults():
    status, report = run("--seed", "1", "--kills", "40", "--calls", "10000")
    assert status == 0 and report.count("\nkept: ") == len(PROMISES), report
    assert "daemon killed" in report and not re.search(r" 0 (approved|ran)", report), report


def test_every_check_notices_a_broken_promise():
    status, report = run("--crooked", "--seed", "1", "--kills", "24", "--calls", "1000")
    assert status == 1 and report.count("\nBROKEN") == len(PROMISES), report
