"""The server runs as its own process, and pygls's client talks to it over standard input and output."""

import asyncio
import subprocess
import sys

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.client import LanguageClient

from tests.support import COMMAND, EXAMPLES

BOOK = '% One a product.\nbook(S, X) :- root(_, S), subelem(S, "//li", X).\n'
PLUGIN = (
    'import elog\nprint("noise")\nr = elog.Registry()\n@r.predicate\ndef shiny(x):\n    "Gleams."\n    return True\n'
)


class Editor:
    def __init__(self, home, *flags, encodings=None):
        self.loop, self.client, self.folder = asyncio.new_event_loop(), LanguageClient("tests", "1"), home
        self.shown, self.texts, self.complaints = {}, {}, []
        self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda p: self.shown.update({p.uri: p.diagnostics}))
        self.client.feature(lsp.WINDOW_SHOW_MESSAGE)(lambda p: self.complaints.append(p.message))
        self.wait(self.client.start_io(*COMMAND, "lsp", "--stdio", *flags, cwd=home))
        completion = lsp.CompletionClientCapabilities(completion_item=lsp.ClientCompletionItemOptions(snippet_support=True))  # fmt: skip
        capabilities = lsp.ClientCapabilities(
            text_document=lsp.TextDocumentClientCapabilities(completion=completion),
            general=lsp.GeneralClientCapabilities(position_encodings=encodings),
        )
        self.wait(self.client.initialize_async(lsp.InitializeParams(capabilities, root_uri=home.as_uri())))

    def wait(self, request):
        return self.loop.run_until_complete(asyncio.wait_for(request, 120))

    def document(self, name="w.elog"):
        return lsp.TextDocumentIdentifier(name if ":" in name else (self.folder / name).as_uri())

    def write(self, text, name="w.elog"):
        """Opens or changes a file. Returns it with the position that `|` marks, in UTF-16 units."""
        uri, lines, text = self.document(name).uri, text.partition("|")[0].split("\n"), text.replace("|", "")
        if uri in self.texts:
            change = lsp.TextDocumentContentChangeWholeDocument(text)
            self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(lsp.VersionedTextDocumentIdentifier(2, uri), [change]))  # fmt: skip
        else:
            self.client.text_document_did_open(
                lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(uri, "elog", 1, text))
            )
        self.texts[uri] = text
        return {"text_document": self.document(name), "position": lsp.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)}  # fmt: skip

    def close(self, uri):
        del self.texts[uri]
        self.client.text_document_did_close(lsp.DidCloseTextDocumentParams(lsp.TextDocumentIdentifier(uri)))

    def symbols(self):
        return self.wait(self.client.text_document_document_symbol_async(lsp.DocumentSymbolParams(self.document())))

    def diagnostics(self, name="w.elog"):
        self.symbols()  # the server answers in order, so all that it published before has arrived
        return list(self.shown[self.document(name).uri])

    def complete(self, text):
        return self.wait(self.client.text_document_completion_async(lsp.CompletionParams(**self.write(text))))

    def hover(self, text):
        found = self.wait(self.client.text_document_hover_async(lsp.HoverParams(**self.write(text))))
        return found and found.contents.value

    def definitions(self, text):
        return places(self.wait(self.client.text_document_definition_async(lsp.DefinitionParams(**self.write(text)))))

    def references(self, text):
        params = lsp.ReferenceParams(lsp.ReferenceContext(True), **self.write(text))
        return places(self.wait(self.client.text_document_references_async(params)))

    def renamed(self, text, name):
        """The files that change, by their names."""
        at = self.write(text)
        assert self.wait(self.client.text_document_prepare_rename_async(lsp.PrepareRenameParams(**at)))
        edit, found = self.wait(self.client.text_document_rename_async(lsp.RenameParams(new_name=name, **at))), {}
        for uri, edits in edit.changes.items():
            lines = self.texts[uri].split("\n")
            for one in sorted(edits, key=lambda one: one.range.start, reverse=True):
                start, end = one.range.start, one.range.end
                lines[start.line] = (
                    lines[start.line][: start.character] + one.new_text + lines[end.line][end.character :]
                )
            found[uri.rpartition("/")[2]] = "\n".join(lines)
        return found

    def formatting(self, text):
        params = lsp.DocumentFormattingParams(self.write(text)["text_document"], lsp.FormattingOptions(4, True))
        return list(self.wait(self.client.text_document_formatting_async(params)))

    def quit(self):
        self.wait(self.client.shutdown_async(None))
        self.client.exit(None)
        self.wait(self.client.stop())
        self.loop.close()


