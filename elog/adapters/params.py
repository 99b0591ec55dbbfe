"""`[source.params]`: rename, merge, split and look up."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from elog.adapters.secrets import EnvironmentSecrets
from elog.adapters.templates import Template
from elog.errors import InputError
from elog.sources.settings import SettingsTable
from elog.sources.tables import read_table


class MappingError(InputError):
    """These values cannot be put to this source."""

    code = "mapping"


@dataclass(frozen=True, slots=True)
class SourceParam:
    """Its steps run in this order: fill in the template, split, look up."""

    name: str
    value: Template = field(repr=False)
    split: str = ""
    part: int = 1
    lookup: Mapping[str, str] | None = None
    default: str | None = None

    def __call__(self, inputs: Mapping[str, str]) -> str:
        text = self.value.fill(inputs)
        if text and self.split:
            parts = text.split(self.split)
            if abs(self.part) > len(parts):
                return self._default(f"{text!r:.80} has no part {self.part} when split at {self.split!r}")
            text = parts[self.part - (self.part > 0)].strip()
        if text and self.lookup is not None:
            found = self.lookup.get(text.casefold())
            return self._default(f"{text!r:.80} is not in its lookup table") if found is None else found
        return text or self.default or ""

    def _default(self, complaint: str) -> str:
        if self.default is None:
            raise MappingError(f"the parameter `{self.name}`: {complaint}")
        return self.default


def parse_param(params: SettingsTable, name: str, secrets: EnvironmentSecrets) -> SourceParam:
    if not isinstance(value := params.values[name], dict):
        return SourceParam(
            name, Template.parse(params, name) if isinstance(value, str) else Template((params.scalar(name),))
        )
    table = params.table(name)
    if "env" in table.values:
        table.allow("env")
        return SourceParam(name, Template((secrets.read(table, "env"),)))
    table.allow("value", "split", "part", "lookup", "default", "env")
    param = SourceParam(
        name,
        Template.parse(table, "value", f"{{{name}}}"),
        table.get("split", str, ""),
        table.get("part", int, 1),
        default=table.scalar("default") if "default" in table.values else None,
    )
    if "part" in table.values and not (param.split and param.part):
        table.fail("part", "needs `split`, and counts from 1, or from -1 at the end")
    return replace(param, lookup=_lookup(table)) if "lookup" in table.values else param


def _lookup(param: SettingsTable) -> dict[str, str]:
    table = param.table("lookup")
    if "file" not in table.values:
        return {key.casefold(): table.scalar(key) for key in table.values}
    table.allow("file", "from", "to")
    path, columns = table.path("file"), [table.get("from", str), table.get("to", str)]
    with table.blaming("file"):
        pairs: dict[str, str] = {}
        for key, value in read_table(path, columns):
            if pairs.setdefault(key.casefold(), value) != value and key:
                raise InputError(f"{path} gives {key!r:.80} two values")
        return pairs
