import json

import pytest

import elog


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Saves a schema, and compiles rules for it. `a.b = //i` is the rule for `b` under `a`."""
    monkeypatch.chdir(tmp_path)

    def rule(line):
        name, _, path = line.partition(" = ")
        *above, head = ["root", *name.split(".")]
        return f'{head}(S, X) :- {above[-1]}(S), subelem(S, "{path}", X).' if ":-" not in line else line

    def loaded(schema, *rules, part=""):
        name = "m.xsd" if isinstance(schema, str) and schema.lstrip().startswith("<") else "m.json"
        (tmp_path / name).write_text(schema if isinstance(schema, str) else json.dumps(schema, indent=1))
        (tmp_path / "w.elog").write_text("\n".join([f'@model from "{name}{part}"', *map(rule, rules)]))
        return elog.load("w.elog")

    return loaded


@pytest.fixture
def refusal(load):
    def refused(*args, **options):
        with pytest.raises(elog.ProgramError) as raised:
            load(*args, **options)
        return raised.value.diagnostics[0]

    return refused
