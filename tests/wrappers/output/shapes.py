"""Short ways to write models, and random models with data that fits them."""

import io
from decimal import Decimal

from hypothesis import strategies as st

from elog.engine.model import Constraints, Field, Model
from elog.wrappers.output.writers import open_writer


def field(spec, content="text", **constraints):
    """`spec` is a key and its cardinality. `content` is a type, a list of fields, or `^` and an enclosing key."""
    key = spec.rstrip("?*+")
    if isinstance(content, list):
        shape = {"fields": tuple(content)}
    else:
        shape = {"refers_to": content[1:]} if content.startswith("^") else {"type": content}
    return Field(key, key, spec[len(key) :], constraints=Constraints(**constraints), **shape)


def model(*fields, **options):
    return Model(fields, **options)


def price(amount, currency="USD"):
    return {"amount": Decimal(amount), "currency": currency}


def record(data, status="success", **more):
    return {**data, "_source": "page.html", "_status": status, **more}


def written(format, model, *records, indent=False):
    stream = io.BytesIO()
    with open_writer(format, model, stream, indent=indent) as writer:
        for each in records:
            writer.write(each)
    return stream.getvalue()


THREAD = model(field("title"), field("comment*", [field("text"), field("reply*", "^comment")]))


def deep_thread(depth):
    replies = []
    for level in range(depth, 0, -1):
        replies = [{"text": str(level), "reply": replies}]
    return {"title": "deep", "comment": replies}


TEXTS = st.text(st.characters() | st.sampled_from('<>&"\r\n\t\0=\ud800\uffff'), max_size=6)
KEYS = st.sampled_from(["a", "b", "a.b", "a b", "a_b", "a.currency", "", "1", "é", "=x", "record", "xs:a"]) | TEXTS
DECIMALS = st.decimals(-1000, 1000, places=3)
SCALARS = TEXTS | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | DECIMALS | st.booleans()
JSON = st.recursive(
    st.none() | SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=3
)
VALUES = {
    "text": TEXTS,
    "url": TEXTS,
    "html": TEXTS,
    "date": st.dates().map(str),
    "datetime": st.datetimes().map(lambda moment: moment.isoformat()),
    "int": st.integers(-(10**20), 10**20),
    "number": st.integers() | st.floats(allow_nan=False, allow_infinity=False),
    "bool": st.booleans(),
    "price": st.fixed_dictionaries({"amount": DECIMALS, "currency": st.sampled_from([None, "EUR"])}),
    "json": JSON,
    "any": SCALARS,
    "isbn": JSON,
}


@st.composite
def _fields(draw, enclosing):
    keys = draw(st.lists(KEYS.filter(lambda key: not key.startswith("_")), min_size=1, max_size=3, unique=True))
    kinds = ["value"] + ["record"] * (len(enclosing) < 2) + ["reference"] * bool(enclosing)
    fields = []
    for key in keys:
        kind, pattern = draw(st.sampled_from(kinds)), draw(st.sampled_from("pq"))
        cardinality = draw(st.sampled_from(["?", "*"] if kind == "reference" else ["", "?", "*", "+"]))
        if kind == "value":
            shape = {"type": draw(st.sampled_from(list(VALUES)))}
        elif kind == "record":
            shape = {"fields": draw(_fields((*enclosing, pattern)))}
        else:
            shape = {"refers_to": draw(st.sampled_from(enclosing))}
        fields.append(Field(key, pattern, cardinality, **shape))
    return tuple(fields)


@st.composite
def cases(draw):
    """A model, and a record of any status."""
    shape = Model(draw(_fields(())), custom_types={"isbn": {}})
    status = draw(st.sampled_from(["success", "failure"]))

    def instance(each, scope, depth):
        if each.type:
            return draw(VALUES[each.type] if status == "success" else st.none() | VALUES[each.type])
        owner, scope = scope[each.refers_to] if each.refers_to else (each, scope)
        return fill(owner.fields, scope | {owner.pattern: (owner, scope)}, depth + 1)

    def fill(fields, scope, depth):
        data = {}
        for each in fields:
            least = int(each.required and status == "success")
            count = draw(st.integers(least, least if depth > 2 else 1 + each.repeats))
            items = [instance(each, scope, depth) for _ in range(count)]
            data[each.key] = items if each.repeats else next(iter(items), None)
        return data

    problems = [{"code": "missing", "field": draw(st.none() | TEXTS), "message": draw(TEXTS)}]
    return shape, record(fill(shape.fields, {}, 0), status, **({} if status == "success" else {"_problems": problems}))
