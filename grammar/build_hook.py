"""Stores the parser's tables and the place names when the package is built, or installed for editing."""

import runpy
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StoreData(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for path in ("elog/engine/syntax/tables.py", "elog/engine/values/geonames.py"):
            module = runpy.run_path(f"{self.root}/{path}")
            module["store"]()
            build_data["artifacts"].append(module["STORED"].relative_to(self.root).as_posix())
