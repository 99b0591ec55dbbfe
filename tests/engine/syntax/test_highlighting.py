import json
import shutil

import pytest
from babi.highlight import Grammars, highlight_line
from hypothesis import given, settings
from hypothesis import strategies as st
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Error, Keyword, Name, String

from elog.engine.syntax.highlight import ElogLexer
from elog.engine.syntax.parser import DIRECTIVES
from tests.programs import commented_programs, real_tokens
from tests.support import EXAMPLES, REPO

SAMPLE = '@model { a* as "k" { b: text [min = 1] } }\nnote(X) :- not größe(X, $p, "50%"), N = count{Y : q(Y)}. % "c"\n'


@pytest.fixture(scope="module")
def textmate(tmp_path_factory):
    """Gives each character's innermost scope, by an engine that runs on Oniguruma as editors do."""
    folder = tmp_path_factory.mktemp("grammars")
    shutil.copy(REPO / "grammar/elog.tmLanguage.json", folder / "source.elog.json")
    compiler = Grammars(str(folder)).compiler_for_scope("source.elog")

    def scopes(text):
        state, found = compiler.root_state, []
        for number, line in enumerate(text.split("\n")):
            state, regions = highlight_line(compiler, state, line + "\n", number == 0)
            found += [region.scope[-1] for region in regions for _ in range(region.start, region.end)]
        return found[: len(text)]

    return scopes


def pygments_kinds(text):
    return [kind for _, kind, value in ElogLexer().get_tokens_unprocessed(text) for _ in value]


def assert_agree_with_the_parser(text, textmate):
    real = ["comment"] * len(text)
    for token in real_tokens(text):
        real[token.start_pos : token.end_pos] = ["string" if token.type == "STRING" else "code"] * len(token)
    for char, expected, kind, scope in zip(text, real, pygments_kinds(text), textmate(text), strict=True):
        assert kind is not Error
        if not char.isspace():
            assert expected == (
                "comment" if kind in Comment else "string" if kind in (String, String.Regex) else "code"
            )
            assert expected == ("comment" if scope.startswith("comment") else "string" if scope.startswith("string.quoted") else "code")  # fmt: skip


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_strings_and_comments_in_the_examples(path, textmate):
    assert_agree_with_the_parser(path.read_text(), textmate)


@settings(max_examples=150)
@given(text=commented_programs())
def test_strings_and_comments_in_any_program(text, textmate):
    assert_agree_with_the_parser(text, textmate)


@given(st.text() | st.lists(st.sampled_from(["@model", "@param a", *"{}[]()\"'%:^ \n\r\t$aX1", '"""', "as", "re("])).map("".join))  # fmt: skip
def test_pygments_keeps_every_character(text):
    assert "".join(value for _, _, value in ElogLexer().get_tokens_unprocessed(text)) == text


@pytest.mark.parametrize(
    ("word", "kind", "scope"),
    [
        ("@model", Keyword.Declaration, "keyword.control.directive"),
        ("as", Keyword, "keyword.other"),
        ("text", Keyword.Type, "support.type"),
        ("min", Name.Attribute, "entity.other.attribute-name"),
        ("note", Name.Function, "entity.name.function"),
        ("größe", Name.Function, "entity.name.function"),
        ("X", Name.Variable, "variable.other"),
        (":-", Keyword, "keyword.control.rule"),
        ("$p", Name.Variable.Global, "variable.parameter"),
        ("count", Name.Builtin, "support.function"),
    ],
)
def test_each_kind_of_word_has_its_colour(word, kind, scope, textmate):
    where = slice(SAMPLE.index(word), SAMPLE.index(word) + len(word))
    assert set(pygments_kinds(SAMPLE)[where]) == {kind}
    assert set(textmate(SAMPLE)[where]) == {f"{scope}.elog"}


SHORT = """@model {
  a+ = css("li") / $p [1] else json("k") { b: bool [default = false] = re("x")
      else "i"  else: text }
}
else q(X) :- r(X).
"""


@pytest.mark.parametrize(
    ("before", "word", "kind", "scope"),
    [
        ("= ", "css", Name.Builtin, "support.function"),
        ("= ", "re", Name.Builtin, "support.function"),
        ("/ ", "$p", Name.Variable.Global, "variable.parameter"),
        ("] ", "else", Keyword, "keyword.control.else"),
        ("\n      ", "else", Keyword, "keyword.control.else"),
        ("}\n", "else", Keyword, "keyword.control.else"),
        ('"  ', "else", Name.Function, "entity.name.function"),
        (" ", "json", Name.Function, "entity.name.function"),
        ("[", "default", Name.Attribute, "entity.other.attribute-name"),
        (" ", "false", Keyword.Constant, "constant.language"),
        (": ", "text", Keyword.Type, "support.type"),
        ("(", "X", Name.Variable, "variable.other"),
    ],
)
def test_the_short_forms_have_their_colours(before, word, kind, scope, textmate):
    start = SHORT.index(before + word) + len(before)
    assert set(pygments_kinds(SHORT)[start : start + len(word)]) == {kind}
    assert set(textmate(SHORT)[start : start + len(word)]) == {f"{scope}.elog"}


@pytest.mark.parametrize("directive", DIRECTIVES)
def test_textmate_knows_every_directive(directive, textmate):
    assert set(textmate(directive)) == {"keyword.control.directive.elog"}


def test_pygments_finds_the_lexer():
    assert isinstance(get_lexer_for_filename("shop.elog"), ElogLexer)


def test_the_extension_names_its_files():
    contributes = json.loads((REPO / "grammar/package.json").read_text())["contributes"]
    configuration, grammar = contributes["languages"][0]["configuration"], contributes["grammars"][0]
    assert json.loads((REPO / "grammar" / configuration).read_text())["comments"] == {"lineComment": "%"}
    assert json.loads((REPO / "grammar" / grammar["path"]).read_text("utf-8"))["scopeName"] == grammar["scopeName"]
