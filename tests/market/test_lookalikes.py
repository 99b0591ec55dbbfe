"""A product against its accessories, packs and variants."""

import runpy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elog.market import Offer, match
from tests.support import REPO, command

KEYS = ("a", "1"), ("b", "1")


def offer(source, text, id="1", **columns):
    name, _, price = text.partition(" @ ")
    return Offer(source, id, {"name": name, "price": price, **columns})


def outcome(*offers):
    matching = match(offers)
    if matching.pairs:
        return "matched" if matching.pairs[0].reason else "likely"
    return "review" if matching.doubtful else "apart"


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        ("Apple iPhone 15 Pro 128GB @ 1099", "Case for Apple iPhone 15 Pro 128GB @ 19", "accessory"),
        ("Apple iPhone 15 Pro 128GB", "Case for Apple iPhone 15 Pro 128GB", "accessory"),
        ("Sonora Calm SC-1420 @ 149", "Sonora Calm SC-1420 replacement ear pads @ 12", "accessory"),
        ("Norvik Aero 15", "Gizmo compatible with Norvik Aero 15", "accessory"),
        ("Norvik Aero 15", "For Norvik Aero 15 case", "accessory"),
        ("Norvik Play console @ 300", "Norvik Play console + Kart Racer @ 350", "bundle"),
        ("Tessel Cola 250ml", "Tessel Cola 250ml x24", "packs"),
        ("Altura Jeans 32/32", "Altura Jeans 34/32", "number"),
        ("Sonora Calm SC-1420", "Sonora Calm SC-1420 Ersatzpolster", "accessory"),
        ("Sonora Calm SC-1420 @ 149", "Gizmo pour Sonora Calm SC-1420 @ 139", "accessory"),
        ("Sonora Calm SC-1420 @ 149", "Sonora Calm SC-1420 gizmo @ 12", "adds to the other's name"),
        ("Sonora Calm SC-1420 @ 149", "Sonora Calm SC-1420 @ 12", "several times"),
        ("Duracell Plus AA 4 pack", "Duracell Plus AA, pack of 24", "packs"),
        ("Tessel Olivenöl 500 ml @ 6", "Tessel Olivenöl 2 x 500 ml @ 11", "packs"),
        ("Tessel Weinglas 6er Set", "Tessel Weinglas Doppelpack", "packs"),
        ("Tessel Rioja 750 ml", "Tessel Rioja 6x0,75l", "packs"),
        ("Norvik Play console @ 300", "Norvik Play console bundle @ 350", "bundle"),
        ("Norvik Aero 15 Pro", "Norvik Aero 15 Pro Max", "editions"),
        ("Norvik Aero S24", "Norvik Aero S24+", "editions"),
        ("Norvik Aero 8 128GB", "Norvik Aero 8a 128GB", "number"),
        ("Norvik Buds (2nd generation)", "Norvik Buds (3rd generation)", "number"),
        ("Norvik Aero NA-2820 128GB", "Norvik Aero NA-2820 256GB", "quantities"),
        ("Altura Trail Jacke rot", "Altura Trail Jacke schwarz", "colours"),
        ("Altura Trail jacket size M", "Altura Trail jacket size L", "variants"),
        ("Altura Quelle Sprudel 1 l", "Altura Quelle Naturell 1 l", "word"),
        ("Norvik Aero NA-2820 @ 799", "Norvik Aero NA-2820 (generalüberholt) @ 699", "only one is new"),
    ],
)
def test_a_lookalike_is_not_matched(ours, theirs, cause):
    for first, second in ((ours, theirs), (theirs, ours)):
        matching = match([offer("a", first), offer("b", second)])
        assert matching.pairs == []
        assert cause in matching.explain(*KEYS).splitlines()[2]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("Sonora Calm SC-1420 headphones @ 149", "Sonora Calm SC-1420 headphones with case @ 139"),
        ("Sonora Calm SC-1420 Kopfhörer", "Sonora Calm SC-1420 Kopfhörer inkl. Tasche"),
        ("Sonora Calm SC-1420 @ 149", "Sonora Calm SC-1420 wireless headphones @ 89"),
        ("Sonora Calm headphones", "Sonora Calm headphones for running"),
        ("Granite Armor case for Aero 15", "Granite Aero 15 Armor case"),
        ("Duracell Plus AA 4-pack", "Duracell Plus AA, 4er Pack"),
        ("Tessel Rioja 6 x 750 ml", "Tessel Rioja 0,75 l (case of 6)"),
        ("Tessel Spaghetti 500 g @ 2", "Tessel Spaghetti 500 g (1er Pack) @ 1.50"),
        ("Norvik Aero 15.6 inch notebook", 'Norvik Aero 15" notebook'),
        ("Norvik Aero S24+", "Norvik Aero S24 Plus"),
        ("Lumen Nano 20W charger", "Lumen Nano 20W charger for Aero 15 Pro"),
        ("Altura + Tessel drill", "Altura & Tessel drill"),
        ("Duracell Plus AA 4 pack @ 4.49", "Duracell Plus AA batteries 4 pack @ 4.99"),
        ("Norvik Aero NA-2820 refurbished", "Renewed Norvik Aero NA-2820"),
    ],
)
def test_a_match_that_looks_like_a_lookalike(ours, theirs):
    assert outcome(offer("a", ours), offer("b", theirs)) == "matched"


