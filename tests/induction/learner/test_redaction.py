import json
import random
import string
from dataclasses import replace

import pytest
from click.testing import CliRunner

import elog
from elog.frontends.cli import main
from elog.induction.learned_wrapper import misses
from elog.induction.learner.redaction import is_copy
from elog.induction.learner.samples import learn_from
from elog.wrappers.ocer.file import dump

HIDING_PLACES = [
    '<input type="hidden" name="csrf" value="@">',
    "<input type=password value=@>",
    "<input name='email' value='@'>",
    "<form action='/buy;jsessionid=@'><textarea>@</textarea></form>",
    '<meta name="csrf-token" content="@">',
    '<script nonce="@">var key = "@"; start(`@`) // @\n</script>',
    '<script type="application/json">{"user": {"token": "@"}}</script>',
    '<script type="application/ld+json">{"@type": "WebSite", "key": "@"}</script>'.replace("@type", "\\u0040type"),
    "<script><!--\ndocument.write('<script>a(\"@\")</script>@')//--></script>",
    "<!-- @ --><?php @ ?><![CDATA[@]]>",
    '<i data-key="@" onclick="go(\'@\')" data-state="{&quot;jwt&quot;:&quot;@&quot;}"></i>',
    '<a href="https://me:@\0files.example/@/a.pdf?sig=@#@">Manual</a>',
    '<img src="/i.png?sig=@" srcset="/i.png?sig=@ 2x"><img src="/dot.gif?s=@"><img src="/dot.gif?s=@">',
    '<p style="color: red; background: url(/b.png?sig=@); --key: @">Sale</p>',
    "<style>/* @ */ @import url(/s.css?k=@); .off { display: none; content: '@' }</style>".replace("@import", ""),
    "<style>.gone { display: none }</style><p>Key <span class=gone>@</span></p>",
    '<div hidden>@</div><span style="display:none">@</span>',
    '<noscript><img src="/t?id=@">@</noscript><template><b>@</b></template>',
    '<iframe src="/f?t=@" srcdoc="<p>@</p>">@</iframe>',
    '<svg><a xlink:href="/x?@"/><desc>@</desc></svg>',
    "<select><option value='@'>Red</option></select>",
]
NAMES = ["Brass Lamp", "Oak Table", "Wool Rug", "Glass Vase"]


def secret_of(rng):
    """Some look like words, so that nothing passes by recognising them."""
    letters = rng.choice([string.ascii_lowercase, string.ascii_letters + string.digits, "0123456789abcdef"])
    return rng.choice("cdef") + "".join(rng.choices(letters, k=rng.choice([7, 11, 31])))


def page_of(number, places, secret, session="a1B2c3D4e5F6g7H8"):
    name, sku, stock, code = NAMES[number], f"K{number}7-{number}Z", 40 + number, f"9{number}31"
    spots = [place.replace("@", secret).replace("\0", "@") for place in places]
    product = json.dumps({"@type": "Product", "name": name, "apiKey": secret, "sku": sku})
    markup = f"""<!doctype html><html><head><title>{name}</title><script type="application/ld+json">{product}</script>
        <meta property="og:title" content="{name}"></head><body>{"".join(spots[::3])}
        <main data-session="{secret}"><h1 class="name" data-key="{secret}">{name}</h1>{"".join(spots[1::3])}
        <script>init({{"token":"{secret}","stock":{stock},"key":"{secret}"}})</script>
        <a class="spec" href="/spec?code={code}&amp;sid={secret}">Details</a>
        <a class="more" href="/more/{number}?sid={session}">More</a></main>{"".join(spots[2::3])}</body></html>"""
    more = f"https://shop.example/more/{number}?sid={session}"
    return markup, {"name": name, "sku": sku, "stock": stock, "code": code, "more": more}