def places(locations):
    return [f"{location.uri.rpartition('/')[2]} {location.range}" for location in locations]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    (home := tmp_path_factory.mktemp("home")).joinpath("ext.py").write_text(PLUGIN)
    editor = Editor(home)
    yield editor
    editor.quit()


@pytest.fixture
def editor(running, tmp_path):
    running.folder = tmp_path / "my földer"
    running.folder.mkdir()
    yield running
    for uri in list(running.texts):
        running.close(uri)
    running.symbols()
    assert running.complaints == []


def test_diagnostics_follow_the_text(editor):
    editor.write("p(X) :- lef(X).")
    (error,) = editor.diagnostics()
    assert (error.code, error.severity, str(error.range)) == ("unknown-predicate", 1, "0:8-0:11")
    assert "did you mean `leaf`?" in error.message
    editor.write("p(X) :- root(U, X).")
    assert [(found.code, found.severity) for found in editor.diagnostics()] == [("lone-variable", 2)]
    editor.close(editor.document().uri)
    assert editor.diagnostics() == []


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ('p("😀😀", X) :- lef(X).', "0:16-0:19"),
        ("\ufeffp(X) :- lef(X).", "0:9-0:12"),
        ("% a\r\n% \u2028\f\r\np(X) :- lef(X).\r\n", "2:8-2:11"),
    ],
)
def test_positions_are_the_editors(editor, text, where):
    editor.write(text, "untitled:one")
    assert [str(found.range) for found in editor.diagnostics("untitled:one")] == [where]
    assert "without child" in editor.hover(text.replace("lef", "|leaf"))


def test_imports_come_from_open_buffers_first_and_their_errors_show_at_the_import(editor):
    (editor.folder / "middle.elog").write_text('@import "lib.elog"')
    (library := editor.folder / "lib.elog").write_text("\nbook(X) :- lef(X).")
    editor.write('p(X) :- book(X).\n@import "middle.elog"')
    (error,) = editor.diagnostics()
    assert str(error.range) == "1:0-1:21"
    assert places(info.location for info in error.related_information) == ["lib.elog 1:11-1:14"]
    editor.write("book(X) :- leaf(X). inner(X) :- p(X).", "lib.elog")
    assert editor.diagnostics() == editor.diagnostics("lib.elog") == []
    editor.close(library.as_uri())
    assert len(editor.diagnostics()) == 1
    library.write_text("book(X) :- leaf(X).")
    editor.client.text_document_did_save(lsp.DidSaveTextDocumentParams(editor.document()))
    assert editor.diagnostics() == []


