"""Stores the parser's tables when the package is built, or installed for editing."""

import runpy
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StoreTables(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        runpy.run_path(f"{self.root}/elog/engine/syntax/tables.py")["store"]()
        build_data["artifacts"].append("elog/engine/syntax/tables.json")
