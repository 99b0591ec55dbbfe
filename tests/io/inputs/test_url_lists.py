import gzip

import pytest

from elog.io.inputs.arguments import count_inputs, iter_inputs
from elog.limits import Limits
from tests.io.http.kit import WRAPPERS, run

A, B = "https://shop.test/a?x=1,2#top", "http://shop.test/é"


def origins(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [item.origin for item in iter_inputs([str(path)], Limits())]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("urls.txt", f"{A}\n{B}"),
        ("urls", f"\ufeff# Mine\r\n\r\n  {A} \t# first\r\n#http://old.test/\r\n{B}\xa0\r\n"),
        ("urls.txt", f"{A}\r{B}\r".encode("utf-16")),
        ("urls.txt.gz", gzip.compress(f"{A}\n{B}\n".encode())),
        ("urls.md", f"Pages to watch\n\n- <{A}>\n2. {B}\n"),
        ("urls.txt", f'"{A}", "{B}",\n'),
        ("urls.csv", f'sep=;\nURL;\n"{A}";\n;\n{B};\n'),
    ],
)
def test_a_list_as_people_save_it(tmp_path, name, content):
    assert origins(tmp_path / name, content) == [A, B]
    assert count_inputs([str(tmp_path / name)]) == 2


def test_a_line_that_is_no_url_is_an_error_of_its_own(tmp_path):
    first, bare, spaced, last = origins(tmp_path / "urls.txt", f"{A}\n\nshop.test/b\n{B} Kettle\n{B}")
    assert (first, last) == (A, B)
    assert "line 3: write a URL that starts with" in str(bare) and "line 4: text follows" in str(spaced)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("page.html", B),
        ("table.csv", f"url,name\n{B},Kettle"),
        ("table.csv", f"{B},Kettle"),
        ("table.txt", f"url\tname\n{B}\tKettle"),
        ("data", f'[\n"{B}"\n]'),
        ("notes.txt", f"See\n{B}\nfor more,\nor call\nus."),
    ],
)
def test_other_files_stay_pages(tmp_path, name, content):
    assert origins(tmp_path / name, content) == [tmp_path / name]


def test_a_list_that_a_folder_holds_is_not_fetched(tmp_path):
    (tmp_path / "urls.csv").write_text(B)
    assert [item.origin for item in iter_inputs([str(tmp_path)], Limits())] == [tmp_path / "urls.csv"]


@pytest.mark.parametrize("is_piped", [False, True])
def test_run_fetches_each(webshop, tmp_path, is_piped):
    urls = [f"{webshop.url}/search?q={word}" for word in ("saw", "lamp")]
    (tmp_path / "urls.txt").write_text(text := "\n".join(urls).replace("//", "//me:pw@"))
    status, records, _ = run(
        WRAPPERS / "products.elog", "-" if is_piped else tmp_path / "urls.txt", stdin=text.encode()
    )
    assert (status, [record["_source"] for record in records]) == (0, urls)
