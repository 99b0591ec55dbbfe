from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from elog import InputError, UsageError
from elog.market import Offer, Pricing, Vocabulary
from elog.market.cells import barcode, barcodes_in
from elog.market.offers import roles_of

WORDS = Vocabulary()


def features(text, label="", vocabulary=WORDS):
    return [f"{name} {value} {unit}" for name, value, unit in vocabulary.features(text, label)]


@pytest.mark.parametrize(
    "text",
    ["HD 160GB", "hard disk size 160gb", "160 GB HDD", "Hard Drive: 0.16 TB", "H.D. 160 gigabytes", "hd 160,000 MB"],
)
def test_every_way_to_state_a_disk_gives_one_feature(text):
    assert WORDS.features(text) == [("size", Decimal(160), "GB")]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("8GB RAM 256GB SSD", ["memory 8 GB", "size 256 GB"]),
        ("RAM 8GB SSD 256GB", ["memory 8 GB", "size 256 GB"]),
        ('Full HD 15.6" display, 1.250 kg', ["screen 15.6 in", "weight 1.25 kg"]),
        ("1.250 g, 0,5 l, 75 cl", ["weight 1.25 kg", "volume 500 ml", "volume 750 ml"]),
        ("1024 MB RAM, 2-pack", ["memory 1 GB", "count 2 pcs"]),
        ("DC-50W, 3 in stock, 5 w/ case", []),
    ],
)
def test_features(text, wanted):
    assert features(text) == wanted


def test_a_column_names_a_bare_quantity():
    assert features("8192MB", "RAM") == ["memory 8 GB"]
    assert features("2 m", "Cable Length") == ["cable length 2 m"]


def test_case_accents_acronyms_and_synonyms():
    assert WORDS.phrase("U.S.B. Café™ HDD, Wi-Fi, GREY v7.0") == "usb cafe hard disk wifi gray v7"
    assert WORDS.phrase("KX-BLK") == "kx blk"


def test_own_words_outweigh_learned_ones_and_may_run_in_a_circle(write):
    own = Vocabulary.read(
        write("words.csv", "Word;Means;Kind\nlaptop;notebook;\nnotebook;laptop;\ntank;water tank;feature\n")
    )
    assert own.phrase("Laptop") == own.phrase("notebook")
    assert features("Tank 1,5 l", vocabulary=own) == ["water tank 1.5 l"]
    assert own.with_learned({"laptop": "bag", "prem": "premium"}).phrase("laptop prem") == "laptop premium"
    with pytest.raises(InputError, match=r"bad\.csv:2: .*`synonym` or `feature`"):
        Vocabulary.read(write("bad.csv", "word,means,kind\na,b,unit\n"))


@given(st.text(st.sampled_from('0129.,- "gbkmlHD&<>;/é٣½\0'), max_size=30))
def test_any_text_can_be_cleansed(text):
    assert all(feature.value >= 0 for feature in WORDS.features(text))
    assert all(chunk and " " not in chunk for chunk in WORDS.cleanse(text)[0])


def test_barcodes():
    forms = ["036000291452", "0036000291452", "36000291452", "00036000291452", "0 36000 29145 2", "36000291452.0"]
    assert set(map(barcode, forms)) == {"0036000291452"}
    assert list(map(barcode, ["036000291453", "0000000000000", "9999999999994", "4.04583E+12", ""])) == [None] * 5
    assert barcodes_in("EAN 4045827397809, part X4045827397809") == ["4045827397809"]


def test_only_the_users_rates_convert():
    pricing = Pricing("eur", {"USD": "0,92"})
    assert pricing.convert(Decimal("10.05"), "USD") == (Decimal("9.25"), "EUR")
    assert pricing.convert(Decimal(10), "GBP") == (10, "GBP")
    assert pricing.convert(Decimal(10), None) == (10, "EUR")


@pytest.mark.parametrize(
    "given", [(None, {"USD": 1}), ("EUR", {"USD": 0}), ("EUR", {"USD": "nan"}), ("EUR", {"XQZ": 1})]
)
def test_bad_rates(given):
    with pytest.raises(UsageError):
        Pricing(*given)


def test_roles_are_found_in_the_cells_when_headers_say_nothing():
    rows = [
        ("Norvik Aero slim notebook", "NA-2820", "4045827397809", "799,00 €", "black", "https://a.example/1"),
        ("Lumen View office monitor", "LV-7430", "4045827401063", "179,00 €", "black", "https://a.example/2"),
    ]
    roles = roles_of([Offer("a", str(n), dict(zip("abcdef", row, strict=True))) for n, row in enumerate(rows)])
    assert list(roles.values()) == ["name", "model", "barcode", "price", "attribute", "ignored"]


def test_a_header_that_its_cells_belie_is_not_believed():
    roles = roles_of([Offer("a", "1", {"Product Title": "Lamp", "Price Band": "upper", "Ship Weight": "2 kg"})])
    assert roles == {"Product Title": "name", "Price Band": "attribute", "Ship Weight": "attribute"}
