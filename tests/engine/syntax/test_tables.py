import json

from elog.engine.syntax import tables
from tests.support import EXAMPLES


def test_stored_tables_parse_as_computed_ones_do(tmp_path):
    tables.store(file := tmp_path / "tables.json")
    stored, computed = tables.parser(file), tables.computed()
    assert stored.source_path == "<deserialized>"
    for example in EXAMPLES:
        assert stored.parse(example.read_text()) == computed.parse(example.read_text())


def test_tables_that_are_stale_damaged_or_missing_are_computed(tmp_path):
    tables.store(stale := tmp_path / "stale.json")
    stale.write_text(json.dumps(json.loads(stale.read_text()) | {"made from": ["0.1", ""]}))
    (damaged := tmp_path / "damaged.json").write_text('{"made fr')
    for file in (stale, damaged, tmp_path / "missing.json"):
        assert tables.parser(file).source_path != "<deserialized>"
