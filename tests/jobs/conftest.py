import json
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
import trustme
from webshop import Shop, catalogue

from tests.jobs.helpers import process, until


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def shop():
    with Shop(catalogue(200)) as shop:
        yield shop


@dataclass
class Remote:
    address: str
    folder: Path

    def __str__(self):
        """The tables that send a job there."""
        keys = f"ca = '{self.folder}/ca.pem'\ncert = '{self.folder}/member.pem'\n"
        return f'\n[cluster]\naddress = "{self.address}"\n[cluster.tls]\n{keys}'

    def client(self):
        from distributed import Client, Security

        files = {"tls_ca_file": str(self.folder / "ca.pem"), "tls_client_cert": str(self.folder / "member.pem")}
        return Client(self.address, security=Security(require_encryption=True, **files), set_as_default=False)


@pytest.fixture(scope="package")
def remote(tmp_path_factory):
    """A scheduler and two workers, as Dask's own programs, each in a folder of its own, with TLS between them."""
    folder, authority = tmp_path_factory.mktemp("cluster"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "member.pem")
    shared = ["--tls-ca-file", folder / "ca.pem", "--tls-cert", folder / "member.pem", "--protocol", "tls"]
    shared += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    shared += ["--scheduler-file", contact := folder / "scheduler.json"]
    with ExitStack() as stack:

        def start(name, *flags):
            (folder / name).mkdir()
            command = [sys.executable, "-m", "dask", *flags, *shared]
            stack.enter_context(process(command, cwd=folder / name, stderr=subprocess.DEVNULL))

        start("scheduler", "scheduler", "--port", "0")
        start("one", "worker", "--name", "one", "--nthreads", "3", "--no-nanny")
        start("two", "worker", "--name", "two", "--nthreads", "3", "--no-nanny", "--resources", "vienna=1")
        until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        cluster = Remote(json.loads(contact.read_text())["address"], folder)
        with cluster.client() as client:
            client.wait_for_workers(2, timeout=120)
        yield cluster
