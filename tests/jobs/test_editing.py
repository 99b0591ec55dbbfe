import re
import tomllib
from functools import reduce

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


LIST = """\
q = [  # what we sell
    # Lamps
    "a", # first
    'b#',   # second
    # "old",
    3,
    # more to come
]  # the end
"""


@pytest.mark.parametrize(
    ("values", "old", "new"),
    [
        (["a", "b#", "3"], "", ""),
        (["a", "b#", "3", "d"], "3,\n", '3,\n    "d",\n'),
        (["ab", "b#", "3"], '"a"', '"ab"'),
        (["a", "3"], "'b#',   # second", "# second"),
        (["a", "3", "b#"], "'b#',   # second\n    # \"old\",\n    3,", "# \"old\",\n    3,\n    'b#',   # second"),
    ],
)
def test_a_list_s_items_keep_their_spelling_and_their_comments(values, old, new):
    assert edited(LIST, ["q"], values) == LIST.replace(old, new)


LAYOUTS = [
    TEXT,
    f"# one\n[inputs.product]\n{LIST}# two\n[plan] # three\nretries = 1 # four\n[[source]]\nname = 'a'",
    f"inputs = {{ product = {{ {LIST.partition('  # the end')[0]} }} }} # one\nsource = [{{ name = 'a' }}] # two\n",
    '[[source]]\nurl = """\n[plan]\n# text\n"""\n[inputs] # one\n"product" . q = ["]", "=,"] # two\n[[source]]\n',
    "plan.retries = 1 # one\n[[source]]\n[inputs.product]\nq = ['a']\n# two\n[source.params]\nx = '#'\n",
]
PLACES = [["name"], ["plan", "retries"], ["plan", "cycle"], ["inputs", "file"], ["source", 0, "url"], ["market", "own"]]
CHANGES = st.one_of(
    st.tuples(st.sampled_from(PLACES), st.none() | st.text(max_size=3) | st.integers()),
    st.tuples(st.just(["inputs", "product", "q"]), st.none() | st.lists(st.sampled_from(["a", "b#", "c", '"', "]"]))),
)


def without_empty_tables(value):
    if not isinstance(value, dict):
        return value
    return {key: own for key, item in value.items() if (own := without_empty_tables(item)) != {}}


@settings(max_examples=200)
@given(st.sampled_from(LAYOUTS), st.lists(CHANGES, max_size=5))
def test_in_any_layout_changes_lose_no_comment_and_touch_no_other_value(text, changes):
    expected = tomllib.loads(text)
    comments = [found for found in re.findall(r"(?:^| )(# .+)", text, re.MULTILINE) if found != "# text"]
    for keys, value in changes:
        text = edited(text, keys, value)
        holder = reduce(lambda table, key: table[key] if key == 0 else table.setdefault(key, {}), keys[:-1], expected)
        holder.pop(keys[-1], None) if value is None else holder.update({keys[-1]: value})
    assert without_empty_tables(tomllib.loads(text)) == without_empty_tables(expected)
    assert [comment for comment in comments if comment not in text] == []


def test_a_removed_table_takes_only_the_comments_among_its_keys():
    text = "# above\n[[source]]\n# own\nname = 'a' # own\n[source.params]\nq = 1\n# below\n\n# next\n\n[plan]\n"
    assert edited(text, ["source", 0], None) == "# above\n# below\n\n# next\n\n[plan]\n"
