"""Parallel workers each collect the tests, and stop the run if their lists differ."""

import os
import subprocess
import sys

import pytest

from tests.support import REPO


def collected(seed):
    command = [sys.executable, "-m", "pytest", "--collect-only", "--quiet", "-p", "no:cacheprovider"]
    environment = os.environ | {"PYTHONHASHSEED": seed}
    output = subprocess.run(command, cwd=REPO, env=environment, capture_output=True, text=True, check=True).stdout
    return [line for line in output.splitlines() if "::" in line]


@pytest.mark.slow
def test_no_id_depends_on_time_order_or_chance():
    # A collection takes seconds, so the second one also starts at another time.
    first = collected("1")
    assert first
    assert collected("2") == first
