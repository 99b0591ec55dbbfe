import pytest

from elog import UsageError
from elog.frontends.studio.labels import remove_label, set_label


def labelled(*pairs):
    labels = {}
    for pair in pairs:
        set_label(labels, *pair.split("="))
    return labels


def test_values_lists_and_records():
    labels = labelled(
        "title=a",
        "title=b",
        "tag[]=x",
        "tag[]=y",
        "book.name=1",
        "book.tag[]=t",
        "book.name=2",
        "book[0].note=n",
        "tag[0]=z",
    )
    assert labels == {
        "title": "b",
        "tag": ["z", "y"],
        "book": [{"name": "1", "tag": ["t"], "note": "n"}, {"name": "2"}],
    }
    for path in ("book[1].name", "tag[0]", "title"):
        remove_label(labels, path)
    assert labels == {"tag": ["y"], "book": [{"name": "1", "tag": ["t"], "note": "n"}]}


@pytest.mark.parametrize("path", ["", "_status", "a..b", "title.x", "title[]", "tag", "tag[5]", "tag.x"])
def test_a_path_that_would_lose_a_label_or_means_nothing_is_refused(path):
    with pytest.raises(UsageError):
        labelled("title=a", "tag[]=x", f"{path}=v")
