import runpy

import pytest

from tests.support import REPO


@pytest.fixture(scope="session")
def catalogues():
    return runpy.run_path(str(REPO / "benchmarks/catalogues.py"))["catalogues"]


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write
