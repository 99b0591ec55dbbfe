"""`:tokens`, for those who write a transducer."""

import shutil

import pytest

from tests.support import REPO


@pytest.fixture
def library(repl, folder):
    shutil.copytree(REPO / "examples" / "transducer", folder, dirs_exist_ok=True)
    repl(":open page.html", ":load library.ocer")
    return repl


def test_a_tokenizer_is_tried_on_the_page(repl, folder):
    (folder / "t.html").write_text("<table><tr><td>Leek<td class=cost>6</table>")
    assert repl(":open t.html", ":tokens <tr> [<td>] <td.cost>").splitlines() == [
        "   ^",
        "   <tr>",
        "1  [<td>]       Leek",
        "2  [<td.cost>]  6",
        "   </td.cost>",
        "   $",
        "4 tokens, 2 to label",
    ]
    assert repl(":html 2") == '<td class="cost">6</td>\n'
    assert "   <td>\n1  [#text]  Leek\n   </td>\n" in repl(":tokens")
    repl(":tokens <tr")
    assert "does not belong in a tokenizer" in repl.errors


def test_a_loaded_transducer_s_labels_are_shown_for_a_part_of_the_page(library):
    shown = library(":tokens //a[@href='/item/87']")
    assert "3  [<a>]       title+link  Tides of the North Sea\n" in shown and "Slack Water" not in shown


def test_the_tokens_without_a_rule_are_marked_after_the_file_is_changed(library, folder):
    wrapper = folder / "library.ocer"
    wrapper.write_text(wrapper.read_text().replace("<p> [<a>]", "% "))
    shown = library(":load", ":tokens")
    assert " 1  [<a>]       no rule     Harbour Library\n" in shown and "not saved" not in library.errors
    assert shown.endswith("; 1 without a rule, first number 1\n")
