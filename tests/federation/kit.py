"""Search files, and the example with its three kinds of source."""

import runpy
import shutil
from pathlib import Path

from hypothesis import strategies as st

from tests.support import REPO


def write_sources(*sources, top="timeout = 60"):
    Path("sources.toml").write_text(top + "".join(f"\n[[source]]\n{source}\n" for source in sources))
    return "sources.toml"


def copy_example(folder, shop):
    shutil.copytree(REPO / "examples/search", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    runpy.run_path(str(folder / "stock.py"))
    file = folder / "sources.toml"
    file.write_text("timeout = 60\n" + file.read_text().replace("http://127.0.0.1:8000", shop.url))
    return file


def queries_of(leaves):
    return st.recursive(
        leaves,
        lambda inner: (
            st.builds("NOT {}".format, inner)
            | st.builds("({} {} {})".format, inner, st.sampled_from(["AND", "OR"]), inner)
        ),
        max_leaves=4,
    )
