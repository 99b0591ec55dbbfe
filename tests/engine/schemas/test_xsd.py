"""Models from XML Schemas. Two validators judge the output: libxml2's and xmlschema's."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import xmlschema
from lxml import etree

import elog
from elog.engine.builtins.registry import Catalog
from elog.frontends.checker import check_path
from elog.jobs.ledger.models import merged_model, model_as_json, model_from_json
from tests.wrappers.output.shapes import written


def xsd(body, attributes=""):
    return f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" {attributes}>\n{body}\n</xs:schema>'


def root(content, more="", attributes=""):
    return xsd(f'<xs:element name="Doc"><xs:complexType>{content}</xs:complexType></xs:element>{more}', attributes)


def sequence(*elements):
    return f"<xs:sequence>{''.join(elements)}</xs:sequence>"


def element(name, kind="xs:string", more=""):
    return f'<xs:element name="{name}" type="{kind}" {more}/>'


def restricted(base, facets):
    return root(
        sequence(element("v", "T")),
        f'<xs:simpleType name="T"><xs:restriction base="{base}">{facets}</xs:restriction></xs:simpleType>',
    )


def is_valid(document):
    by_libxml2 = etree.XMLSchema(file="m.xsd").validate(etree.fromstring(document))
    return by_libxml2 and xmlschema.XMLSchema("m.xsd").is_valid(document.decode())


def valid_xml(wrapper, page):
    result = wrapper.extract(page)
    assert result, result.problems
    assert is_valid(written("xml", wrapper.model, result.to_dict(), indent=True))
    document = written("xml", wrapper.model, result.to_dict())
    assert is_valid(document)
    return document.decode().splitlines()[-1]


SHOP = """
<xs:element name="Offer" type="t:Special"/>
<xs:complexType name="Base">
  <xs:sequence><xs:element name="ProductName" type="xs:token"/><xs:group ref="t:Money"/></xs:sequence>
  <xs:attributeGroup ref="t:Keys"/>
</xs:complexType>
<xs:complexType name="Special"><xs:complexContent><xs:extension base="t:Base"><xs:sequence>
  <xs:element name="Weight"><xs:complexType><xs:simpleContent><xs:extension base="xs:decimal">
    <xs:attribute name="unit" type="xs:string" use="required"/>
  </xs:extension></xs:simpleContent></xs:complexType></xs:element>
  <xs:element name="Until" type="xs:date" nillable="true"/>
  <xs:element name="Tags"><xs:complexType><xs:sequence maxOccurs="unbounded"><xs:element name="Tag" type="xs:string"/></xs:sequence></xs:complexType></xs:element>
  <xs:element name="Note" type="xs:string" minOccurs="0"/>
  <xs:any namespace="##other" minOccurs="0"/>
</xs:sequence></xs:extension></xs:complexContent></xs:complexType>
<xs:group name="Money"><xs:sequence><xs:element name="unit-price"><xs:complexType><xs:simpleContent><xs:extension base="xs:decimal">
  <xs:attribute name="currency" use="required"><xs:simpleType><xs:restriction base="xs:string"><xs:enumeration value="EUR"/></xs:restriction></xs:simpleType></xs:attribute>
