import os

import pytest

from elog.errors import InputError
from elog.io.inputs.workspace import ConflictError, OutsideError, Workspace


@pytest.fixture
def workspace(tmp_path):
    (root := tmp_path / "inside").mkdir()
    (tmp_path / "outside.elog").write_text("kept")
    (root / "link.elog").symlink_to(tmp_path / "outside.elog")
    (root / "dangling.elog").symlink_to(tmp_path / "new.elog")
    (root / "up").symlink_to(tmp_path)
    return Workspace(root)


@pytest.mark.parametrize(
    "name", ["../outside.elog", "link.elog", "dangling.elog", "up/outside.elog", "up/a/b.elog", "{}/outside.elog"]
)
def test_no_name_leads_out(workspace, tmp_path, name):
    for action in (workspace.read, workspace.version, lambda name: workspace.write(name, "x", None)):
        with pytest.raises(OutsideError):
            action(name.format(tmp_path))
    assert sorted(os.listdir(tmp_path)) == ["inside", "outside.elog"]
    assert (tmp_path / "outside.elog").read_text() == "kept"


def test_it_lists_only_its_own_visible_files(workspace):
    for name in ("a/z.elog", "z.elog", ".git/x.elog", "notes.txt"):
        workspace.write(name, "x", None)
    assert list(workspace.files((".elog",))) == ["z.elog", "a/z.elog"]


def test_only_the_version_that_was_read_is_overwritten(workspace):
    first = workspace.write("w.elog", "one\n", None)
    (path := workspace.root / "w.elog").write_bytes(b"two\r\n")
    for version, why in ((first, "has changed on disk"), (None, "already exists")):
        with pytest.raises(ConflictError, match=why):
            workspace.write("w.elog", "three\n", version)
    read = workspace.read("w.elog")
    assert read.text == "two\n"
    workspace.write("w.elog", "three\n", read.version)
    assert path.read_bytes() == b"three\r\n"


@pytest.mark.parametrize("name", ["", "a\0b", "pipe", "absent"])
def test_what_is_no_file_is_refused(workspace, name):
    os.mkfifo(workspace.root / "pipe")
    with pytest.raises(InputError):
        workspace.read(name)