def test_a_column_states_the_condition():
    ours, name = offer("a", "Norvik Aero NA-2820"), "Norvik Aero NA-2820"
    assert outcome(ours, offer("b", name, Zustand="Gebraucht - gut")) == "apart"
    assert outcome(ours, offer("b", name, condition="new")) == "matched"


def test_the_price_decides_how_sure_a_difference_is():
    ours = offer("a", "Granite Armor Aero 15 @ 20")
    outcomes = [outcome(ours, offer("b", f"Granite Armor Aero 15 case @ {price}")) for price in (19, 15, 13, 4)]
    assert outcomes == ["matched", "likely", "review", "apart"]


def test_a_barcode_outweighs_a_difference():
    code = {"ean": "4045827397809"}
    assert outcome(offer("a", "Norvik Aero", **code), offer("b", "Norvik Aero Pro", **code)) == "matched"


def test_a_namesake_at_a_tenth_of_the_price_does_not_ride_along():
    theirs = [offer("b", "Sonora Calm SC-1420 @ 14"), offer("b", "Sonora Calm SC-1420 @ 139", "2")]
    assert [pair.right.id for pair in match([offer("a", "Sonora Calm SC-1420 @ 149"), *theirs]).pairs] == ["2"]


def test_a_second_listing_is_likely_but_a_second_variant_is_not():
    def pairs(*names):
        theirs = [offer("b", name, str(at)) for at, name in enumerate(names)]
        return [bool(pair.reason) for pair in match([offer("a", "Sonora Calm SC-1420 headphones"), *theirs]).pairs]

    assert len(pairs("Sonora Calm SC-1420 headphones, boxed", "Sonora Calm SC-1420 wireless headphones")) == 2
    assert pairs("Sonora Calm SC-1420 headphones red", "Sonora Calm SC-1420 headphones blue") in ([], [False])


@pytest.mark.parametrize("with_partners", [True, False])
def test_a_catalogue_of_lookalikes(with_partners):
    families = runpy.run_path(str(REPO / "benchmarks/catalogues.py"))["lookalikes"]()
    offers = [each for family in families for each in family if with_partners or " same " not in each.id]
    joined = [(pair.left.id.split()[0], *pair.right.id.split()[:2]) for pair in match(offers).pairs if pair.reason]
    right = sum(ours == theirs and kind == "same" for ours, theirs, kind in joined)
    assert len(joined) - right <= 2
    assert right >= 0.85 * len(families) * with_partners


WORDS = st.sampled_from(
    [
        "for",
        "with",
        "case",
        "pro",
        "2",
        "x",
        "500ml",
        "pack",
        "of",
        "8a",
        "8",
        "used",
        "+",
        "w/",
        "m",
        "l",
        "kit",
        "aero",
        "0",
        "pcs",
        "1st",
    ]
)
NAMES = st.lists(WORDS, max_size=7).map(" ".join)


@settings(max_examples=60, derandomize=True)
@given(NAMES, NAMES, st.sampled_from(["", "0", "3", "10", "90"]))
def test_the_order_of_the_shops_does_not_matter(first, second, price):
    offers = offer("a", f"Norvik {first} @ 10"), offer("b", f"Norvik {second} @ {price}")
    assert outcome(*offers) == outcome(*offers[::-1])
    assert outcome(offers[0], Offer("b", "1", offers[0].values)) == "matched"


def test_doubt_goes_to_review_and_not_to_alerts(write, tmp_path):
    write("You.csv", "id,name,price\n1,Norvik Aero 15,999 EUR\n2,Sonora Calm SC-1420,149 EUR\n3,Tessel tea,4 EUR\n")
    write("Barn.csv", "id,name,price\nx,Norvik Aero 15 mini,799 EUR\ny,Sonora Calm SC1420,139 EUR\n")
    command("warehouse", "load", "m.db", "You.csv", "Barn.csv", cwd=tmp_path)
    alerts = command("report", "alerts", "m.db", "--own", "You", cwd=tmp_path).stdout.decode()
    assert ("Sonora" in alerts, "Norvik" in alerts) == (True, False)
    assert b"Aero 15 mini" in command("warehouse", "review", "m.db", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("ours", "theirs", "wanted"),
    [
        ("Tessel Cola 1.5 l @ 2", "Tessel Cola Zero 1.5 l @ 2", "likely"),
        ("Altura Samba black", "Altura Samba black white", "likely"),
        ("Norvik Aero 15 128GB Midnight", "Aero 15 Starlight 128 GB by Norvik", "likely"),
        ("Norvik Aero 15", "Norvik Aero 15 Midnight", "matched"),
        ("Sonora Calm", "Sonora Calm headphones", "matched"),
        ("Calm headphones", "Sonora Calm headphones", "matched"),
        ("Sonora Calm SC-1420", "Sonora Calm SC-1420 foldable", "matched"),
    ],
)
def test_a_word_that_may_name_a_variant_waits_for_review(ours, theirs, wanted):
    assert outcome(offer("a", ours), offer("b", theirs)) == wanted