@pytest.mark.parametrize(
    ("text", "first", "among", "absent"),
    [
        (BOOK + "t(S, X) :- bo|", "book", {"subelem", "root", "not", "S"}, {"lower", "text"}),
        (BOOK + "t(S, X) <-\n  book(S),\n  not |\nu(Y) :- leaf(Y).", "book", {"contains", "X"}, {"Y"}),
        (BOOK + "t(S, X) :- subelem(|, Later).", "S", {"X", "Later", "css"}, {"subelem"}),
        ("@param page = 1\nt(N) :- N = |", "N", {"$page", "count", "lower"}, {"leaf"}),
        ("@param page = 1\nt(N) :- N = $|", "$page", set(), {"N"}),
        (BOOK + "t(N) :- N = count{X : |", "book", {"leaf"}, {"lower"}),
        ("t(X) :- mention(S, |", "price", {"email"}, set()),
        ("label(X) :- leaf(X).\nt(X) :- |", "label", {"elog.label"}, set()),
        ("@|", "@model", {"@import"}, {"leaf"}),
        ("@param n: |", "text", {"int"}, {"price"}),
        ("@relation r(a) = |", "csv", {"sql"}, {"css"}),
        (BOOK + "@model {\n  |", "book", set(), {"text", "leaf"}),
        ("@model {\n  a: te|\n}", "text", {"price"}, {"leaf"}),
        ("@model { a* as k: price [min = 1, |", "locale", {"currency", "max", "min_count"}, {"pattern"}),
        ("@model { a: text [|] }", "lines", {"pattern", "default"}, {"min", "min_count"}),
        ('@model { a* as "k" [min_count = 1] { b { c*: ^|', "a", {"b"}, {"c"}),
        ("@model { book* { title: text } }\n" + BOOK + "|", "title", {"book", "@param"}, {"leaf"}),
    ],
)
def test_completion_fits_its_place(editor, text, first, among, absent):
    labels = [item.label for item in editor.complete(text)]
    assert labels[0] == first and among <= set(labels) and not absent & set(labels)


@pytest.mark.parametrize("text", ["% a |", 't(X) :- subelem(S, "//a, |', "t(X) :- leaf(X) |"])
def test_nothing_is_offered_where_nothing_fits(editor, text):
    assert not editor.complete(text)


def test_completions_have_snippets_and_docs(editor):
    item = next(item for item in editor.complete("t(X) :- sub|") if item.label == "subelem")
    assert (str(item.text_edit.range), item.text_edit.new_text) == ("0:8-0:11", 'subelem(${1:S}, "${2:Path}", ${3:X})')
    assert "selected by Path" in item.documentation.value
    assert editor.complete(BOOK + "t(X) :- bo|(X).")[0].text_edit.new_text == "book"
    head = editor.complete("@model { book* { title: text } }\n" + BOOK + "ti|")[0]
    assert head.text_edit.new_text == "title(S, X) :- book(S), $0."
    (editor.folder / "lib.elog").touch()
    assert [item.label for item in editor.complete('@import "l|"')] == ["lib.elog"]


def test_signature_help_follows_the_arguments(editor):
    params = lsp.SignatureHelpParams(**editor.write('t(X) :- before(S, X, css("a,b"), |'))
    found = editor.wait(editor.client.text_document_signature_help_async(params))
    signature = found.signatures[found.active_signature]
    assert signature.label == "before(S, X, Path, Min, Max)"
    assert signature.label[slice(*signature.parameters[found.active_parameter].label)] == "Min"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('t(X) :- root(S), sub|elem(S, "a", X).', "subelem(S, Path, X)"),
        ("t(X) :- root(S), sub|elem(S, ", "selected by Path"),
        (BOOK + "t(X) :- b|ook(X).", "One a product.\n\n```elog\nbook(S, X) :- root"),
        (BOOK + "@model { b|ook+: text }", "Output as `book+: text`"),
        ("t(Y) :- root(X), Y = lo|wer(X).", "small letters"),
        ("t(N) :- N = co|unt{X : leaf(X)}.", "How many"),
        ("@model { a: pr|ice }", "`currency`"),
        ("@model { a: int [m|in = 1] }", "least value"),
        ("@param n = 1 % Pages.\nt($|n).", "Pages."),
        ('@lo|cale "de"', "language"),
        ("t(X) :- r|oot(X).", "input document"),
    ],
)
def test_hover(editor, text, words):
    assert words in editor.hover(text)