@pytest.mark.parametrize("seed", range(12))
def test_no_planted_secret_is_stored(seed):
    rng = random.Random(seed)
    places = rng.sample(HIDING_PLACES, len(HIDING_PLACES) if seed < 2 else 8)
    # One that all samples share looks like a part of the template.
    secrets = [secret_of(rng) for _ in range(3)] if seed % 2 else [secret_of(rng)] * 3
    urls = [f"https://shop.example/p/{number}?token={secret}" for number, secret in enumerate(secrets)]
    wrapper = elog.learn([(*page_of(number, places, secrets[number]), urls[number]) for number in range(3)])
    relearned = learn_from(wrapper.learned.samples)[0]
    markup, labels = page_of(3, places, secret_of(rng))
    for one in (wrapper, relearned):
        stored = dump(one.learned)
        assert [secret for secret in (*secrets, "a1B2c3D4e5F6g7H8") if secret in stored] == []
        assert "reproduces 3 of 3" in one.summary()
        assert one.extract(markup, "https://shop.example/p/3", recover=False).data == labels
    assert relearned.learned.samples == wrapper.learned.samples


def test_recovery_still_knows_the_declarations():
    pages = [page_of(number, [], "s3cr3t") for number in range(4)]
    wrapper = elog.learn([(markup, {"title": labels["name"]}) for markup, labels in pages[:3]])
    changed = '<html><head><meta property="og:title" content="Glass Vase"></head><body><p>Glass Vase</p><p>Buy it</p>'
    assert "metadata" in wrapper.extract(changed).evidence["title"].views


@pytest.mark.parametrize(
    "markup",
    ['{"token": "hunter", "name": "%s"}', '<?xml version="1.0"?><item key="hunter"><!-- hunter --><n>%s</n></item>'],
)
def test_json_and_xml(markup):
    wrapper = elog.learn([(markup % name, {"name": name}, "https://me:hunter@shop.example/") for name in NAMES[:3]])
    assert "hunter" not in dump(wrapper.learned)
    assert wrapper.extract(markup % NAMES[3]).data == {"name": NAMES[3]}
    assert not any(misses(one, wrapper.extract(one.markup).data) for one in wrapper.learned.samples)


def test_a_stored_page_is_known_again():
    pages = [page_of(number, HIDING_PLACES, "s3cr3t") for number in range(2)]
    stored = elog.learn([(*page, "https://shop.example/") for page in pages]).learned.samples[0].markup
    assert [is_copy(stored, markup) for markup, _ in pages] == [True, False]


def test_nothing_that_the_commands_store_holds_a_secret(tmp_path, monkeypatch):
    def run(command):
        result = CliRunner().invoke(main, command.split())
        assert result.exit_code == 0, result.output

    (tmp_path / "pages").mkdir()
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path / "out")
    for number in range(3):
        markup, labels = page_of(number, HIDING_PLACES, "s3cr3t")
        for stem, text in (
            (f"old{number}", markup),
            (f"new{number}", markup.replace("h1", "h2").replace('"name" d', '"n" d')),
        ):
            (tmp_path / "pages" / f"{stem}.html").write_text(text)
            (tmp_path / "pages" / f"{stem}.json").write_text(json.dumps({"name": labels["name"]}))
    (tmp_path / "out/w.elog").write_text(
        "@model { name: text, twice: number }\n"
        'name(S, X) :- root(S), subelem(S, "//h1", X), subelem(S, "//meta[@property][@content != \'xxx\']", _).\n'
        'twice(S, X) :- root(S), subelem(S, "//a[@class=\'spec\']/@href", A), subtext(A, re("code=([0-9]+)"), C), X = 2 * number(C).'
    )
    run("learn ../pages/old*.html -o w.ocer")
    run("repair w.ocer ../pages/new*.html")
    run("companion w.elog ../pages/old*.html")
    written = elog.load("w.elog")
    assert written.extract(written.learned.samples[0].markup).data == {"name": NAMES[0], "twice": 18062}
    run("library init lib")
    for _ in range(2):
        run("library add w.elog ../pages/old0.html --library lib --base-url https://shop.example/?key=s3cr3t")
    run("monitor --library lib")
    assert len(list((tmp_path / "out/lib/wrappers/w/inputs").glob("*.html"))) == 1
    assert [file for file in (tmp_path / "out").rglob("*") if file.is_file() and b"s3cr3t" in file.read_bytes()] == []

    learned = elog.load("w.ocer").learned
    whole = replace(learned.samples[0], markup=(tmp_path / "pages" / learned.samples[0].name).read_text() + "\n")
    (tmp_path / "out/w.ocer").write_text(dump(replace(learned, samples=(whole, *learned.samples[1:]))))
    run("learn w.ocer -o w.ocer")
    assert "s3cr3t" not in (tmp_path / "out/w.ocer").read_text()
