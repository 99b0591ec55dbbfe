"""`[cluster]`: where the workers of a job come from, and what each has."""

import importlib
import ipaddress
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from elog.io.settings import SettingsTable

BROWSER = "browser"
"""The worker resource that a tuple in a browser takes one of."""
_ADDRESS = re.compile(r"(?:(?P<scheme>tcp|tls)://)?(?P<host>[\w.-]+|\[[0-9a-fA-F:]+\]):[0-9]{1,5}")
_FOR_OWN_WORKERS = ("threads", "browsers", "memory", "resources", "class", "options")


@dataclass(frozen=True, slots=True)
class ClusterSettings:
    """A running cluster has an `address`, one that a Dask class supplies has a `supplier`, and a local one neither."""

    table: SettingsTable
    address: str | None
    supplier: str | None
    threads: int
    resources: Mapping[str, float]

    @property
    def is_local(self) -> bool:
        return self.address is None and self.supplier is None

    def tls_files(self) -> dict[str, str]:
        """`ca`, `cert` and, unless that file holds it, `key`. Empty without TLS."""
        tls = self.table.table("tls")
        files = {key: tls.path(key) for key in (("ca", "cert", *tls.values) if "tls" in self.table.values else ())}
        for key, file in files.items():
            if not file.is_file():
                tls.fail(key, "names a file that is not there")
        return {key: str(file) for key, file in files.items()}

    def supplier_class(self) -> Callable[..., Any] | None:
        if self.supplier is None:
            return None
        module, _, name = self.supplier.rpartition(".")
        try:
            found: Callable[..., Any] = getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError) as error:
            self.table.fail("class", f"cannot be imported: {error}")
        return found

    def check_can_carry(self, source: SettingsTable, *, has_secrets: bool) -> None:
        if has_secrets and self.address and not self.address.startswith("tls://") and not _is_loopback(self.address):
            self.table.fail("address", f"must use tls://, as the source {source.values['name']} has secrets")
        for name, amount in parse_resources(source).items():
            if self.is_local and self.resources.get(name, 0) < amount:
                source.table("resources").fail(name, "is more than a worker has; see `resources` in [cluster]")


def parse_cluster(table: SettingsTable) -> ClusterSettings:
    table.allow("address", "tls", *_FOR_OWN_WORKERS)
    address, supplier = _address(table), table.get("class", str, "") or None
    for key in _FOR_OWN_WORKERS:
        if address and key in table.values:
            table.fail(key, "does not go with `address`; set it where the workers are started")
    for key in ("browsers", "memory", "resources"):
        if supplier and key in table.values:
            table.fail(key, "is for a local cluster; give the class what it takes in [cluster.options]")
    if table.table("options").values and not supplier:
        table.fail("options", "needs a `class`")
    if supplier and not re.fullmatch(r"\w+(\.\w+)+", supplier):
        table.fail("class", "must be a module and a class, as in dask_cloudprovider.aws.FargateCluster")
    if not re.fullmatch(r"[0-9.]*[0-9] ?[kKMGT]i?B", table.get("memory", str, "1GB")):
        table.fail("memory", 'must be a size such as "2GB"')
    resources = {BROWSER: table.number("browsers", int, 2, 1, 1000), **parse_resources(table)}
    return ClusterSettings(table, address, supplier, table.number("threads", int, 4, 1, 1000), resources)


def parse_resources(owner: SettingsTable) -> dict[str, float]:
    table = owner.table("resources")
    return {name: table.number(name, float, 1, 0.001, 10**15) for name in table.values}


def _address(table: SettingsTable) -> str | None:
    has_keys = "tls" in table.values
    if "address" not in table.values:
        if has_keys:
            table.fail("tls", "needs an `address`")
        return None
    match = _ADDRESS.fullmatch(table.get("address", str))
    if not match:
        table.fail("address", "must be that of a Dask scheduler, as in tls://10.0.0.5:8786")
    if match["scheme"] == "tcp" and has_keys:
        table.fail("address", "must start with tls://, as there is a [cluster.tls]")
    if match["scheme"] == "tls" and not has_keys:
        table.fail("tls", "is missing; it holds the files `ca`, `cert` and `key`")
    table.table("tls").allow("ca", "cert", "key")
    return match[0] if match["scheme"] else f"{'tls' if has_keys else 'tcp'}://{match[0]}"


def _is_loopback(address: str) -> bool:
    host = address.partition("://")[2].rpartition(":")[0].strip("[]")
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