def test_go_to_definition(editor):
    (editor.folder / "lib.elog").write_text(BOOK + "@param n = 1\n@relation r(a)\nlib(X) :- label(X, b).")
    main = '@import "lib.elog"\n@model { book*: text }\nbook(S, X) :- root(S), r(X), X > $n.\nlabel(S, S) :- root(S).'
    assert editor.definitions(main.replace("book*", "bo|ok*")) == ["w.elog 2:0-2:4", "lib.elog 1:0-1:4"]
    assert editor.definitions(main.replace("$n", "$|n")) == ["lib.elog 2:7-2:8"]
    assert editor.definitions(main.replace(" r(", " |r(")) == ["lib.elog 3:10-3:11"]
    assert editor.definitions(main.replace("X >", "|X >")) == ["w.elog 2:8-2:9"]
    assert editor.definitions(main.replace("lib.", "li|b.")) == ["lib.elog 0:0-0:0"]
    params = lsp.ReferenceParams(lsp.ReferenceContext(True), **editor.write(main.replace("label", "la|bel")))
    assert places(editor.wait(editor.client.text_document_references_async(params))) == ["w.elog 3:0-3:5"]


def test_references_and_outline(editor):
    at = editor.write("@model { book* { t: text } }\n" + BOOK + "t(X) :- |book(X).")
    references = editor.wait(editor.client.text_document_references_async(lsp.ReferenceParams(lsp.ReferenceContext(False), **at)))  # fmt: skip
    assert places(references) == ["w.elog 0:9-0:13", "w.elog 3:8-3:12"]
    assert (
        len(editor.wait(editor.client.text_document_document_highlight_async(lsp.DocumentHighlightParams(**at)))) == 3
    )
    model, *rules = editor.symbols()
    assert (model.children[0].children[0].name, [rule.name for rule in rules]) == ("t", ["book", "t"])


def test_formatting(editor):
    (edit,) = editor.formatting("\ufeff% 😀\r\na:-b. % 😀")
    assert (str(edit.range), edit.new_text) == ("0:1-1:10", "% 😀\r\na :- b.  % 😀\r\n")
    assert editor.formatting("a :- b.\r\n") == editor.formatting("a:-") == []


@pytest.mark.parametrize(
    "text",
    [
        "p(X) :- le|f(X).",
        "@param page = 1 p($pa|g).",
        "@model { bo|ko*: text } book(X) :- leaf(X).",
        "@model { p: int [mi|nn = 1] } p(1).",
        '@imp|rt "w.elog"',
        "p(X) :- root(|U, X).",
        "p(X) :- root(X)|",
        'p(X) :- root(S), subelem(S, "div.pr|ice", X).',
        'p(X) :- root(S), subelem(S, "#ma|in", X).',
        'p(X) :- root(S), subatt(S, "@i|d", X).',
        'p(X) :- root(S), mention(S, "pri|se", X).',
    ],
)
def test_a_quick_fix_fixes(editor, text):
    at = editor.write(text)
    params = lsp.CodeActionParams(at["text_document"], lsp.Range(at["position"], at["position"]), lsp.CodeActionContext([]))  # fmt: skip
    action = editor.wait(editor.client.text_document_code_action_async(params))[0]
    (edit,), text = action.edit.changes[editor.document().uri], text.replace("|", "")
    editor.write(text[: edit.range.start.character] + edit.new_text + text[edit.range.end.character :])
    assert editor.diagnostics() == []


def test_no_half_typed_text_makes_a_request_fail(editor):
    for path in EXAMPLES:
        text = path.read_text()
        for cut in range(0, len(text), 37):
            editor.complete(text[:cut] + "|")
            editor.hover(text[:cut] + "|" + text[cut + 3 :])


def test_python_runs_only_when_asked_for(editor, tmp_path):
    editor.write("p(X) :- leaf(X), shiny(X).")
    assert [found.code for found in editor.diagnostics()] == ["unknown-predicate"]
    (tmp_path / "ext.py").write_text(PLUGIN)
    extended = Editor(tmp_path, "--plugin", "ext.py", encodings=["utf-8"])
    try:
        assert "Gleams." in extended.hover("p(X) :- leaf(X), shi|ny(X).")
        extended.write('p("😀", X) :- lef(X).')
        assert [str(found.range) for found in extended.diagnostics()] == ["0:16-0:19"]
    finally:
        extended.quit()


def test_a_missing_extra_is_named():
    script = "import sys; sys.modules['pygls'] = None; from elog.frontends.cli import main; main(['lsp'])"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, input="", timeout=120)
    assert done.returncode == 2 and 'pip install ".[lsp]"' in done.stderr


