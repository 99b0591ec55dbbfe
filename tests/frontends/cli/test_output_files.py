"""`elog run -o` replaces a file whole or not at all."""

import resource
import signal
import subprocess
import threading

import pytest
from webshop.routes import Reply

from tests.support import COMMAND, command

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "w.elog").write_text('@model { item+: text } item(S, X) :- root(S), subelem(S, "//li", X).')
    (tmp_path / "good.html").write_text("".join(f"<li>Lamp {number**7}" for number in range(3000)))
    (tmp_path / "changed.html").write_text("<p>Lamp")
    return tmp_path


def files(folder):
    return sorted(path.name for path in folder.iterdir() if "out" in path.name)


@pytest.mark.parametrize("page", ["typo.html", "changed.html"])
def test_a_run_with_nothing_to_show_leaves_the_earlier_file(folder, page):
    (folder / "out.csv").write_text("yesterday")
    done = command("run", "w.elog", page, "-o", "out.csv", cwd=folder)
    assert (done.returncode, (folder / "out.csv").read_text(), files(folder)) == (1, "yesterday", ["out.csv"])
    assert b"out.csv is left as it was" in done.stderr


@pytest.mark.parametrize("name", ["prices.db", "out.XLS", "out.csv.gz"])
def test_a_suffix_of_another_format_is_refused_unless_the_format_is_named(folder, name):
    (folder / name).write_text("yesterday")
    done = command("run", "w.elog", "good.html", "-o", name, cwd=folder)
    assert (done.returncode, (folder / name).read_text()) == (2, "yesterday")
    assert b"the formats are json, csv, xml, xlsx" in done.stderr
    assert command("run", "w.elog", "good.html", "-o", name, "--format", "csv", cwd=folder).returncode == 0


def test_a_failed_input_among_good_ones_is_in_the_file(folder):
    (folder / "out.csv").write_text("yesterday")
    assert command("run", "w.elog", "good.html", "typo.html", "-o", "out.csv", cwd=folder).returncode == 1
    assert (folder / "out.csv").read_text().splitlines()[-1] == ",typo.html,error,typo.html: no such file"


@pytest.mark.parametrize("name", ["out.csv", "out.json", "out.xml", "out.xlsx"])
def test_a_full_disk_is_named_and_leaves_the_earlier_file(folder, name):
    def fill():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    (folder / name).write_text("yesterday")
    args = [*COMMAND, "run", "w.elog", "good.html", "-o", name]
    done = subprocess.run(args, cwd=folder, capture_output=True, text=True, preexec_fn=fill)
    assert (done.returncode, done.stderr) == (2, f"elog: {name}: file too large\n")
    assert ((folder / name).read_text(), files(folder)) == ("yesterday", [name])


@pytest.mark.parametrize(("stop", "earlier"), [(signal.SIGINT, True), (signal.SIGINT, False), (signal.SIGTERM, True)])
def test_a_stopped_run_keeps_its_records_and_says_that_it_is_partial(folder, webshop, stop, earlier):
    released = threading.Event()
    webshop.extra["/stall"] = lambda _: released.wait(60) and Reply("")
    if earlier:
        (folder / "out.csv").write_text("yesterday")
    args = [*COMMAND, "run", "w.elog", "good.html", "typo.html", f"{webshop.url}/stall", "-o", "out.csv"]
    with subprocess.Popen(args, cwd=folder, stderr=subprocess.PIPE, text=True) as child:
        assert "typo.html" in child.stderr.readline()
        child.send_signal(stop)
        assert child.wait(60) == 130
    released.set()
    rows = (folder / ("out.partial.csv" if earlier else "out.csv")).read_text().splitlines()
    assert (len(rows), rows[-1]) == (3003, ",,error,stopped after 2 inputs; the rest is missing")
    assert not earlier or (folder / "out.csv").read_text() == "yesterday"
