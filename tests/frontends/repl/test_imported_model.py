import json

import elog


def test_a_schema_s_fields_are_pending_until_they_have_rules(repl, folder):
    (folder / "m.json").write_text(
        json.dumps(
            {
                "required": ["Title", "book"],
                "properties": {"Title": {"type": "string"}, "book": {"items": {"type": "string"}}},
            }
        )
    )
    repl('@model from "m.json"')
    assert "no rule fills `title`, `book` yet" in repl.errors
    repl('title(S, X) :- root(S), subelem(S, "//title", X).')
    assert '"Title"' in repl(":show")
    (folder / "out").mkdir()
    repl('book(S, X) :- root(S), subelem(S, "//h3", X).', ":save out/w.elog")
    assert repl.ok
    assert (folder / "out/w.elog").read_text().startswith('@model from "../m.json"')
    assert elog.load("out/w.elog").extract(folder / "page.html")
