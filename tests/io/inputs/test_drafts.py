"""A killed writer's draft is removed, and a living one's is not."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from elog.io.inputs.files import replacing, write_whole

DYING = """import os, pathlib, sys
from elog.io.inputs.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as stream:
    os._exit(9)
"""


def test_the_next_write_removes_what_a_killed_one_left(tmp_path):
    file = tmp_path / "out.csv"
    assert subprocess.run([sys.executable, "-c", DYING, file], check=False).returncode == 9
    assert len(list(tmp_path.glob(".out.csv.*.part"))) == 1
    write_whole(file, b"new")
    assert list(tmp_path.iterdir()) == [file]


def test_a_draft_in_use_is_left_alone(tmp_path):
    file = tmp_path / "out.csv"
    with replacing(file) as stream:
        stream.write(b"slow")
        write_whole(file, b"quick")
        assert file.read_bytes() == b"quick"
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (b"slow", [file])


def test_writers_of_one_file_never_mix(tmp_path):
    file = tmp_path / "out.csv"

    def write(number):
        write_whole(file, bytes([number]) * 1000)
        content = file.read_bytes()
        return len(content), len(set(content))

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write, range(200))) == {(1000, 1)}
    assert list(tmp_path.iterdir()) == [file]
