"""Text with its lines, and Markdown."""

import html

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support import data, selected

PAGE = """<style>.off { display: none }</style><article>
<h2>Tide   tables</h2><p>High <b>water</b> at<br>noon, see <a href="/more?a=1">more</a>.<span class=off>never</span>
<a href="javascript:go()">Share</a></p><script>x()</script><p hidden>no</p>
<ul><li>one<li>two</ul><img src="data:image/gif;base64,R0lGODlhAQABAAAAACw=" data-src="i.png" alt="Map">
<pre>a  b
c</pre><table><tr><th>Day<th>Time<tr><td>Mon<td>12:04</table></article>"""


def test_lines(parser):
    lines = ["Tide tables", "High water at", "noon, see more. Share", "one", "two", "a b", "c", "Day Time", "Mon 12:04"]
    assert selected("//article", PAGE, "text [lines = true]", parser=parser) == ["\n".join(lines)]
    assert data('@model { v: text [lines = true] = json("a") }', '{"a": " x  y\\n\\nz"}') == {"v": "x y\nz"}


def test_markdown(parser):
    (text,) = selected("//article", PAGE, "markdown", "https://a.example/b/", parser=parser)
    assert text.split("\n\n") == [
        "## Tide tables",
        "High **water** at  \nnoon, see [more](https://a.example/more?a=1). Share",
        "- one\n- two",
        "![Map](https://a.example/b/i.png)",
        "```\na  b\nc\n```",
        "| Day | Time |\n| --- | --- |\n| Mon | 12:04 |",
    ]


def test_a_part_of_a_list_is_its_content_and_a_run_its_members():
    assert selected("//li", "<ul><li>a <i>b</i></ul>", "markdown") == ["a *b*"]
    model = '@model { v*: markdown = subsq("//div", "h3") }'
    assert data(model, "<div><h3>A</h3><p>x</p><h3>B</h3></div>")["v"] == ["### A\n\nx", "### B"]


def test_markdown_keeps_apart_what_a_reader_sees_apart(parser):
    page = "<p>£24<sup>95</sup> H<sub>2</sub>O<sup></sup></p><p>Size<select><option>S<option>M</select>now</p>"
    first, second = selected("//p", page, "markdown", parser=parser)
    assert (first, second) == ("£24<sup>95</sup> H<sub>2</sub>O", "Size\n\nS\n\nM\n\nnow")
    form = "<fieldset><legend>Size</legend>S</fieldset>"
    assert selected("//fieldset", form, "markdown", parser=parser) == ["Size\n\nS"]


def test_a_default_is_markdown_already():
    assert data('@model { v: markdown [default = "*None* [yet](/a)"] = "//h1" }', "<p>x") == {"v": "*None* [yet](/a)"}


@given(st.text(st.sampled_from("a1 *_#[]()<>&;`\\!-+.~/:"), max_size=12))
def test_text_stays_text(text):
    (markdown,) = selected("//p", f"<p>{html.escape(text)}</p>", "markdown")
    rendered = MarkdownIt().render(markdown).strip().removeprefix("<p>").removesuffix("</p>")
    assert "<" not in rendered and html.unescape(rendered) == " ".join(text.split())
