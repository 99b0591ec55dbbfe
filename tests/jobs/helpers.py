"""Job files, and runners as processes."""

import json
import os
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from click.testing import CliRunner
from sqlalchemy import text
from webshop.routes import Reply

from elog import jobs
from elog.errors import UsageError
from elog.frontends.cli.commands.job import job_command as job_commands
from elog.io.database import reading
from tests.support import COMMAND

ITEM = """@model { name: text  price: price }
name(S, X) :- root(S), subelem(S, "//h1", X).
price(S, X) :- root(S), subelem(S, css(".price"), X).
"""


def write_job(url, more="", *, top="", source="", numbers=3, wrapper="item.elog"):
    """One source over the numbers from 1, as `{n}`."""
    Path("item.elog").write_text(ITEM)
    Path("job.toml").write_text(
        f'name = "prices"\n{top}\n[[source]]\nname = "shop"\nwrapper = "{wrapper}"\nurl = "{url}"\n{source}\n'
        f"[inputs.product]\nn = {{ from = 1, to = {numbers} }}\n{more}"
    )
    return "job.toml"


def exported(job="job.toml"):
    with jobs.open_ledger(job) as ledger:
        return [result.record for result in ledger.results(ledger.run().id)]


def tuples(job="job.toml"):
    with jobs.open_ledger(job) as ledger:
        return ledger.tuples(ledger.run().id, limit=1000)


def sql(query, job="job.toml"):
    with jobs.open_ledger(job) as ledger, reading(ledger.engine) as connection:
        return [tuple(row) for row in connection.execute(text(query))]


def last_run(job="job.toml"):
    with suppress(UsageError), jobs.open_ledger(job) as ledger:
        return ledger.run()


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


@contextmanager
def process(command, **options):
    """Ends it and its children afterwards, by their ids."""
    with subprocess.Popen(command, **{"stderr": subprocess.PIPE, "text": True} | options) as child:
        try:
            yield child
        finally:
            with suppress(psutil.Error):
                for member in [psutil.Process(child.pid), *family(child)] if child.poll() is None else ():
                    with suppress(psutil.Error):
                        member.kill()


def runner(*args):
    return process([*COMMAND, "job", *(args or ("run", "job.toml"))], env=os.environ)


def job_command(*args):
    """The output of an `elog job` that only reads, without a process of its own."""
    done = CliRunner().invoke(job_commands, list(map(str, args)), catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    return done.stdout_bytes


def family(child):
    return psutil.Process(child.pid).children(recursive=True)


def has_ended(member):
    with suppress(psutil.NoSuchProcess):
        return not member.is_running() or member.status() == psutil.STATUS_ZOMBIE
    return True


class Turnstile:
    """Makes the shop hold back its answers from a product on, so that a test can act in the middle of a run."""

    def __init__(self, shop, first):
        self.held, self._open, answer = [], threading.Event(), shop.answer

        def holding(request):
            if request.path.startswith("/product/") and int(request.path.split("/")[2]) >= first:
                self.held.append(request.path)
                self._open.wait(120)
            return answer(request)

        shop.answer = holding

    def open(self):
        self._open.set()


def webhook(shop, monkeypatch, path="/hook"):
    """The bodies that it is sent. Its URL is in HOOK_URL."""
    bodies = []
    shop.extra[path] = lambda request: bodies.append(json.loads(request.body)) or Reply()
    monkeypatch.setenv("HOOK_URL", shop.url + path)
    return bodies
