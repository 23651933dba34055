"""Each GoogleTest case as a test of pytest's, so that one runner selects and spreads them all."""

import os
import re
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("MATSLICE_BUILD", Path(__file__).parents[1] / "build"))
PROGRAM = BUILD.resolve() / "test/matslice-test"


def cases():
    listing = subprocess.check_output([PROGRAM, "--gtest_list_tests"], text=True)
    for suite, names in re.findall(r"(?m)^(\S+\.)(?: .*)?\n((?:  .*\n)+)", listing):
        yield from (suite + line.split()[0] for line in names.splitlines())


@pytest.mark.parametrize("case", list(cases()))
def test_case(case):
    done = subprocess.run([PROGRAM, f"--gtest_filter={case}"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    if skipped := re.search(r"Skipped\n(.*)", done.stdout):
        pytest.skip(skipped[1])
    assert "[  PASSED  ] 1 test." in done.stdout