SHORT = """@param n = "h2"
@model {
  book+ = css("li") {
    % As on the cover.
    title: text = $n else json("name")
    size = re("(?<w>\\d+)") { w: int }
    json?: text [default = "-"] = next()
  }
  author* = "p" { title: text = "b" }
}
next(S, X) :- book(S), title(S, X), not gone(X).
else next(S, X) :- book(S), child(S, X).
@error gone
gone(X) :- leaf(X), X = "404".
"""


def marked(word, after=""):
    return SHORT.replace(after + word, f"{after}|{word}", 1)


@pytest.mark.parametrize(("word", "after", "said"), [
    ("title(S", "", 'As on the cover.\n\n```elog\ntitle: text = $n else json("name")\n```'),
    ("book(S", "", 'book+ = css("li") { … }'),
    ("css", "", "CSS"), ("json(", "", "json(S, Path, X)"), ("json?", "", 'json?: text [default = "-"]'),
    ("next()", "", "else next(S, X) :-"), ("else", "", "find nothing"), ("default", "", "no instance"), ("$n", "", "@param n"),
])  # fmt: skip
def test_hover_in_the_short_forms(editor, word, after, said):
    text = editor.hover(marked(word, after))
    assert said in text
    assert "book_title" not in text


def test_fields_of_one_name_are_told_apart(editor):
    assert editor.definitions(marked("title(S")) == ["w.elog 4:4-4:9"]
    assert editor.references(marked("title", "{ ")) == ["w.elog 8:18-8:23"]
    assert editor.definitions(SHORT + "t(X) :- |title(_, X).") == ["w.elog 4:4-4:9", "w.elog 8:18-8:23"]
    assert editor.definitions(marked("w: int")) == ["w.elog 5:18-5:19"]
    assert editor.definitions(marked("next()")) == ["w.elog 10:0-10:4", "w.elog 11:5-11:9"]


@pytest.mark.parametrize(("word", "name", "changes"), [
    ("title: text", "name", [("    title:", "    name:"), ("title(S", "name(S")]),
    ("w: int", "width", [("<w>", "<width>"), ("w: int", "width: int")]),
    ("next()", "other", [("next(", "other(")]),
    ("json?", "data", [("json?", "data?")]),
    ("gone(X)", "lost", [("gone", "lost")]),
    ("$n", "tag", [("@param n", "@param tag"), ("$n", "$tag")]),
    ("X), X =", "Y", [('(X) :- leaf(X), X', '(Y) :- leaf(Y), Y')]),
])  # fmt: skip
def test_renaming(editor, word, name, changes):
    wanted = SHORT
    for old, new in changes:
        wanted = wanted.replace(old, new)
    assert editor.renamed(marked(word), name) == {"w.elog": wanted}


def test_a_standard_wrapper_can_be_visited_but_not_renamed(editor):
    text = '@import "std:product"\nmpn(S, X) :- root(S), |product_heading(X).\n'
    found = editor.wait(editor.client.text_document_definition_async(lsp.DefinitionParams(**editor.write(text))))
    assert found[0].uri.endswith("/elog/wrappers/std/product.elog")
    with pytest.raises(JsonRpcException, match="part of std:product"):
        editor.renamed(text, "top")
    text += 'product_heading(X) :- root(S), subelem(S, "//b", X).'
    assert editor.renamed(text, "top") == {"w.elog": text.replace("|", "").replace("product_heading", "top")}


def test_renaming_reaches_imports_and_fields_that_a_rule_ties_together(editor):
    editor.write(SHORT, "lib.elog")
    found = editor.renamed('@import "lib.elog"\nt(X) :- |title(_, X).', "name")
    assert found == {"lib.elog": SHORT.replace("title", "name"), "w.elog": '@import "lib.elog"\nt(X) :- name(_, X).'}