</xs:extension></xs:simpleContent></xs:complexType></xs:element></xs:sequence></xs:group>
<xs:attributeGroup name="Keys"><xs:attribute name="ID" type="xs:int" use="required"/><xs:attribute name="version" fixed="1.0" use="required"/></xs:attributeGroup>
"""
SHOP_RULES = [
    "product_name = //h1",
    "unit_price = //b",
    "weight = //i",
    "weight.unit = @title",
    "until = //time",
    "tag = //li",
    "id = //h1/@id",
]
SHOP_PAGE = '<h1 id="7">Saw &amp; file</h1><b>12,50 €</b><i title="kg">0.0000002</i><li>a</li><li>b</li>'


@pytest.mark.parametrize(
    "forms", ['elementFormDefault="qualified"', "", 'elementFormDefault="qualified" attributeFormDefault="qualified"']
)
def test_output_is_the_schema_s_document(load, forms):
    wrapper = load(xsd(SHOP, f'targetNamespace="urn:shop" xmlns:t="urn:shop" {forms}'), *SHOP_RULES)
    document = valid_xml(wrapper, SHOP_PAGE)
    if forms == 'elementFormDefault="qualified"':
        assert document.partition('instance"')[2] == (
            ' ID="7" version="1.0"><ProductName>Saw &amp; file</ProductName><unit-price currency="EUR">12.50</unit-price>'
            '<Weight unit="kg">0.0000002</Weight><Until xsi:nil="true"/><Tags><Tag>a</Tag><Tag>b</Tag></Tags></Offer>'
        )
        assert wrapper.extract(SHOP_PAGE).data["Weight"] == {"value": 2e-7, "unit": "kg"}


def test_a_price_s_currency_meets_the_attribute_s_type(load):
    wrapper = load(xsd(SHOP, 'targetNamespace="urn:shop" xmlns:t="urn:shop"'), *SHOP_RULES)
    assert [str(wrapper.extract(SHOP_PAGE.replace("€", sign)).problems[0]) for sign in ("GBP", "")] == [
        'unit-price: its currency: "GBP" is not one of: EUR',
        "unit-price: its currency: none found",
    ]


def test_a_job_s_ledger_keeps_the_document_s_form(load):
    wrapper = load(xsd(SHOP, 'targetNamespace="urn:shop" xmlns:t="urn:shop"'), *SHOP_RULES)
    stored = merged_model([model_from_json(model_as_json(wrapper.model))] * 2)
    assert is_valid(written("xml", stored, wrapper.extract(SHOP_PAGE).to_dict()))


def facet(name, *values):
    return "".join(f'<xs:{name} value="{value}"/>' for value in values)


@pytest.mark.parametrize(
    ("base", "facets", "good", "bad"),
    [
        ("xs:string", facet("enumeration", "new", "used"), "used", "Used"),
        ("xs:string", facet("length", 3), "abc", "ab"),
        ("xs:string", facet("maxLength", 3), "a😀c", "abcd"),
        ("xs:string", facet("pattern", r"[A-Z]{2}\d", "x"), "x", "AB12"),
        ("xs:string", facet("pattern", r"\w+"), "äb", "a_b"),
        ("xs:string", facet("pattern", r"[a-z-[aeiou]]+\p{Lu}"), "xyÄ", "xaÄ"),
        ("xs:string", facet("pattern", r"^a$"), "^a$", "a"),
        ("xs:decimal", facet("minExclusive", 0), "0.5", "0"),
        ("xs:decimal", facet("maxExclusive", 1), "0.5", "1"),
        ("xs:decimal", facet("fractionDigits", 2), "19.99", "1.2345"),
        ("xs:decimal", facet("totalDigits", 3), "0.25", "12.25"),
        ("xs:decimal", facet("pattern", r"\d+\.\d{2}"), "12.50", "1.2345"),
        ("xs:decimal", facet("enumeration", "0.1", "7.0"), "0.1", "0.2"),
        ("xs:integer", facet("pattern", r"\d{5}"), "01234", "123456"),
        ("xs:boolean", facet("pattern", "1"), "yes", "no"),
        ("xs:unsignedByte", "", "255", "256"),
        ("xs:positiveInteger", facet("maxInclusive", 5), "5", "0"),
        ("xs:int", "", "-5", "3000000000"),
        ("xs:date", facet("minExclusive", "2020-01-01"), "2 January 2020", "1 January 2020"),
        ("xs:dateTime", facet("maxInclusive", "2020-01-01T12:00:00"), "2020-01-01 11:00", "2020-01-01 13:00"),
        ("xs:duration", "", "2 weeks", "soon"),
        ("xs:anyURI", "", "https://[::1]/5%/a?b[0]=%20#c#d", "no address"),
        ("xs:time", "", "12:30:00", "12:30"),
        ("xs:gYear", facet("minInclusive", 1900), "1999", "1899"),
        ("xs:gYear", facet("minInclusive", 1900), "since 1999", "12345"),
        ("xs:language", "", "de-CH", "de CH"),
        ("xs:NMTOKEN", "", "a-1", "a 1"),
        ("xs:ID", "", "a1", "1a"),
        ("xs:hexBinary", "", "0aFF", "0aF"),
    ],
)
def test_a_value_that_breaks_a_facet_is_no_success(load, base, facets, good, bad):
    wrapper = load(restricted(base, facets), "v = //p")
    valid_xml(wrapper, f"<p>{good}</p>")
    assert wrapper.extract(f"<p>{bad}</p>").status == "failure"


def test_facets_add_up_along_named_types(load):
    types = f"""<xs:simpleType name="A"><xs:restriction base="xs:string">{facet("pattern", "[a-z]+")}</xs:restriction></xs:simpleType>
    <xs:complexType name="B"><xs:simpleContent><xs:extension base="A"/></xs:simpleContent></xs:complexType>
    <xs:complexType name="C"><xs:simpleContent><xs:restriction base="B">{facet("maxLength", 2)}</xs:restriction></xs:simpleContent></xs:complexType>"""
    wrapper = load(root(sequence(element("v", "C")), types), "v = //p")
    assert [wrapper.extract(f"<p>{text}</p>").status for text in ("ab", "abc", "a1")] == [
        "success",
        "failure",
        "failure",
    ]


def test_an_id_is_unique_in_the_document(load):
    item = '<xs:element name="item" maxOccurs="unbounded"><xs:complexType><xs:attribute name="id" type="xs:ID"/></xs:complexType></xs:element>'
    wrapper = load(root(sequence(item)), "item = //p", "item.id = @title")
    assert valid_xml(wrapper, '<p title="a"><p title="b">') == '<Doc><item id="a"/><item id="b"/></Doc>'
    assert (
        str(wrapper.extract('<p title="a"><p title="a">').problems[0])
        == "item[1].id: it must be unique, but equals item[0].id"
    )


def test_a_recursive_type_is_a_thread(load):
    many = 'minOccurs="0" maxOccurs="unbounded"'
    node = f'<xs:complexType name="N">{sequence(element("name"), element("sub", "N", many))}</xs:complexType>'
    rules = ["top = //body/div", "top.sub = div", "sub.sub = div", "top.name = b", "sub.name = b"]
    wrapper = load(root(sequence(element("top", "N")), node), *rules)
    page = "<div><b>a</b><div><b>b</b><div><b>c</b></div></div></div>"
    assert (
        valid_xml(wrapper, page)
        == "<Doc><top><name>a</name><sub><name>b</name><sub><name>c</name></sub></sub></top></Doc>"
    )


def test_an_attribute_and_an_element_may_share_a_name(load):
    wrapper = load(root(sequence(element("id")) + '<xs:attribute name="id"/>'), "id = //b", "id_2 = //i")
    assert valid_xml(wrapper, "<b>x</b><i>y</i>") == '<Doc id="y"><id>x</id></Doc>'


def test_several_inputs_share_a_root_that_is_a_list(load):
    content = sequence(element("note", more='minOccurs="0"'), element("v", more='maxOccurs="unbounded"'))
    wrapper = load(root(content + '<xs:attribute name="version" fixed="1" use="required"/>'), "v = //p")
    stored = model_from_json(json.loads(json.dumps(model_as_json(wrapper.model))))
    document = written("xml", stored, *(wrapper.extract(f"<p>{n}</p>").to_dict() for n in range(3)))
    assert is_valid(document)
    assert etree.fromstring(document).xpath("v/text()") == ["0", "1", "2"]


def test_other_roots_stand_side_by_side_with_their_problems(load):
    wrapper = load(restricted("xs:string", facet("maxLength", 1)), "v = //p")
    records = etree.fromstring(
        written("xml", wrapper.model, *(wrapper.extract(f"<p>{text}</p>").to_dict() for text in ("a", "?>--")))
    )
    assert [is_valid(etree.tostring(one)) for one in records.iterfind("Doc")] == [True, False]
    assert [one.get("status") for one in records.xpath("processing-instruction('elog')")] == ["success", "failure"]
    assert records.xpath("processing-instruction('elog-problem')")[0].get("code") == "constraint"


UNION = '<xs:simpleType name="T"><xs:union memberTypes="xs:int xs:date"/></xs:simpleType>'


@pytest.mark.parametrize(
    ("schema", "construct", "place"),
    [
        (root(f"<xs:choice>{element('v')}{element('w')}</xs:choice>"), "`xs:choice`", "<xs:choice"),
        (root(sequence(element("v"), "<xs:any/>")), "`xs:any`", "<xs:any"),
        (
            root(f'<xs:sequence maxOccurs="2">{element("v")}{element("w")}</xs:sequence>'),
            "`xs:sequence`",
            "<xs:sequence",
        ),
        (root(sequence(element("v", "T")), UNION), "`xs:union`", "<xs:union"),
        (root(sequence(element("v", "xs:NMTOKENS"))), "`xs:list`", "v"),
        (root(sequence(element("v", "xs:IDREF"))), "`xs:IDREF`", "v"),
        (root(sequence(element("v"), element("w"), element("v"))), "a second `v`", "v"),
        (
            root(sequence(element("v"))).replace("<xs:complexType", '<xs:complexType mixed="true"'),
            "`mixed`",
            "<xs:complexType",
        ),
        (root(sequence(element("v")) + '<xs:assert test="v"/>'), "`xs:assert`", "<xs:assert"),
        (
            root(sequence(element("v"))).replace(
                "</xs:element>",
                '<xs:unique name="u"><xs:selector xpath="v"/><xs:field xpath="."/></xs:unique></xs:element>',
            ),
            "`xs:unique`",
            "u",
        ),
        (
            restricted("xs:duration", facet("maxInclusive", "P1D")),
            "`xs:maxInclusive` on `xs:duration`",
            "<xs:maxInclusive",
        ),
        (root(sequence(element("v", "Nowhere"))), "unknown type 'Nowhere'", "v"),
        (root(sequence(element("v")))[:-3], "not well-formed", "</xs:sche"),
        ("<Doc><v>1</v></Doc>", "no XML Schema", "<Doc"),
    ],
    ids=lambda value: value[:12],
)
def test_what_no_model_expresses_is_named_at_its_place(refusal, schema, construct, place):
    error = refusal(schema, "v = //p", "w = //i")
    assert construct in error.message
    assert (error.code, error.span.source.name, error.span.text) == ("schema", "m.xsd", place)


def test_in_an_unused_optional_field_that_is_only_a_note(load):
    wrapper = load(root(sequence(element("v"), element("w", "T", 'minOccurs="0"')), UNION), "v = //p")
    assert valid_xml(wrapper, "<p>a</p>") == "<Doc><v>a</v></Doc>"
    (note,) = check_path(Path("w.elog"), Catalog()).diagnostics
    assert (note.severity, note.message) == ("note", "a model cannot express `xs:union`, so `w` stays empty")


def test_the_root_is_the_element_that_no_other_uses_or_is_named(load, refusal):
    schema = root(sequence('<xs:element ref="v"/>'), element("v"))
    assert valid_xml(load(schema, "v = //p"), "<p>a</p>") == "<Doc><v>a</v></Doc>"
    two = root(
        sequence(element("v")),
        f'<xs:element name="Other"><xs:complexType>{sequence(element("v"))}</xs:complexType></xs:element>',
    )
    assert refusal(two, "v = //p").message.endswith("root: Doc, Other")
    assert valid_xml(load(two, "v = //p", part="#Other"), "<p>a</p>") == "<Other><v>a</v></Other>"
    assert valid_xml(load(xsd(element("v", "xs:int")), "v = //p"), "<p>3</p>") == "<v>3</v>"


def test_includes_and_imports_within_the_folder(load, tmp_path):
    (tmp_path / "common types").mkdir()
    (tmp_path / "common types/a.xsd").write_text(xsd('<xs:include schemaLocation="../b.xsd"/>'))
    (tmp_path / "b.xsd").write_text(xsd('<xs:simpleType name="T"><xs:restriction base="xs:int"/></xs:simpleType>'))
    (tmp_path / "c.xsd").write_text(xsd(element("w"), 'targetNamespace="urn:c"'))
    head = '<xs:include schemaLocation="common%20types/a.xsd"/><xs:import namespace="urn:c" schemaLocation="c.xsd"/>'
    schema = root(sequence(element("v", "T"), '<xs:element ref="c:w"/>'), attributes='xmlns:c="urn:c"').replace(
        "\n", head, 1
    )
    assert (
        valid_xml(load(schema, "v = //p", "w = //p"), "<p>1</p>")
        == '<Doc xmlns:ns1="urn:c"><v>1</v><ns1:w>1</ns1:w></Doc>'
    )


def test_xml_s_own_attributes_need_no_download(load):
    head = '<xs:import namespace="http://www.w3.org/XML/1998/namespace" schemaLocation="http://127.0.0.1:9/xml.xsd"/>'
    wrapper = load(
        root(sequence(element("v")) + '<xs:attribute ref="xml:lang"/>').replace("\n", head, 1),
        "v = //p",
        "lang = //@lang",
    )
    assert b'<Doc xml:lang="de">' in written("xml", wrapper.model, wrapper.extract('<p lang="de">a</p>').to_dict())


@pytest.mark.parametrize("kind", ["xsd", "json"])
@pytest.mark.parametrize(
    "location",
    [
        "../secret.{kind}",
        "{top}/secret.{kind}",
        "link.{kind}",
        "up/secret.{kind}",
        "%2e%2e/secret.{kind}",
        "file://{top}/secret.{kind}",
        "http://127.0.0.1:9/a.{kind}",
    ],
)
def test_a_schema_stays_in_its_folder(tmp_path, kind, location):
    folder, location = tmp_path / "schemas", location.format(top=tmp_path, kind=kind)
    folder.mkdir()
    (tmp_path / f"secret.{kind}").write_text(
        root(sequence(element("v"))) if kind == "xsd" else '{"properties": {"v": {}}}'
    )
    (folder / f"link.{kind}").symlink_to(tmp_path / f"secret.{kind}")
    (folder / "up").symlink_to(tmp_path)
    (folder / f"m.{kind}").write_text(
        xsd(f'<xs:include schemaLocation="{location}"/>') if kind == "xsd" else f'{{"$ref": "{location}"}}'
    )
    (tmp_path / "w.elog").write_text(f'@model from "schemas/m.{kind}"\nv(X) :- leaf(X).')
    with pytest.raises(
        elog.ProgramError, match="reaches no URL" if "://" in location else "outside the schema's folder"
    ):
        elog.load(tmp_path / "w.elog")


@pytest.mark.parametrize(
    "entity", ['<!ENTITY e "aaaa">', '<!ENTITY e SYSTEM "w.elog">', '<!ENTITY % e SYSTEM "w.elog">']
)
def test_entities_are_refused(refusal, entity):
    error = refusal(f"<!DOCTYPE xs:schema [{entity}]>" + root(sequence(element("v"))), "v = //p")
    assert (error.message, error.span.text) == ("a schema may declare no entity, and `e` is one", "<!ENTITY")


def test_a_schema_that_doubles_at_each_level_is_refused(refusal):
    contents = (sequence(element("a", f"T{n + 1}"), element("b", f"T{n + 1}")) for n in range(40))
    types = (f'<xs:complexType name="T{n}">{content}</xs:complexType>' for n, content in enumerate(contents))
    schema = root(
        sequence(element("a", "T0")),
        "".join(types) + f'<xs:complexType name="T40">{sequence(element("v"))}</xs:complexType>',
    )
    assert "more than 5,000 fields" in refusal(schema, "v = //p").message


def test_other_runs_do_not_import_xmlschema(load):
    load({"properties": {"v": {"type": "string"}}}, "v = //p")
    code = "import elog, sys; w = elog.load('w.elog'); w.extract('<p>a'); w.xml_schema(); sys.exit('xmlschema' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_nillable_element_of_a_repeated_group_must_be_there(load):
    nillable = element("v", more='nillable="true"')
    wrapper = load(root(f'<xs:sequence maxOccurs="unbounded">{nillable}</xs:sequence>'), "v = //p")
    assert [wrapper.extract(page).status for page in ("<p>a</p>", "<b>a</b>")] == ["success", "failure"]


@pytest.mark.parametrize("counts", ["", 'minOccurs="0"', 'maxOccurs="3"'])
@pytest.mark.parametrize(
    ("rules", "content"), [(["v = //p"], "<v>a</v>"), (["w = //p", "y = //p"], "<w>a</w><y>a</y>")]
)
def test_a_choice_of_which_rules_fill_one_branch(load, counts, rules, content):
    inner = sequence(element("w"), f"<xs:choice>{element('x')}{element('y')}</xs:choice>")
    wrapper = load(root(f"<xs:choice {counts}>{element('v')}{inner}</xs:choice>"), *rules)
    assert valid_xml(wrapper, "<p>a</p>") == f"<Doc>{content}</Doc>"
    assert wrapper.extract("<b>a</b>").status == ("success" if "minOccurs" in counts and len(rules) == 1 else "failure")


ROWS = element("row", more='maxOccurs="unbounded"')


def run_each(*options):
    Path("p.html").write_text("<h1>c</h1><p>a</p><p>b</p>")
    arguments = [sys.executable, "-m", "elog", "run", "w.elog", "p.html", "p.html", "--each", "row", *options]
    return subprocess.run(arguments, capture_output=True, check=False)


def test_each_writes_the_schema_s_document_without_its_optional_fields(load):
    version = '<xs:attribute name="version" fixed="2" use="required"/>'
    load(root(sequence(element("title", more='minOccurs="0"'), ROWS) + version), "title = //h1", "row = //p")
    document = run_each("--format", "xml").stdout
    assert is_valid(document)
    assert [one.text for one in etree.fromstring(document).iter("row")] == ["a", "b", "a", "b"]


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ([element("title"), ROWS], "`Doc` needs `title` too"),
        ([ROWS.replace("unbounded", "3")], "at most 3"),
        ([ROWS.replace("xs:string", "xs:ID")], "`row` is an `xs:ID`"),
    ],
)
def test_each_refuses_a_document_that_might_be_invalid(load, elements, cause):
    load(root(sequence(*elements)), "title = //h1", "row = //p")
    ran = run_each("--format", "xml")
    assert (ran.returncode, ran.stdout) == (2, b"")
    assert cause in ran.stderr.decode()


def test_an_id_is_unique_in_a_whole_stream(load):
    wrapper = load(
        root(sequence(element("title", "xs:ID"), ROWS.replace("xs:string", "xs:ID"))), "title = //h1", "row = //p"
    )
    records = wrapper.stream(
        "https://a.example/", {"https://a.example/": "<h1>b</h1><p>a</p><p>b</p><p>a</p>"}, each="row"
    )
    assert [next(records).status for _ in range(3)] == ["success", "success", "failure"]
    with pytest.raises(elog.StreamError, match=r"equals row\[1\]"):
        next(records)
