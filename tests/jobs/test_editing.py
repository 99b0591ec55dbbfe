import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elog import UsageError
from elog.jobs.editor import edited

TEXT = """\
# What this is for.
name = "prices"   # also the database
future = { kept = true }

# The first shop.
[[source]]
name = "a"
url = 'http://a.example/'  # literal

[source.params]
q = "{query}"

# The second shop.
[[source]]
name = "b"

# When it runs.
[plan]
retries = 1
"""


def test_a_changed_value_leaves_every_other_byte():
    assert edited(TEXT, ["name"], "costs") == TEXT.replace('"prices"', '"costs"')


def test_new_keys_and_tables_do_not_part_a_comment_from_its_table():
    text = edited(edited(TEXT, ["source", 1, "delay"], 0.5), ["source", 2], {"name": "c"})
    assert 'name = "b"\ndelay = 0.5\n\n[[source]]\nname = "c"\n\n# When it runs.\n[plan]' in text


def test_removing_a_table_keeps_the_comment_above_the_next():
    assert "# The second shop.\n[[source]]" in edited(TEXT, ["source", 0], None)
    assert "# When it runs.\n[plan]" in edited(TEXT, ["source", 1], None)


def test_tables_come_and_go_with_their_keys():
    text = edited(TEXT, ["inputs", "product", "query"], ["x"])
    assert tomllib.loads(text)["inputs"] == {"product": {"query": ["x"]}}
    assert tomllib.loads(edited(text, ["inputs", "product", "query"], None)) == tomllib.loads(TEXT)
    assert edited(TEXT, ["market", "own"], None) == TEXT
    assert edited('[market]\nown = "a"\n', ["market", "own"], None) == "[market]\n"
    assert edited("[plan]\n# why\nretries = 1\n", ["plan", "retries"], None) == "[plan]\n# why\n"
    assert edited("[[deliver]]\nfile = 'a.csv'\n", ["deliver", 0], None).strip() == ""


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.sampled_from([["name"], ["database"], ["source", 0, "delay"], ["source", 1, "url"], ["plan", "cycle"]]),
    st.text(),
)
def test_any_text_stays_one_value(keys, value):
    holder = expected = tomllib.loads(TEXT)
    for key in keys[:-1]:
        holder = holder[key]
    holder[keys[-1]] = value
    text = edited(TEXT, keys, value)
    assert tomllib.loads(text) == expected
    assert all(comment in text for comment in ("# What this", "# also the", "# The second", "# When it"))


@pytest.mark.parametrize(
    ("text", "keys"),
    [("name = ", ["name"]), (TEXT, ["name", "x"]), (TEXT, ["source", "url"]), (TEXT, []), (TEXT, ["source", 5, "url"])],
)
def test_a_place_that_cannot_be_is_refused(text, keys):
    with pytest.raises(UsageError):
        edited(text, keys, "x")