@pytest.mark.parametrize(("text", "name", "why"), [
    (marked("book+"), "author", "in use"), (marked("book+"), "child", "in use"), (marked("book+"), "Book", "small letter"),
    (marked("css"), "x", "not defined"), (marked("book+") + "p(X) :- book(", "item", "hidden by this error"),
])  # fmt: skip
def test_a_rename_that_would_change_the_meaning_is_refused(editor, text, name, why):
    with pytest.raises(JsonRpcException, match=why):
        editor.renamed(text, name)


@pytest.mark.parametrize(("typed", "offered", "withheld"), [
    ("b: text = |", ["css", "re", "json", "column", "getDocument", "next", "$n"], ["leaf", "else", "text", "title"]),
    ('b: text = "a" / |', ["css", "re"], ["else"]),
    ('b: text [default = "x"] = "a" [1] else c|', ["css"], ["else"]),
    ('b: text = css("a") |', ["else", "next"], ["css", "book_title", "next_1"]),
    ('b: text = "a" [1] e|', ["else"], ["css"]),
    ('b: text [default = "x"] |', [], ["else"]),
    ("b: text = concat(|", ["$n", "lower"], ["else"]),
    ('b: text = "a"  c: int [|', ["default", "min"], []),
    ("b: bool [default = |", ["false"], []),
    ('b*: text [|', ["min_count"], ["default"]),
    ('b* = "a" [|', [], ["min_count"]),
    ('b* = css("a") [1] else "c" { d*: ^|', ["b"], []),
])  # fmt: skip
def test_completion_in_a_path(editor, typed, offered, withheld):
    labels = {
        item.label
        for item in editor.complete(f'@param n = 1\nnext(S, X) :- child(S, X).\n@model {{ a = "p" {{ {typed}')
    }
    assert set(offered) <= labels
    assert labels.isdisjoint(withheld)


def test_a_step_has_no_first_and_last_argument(editor):
    snippets = {item.label: item.text_edit.new_text for item in editor.complete("@model { a: text = |")}
    assert (snippets["json"], snippets["getDocument"]) == ('json("${1:Path}")', "getDocument()")
    params = lsp.SignatureHelpParams(**editor.write("@model { a: text = json(|"))
    assert editor.wait(editor.client.text_document_signature_help_async(params)).signatures[0].label == "json(Path)"


def test_rules_are_offered_the_names_that_were_written(editor):
    labels = {item.label for item in editor.complete(SHORT + "t(X) :- |")}
    assert {"title", "book", "w"} <= labels
    assert labels.isdisjoint({"book_title", "author_title", "next_1"})
    assert "next" in {item.label for item in editor.complete(SHORT + "else |")}


def test_the_outline_has_the_paths(editor):
    editor.write(SHORT)
    _, model, _, fallback, _ = editor.symbols()
    assert model.children[0].children[0].detail == 'text = $n else json("name")'
    assert (fallback.detail, str(fallback.selection_range)) == ("else next(S, X)", "11:5-11:9")


def test_a_fault_in_a_path_is_reported_once(editor):
    editor.write('@model { a* = "//[" else "b" else "c" { d: text = nope() else "e"  r*: ^a = "f" } }')
    assert [(one.code, str(one.range)) for one in editor.diagnostics()] == [
        ("bad-path", "0:14-0:19"),
        ("unknown-predicate", "0:50-0:54"),
    ]


def test_a_model_from_a_schema(editor):
    (editor.folder / "m.json").write_text('{"required": ["Name"], "properties": {\n"Name": {"type": "string"}}}')
    head, rule = '@model from "m.json"\n', "(S, X) :- root(S), child(S, X)."
    assert [one.label for one in editor.complete('@model from "|"')] == ["m.json"]
    assert editor.complete(head + "|")[0].label == "name"
    (error,) = editor.diagnostics()
    assert (error.range.start.line, "m.json:2:1: no rule fills the field `name`" in error.message) == (0, True)
    assert editor.definitions('@model from "m|.json"') == ["m.json 0:0-0:0"]
    assert "m.json 1:0-1:6" in editor.references(f"{head}na|me{rule}")
    with pytest.raises(Exception, match=r"part of .*m\.json"):
        editor.renamed(f"{head}na|me{rule}", "title")
