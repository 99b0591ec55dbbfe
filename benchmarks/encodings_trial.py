"""How often each detector of character encodings reads an undeclared file rightly.

python benchmarks/encodings_trial.py [-v]

It tries those of chardet, charset-normalizer, faust-cchardet and chardetng-py that are installed, and turbohtml.
Short files hold one to three shop words, sparse ones one such word or some £ signs among English rows, and long ones
the names of countries, from Babel's data, or shop words after 2,000 English rows.
"""

import sys
from collections import Counter
from importlib import import_module

from babel import Locale

from elog.text import encoding_of, python_codec

# The family, the language, its encodings, and shop words.
SAMPLES = [
    ("Western", "en", ["cp1252"], "£5 5€ Chef’s café 20°C Acme® ½ naïve"),
    ("Western", "fr", ["cp1252"], "crème café théière poêle cuillère fenêtre écran gâteau"),
    ("Western", "de", ["cp1252"], "Größe Tür Kühlschrank Löffel Gerät Straße Bücher Müller"),
    ("Western", "es", ["cp1252"], "lámpara niño sartén cañón jamón azúcar baño teléfono"),
    ("Western", "pt", ["cp1252"], "lâmpada fogão maçã preço colchão sofá coração pão"),
    ("Western", "sv", ["cp1252"], "kök dörr fåtölj säng skåp glödlampa väska rör"),
    ("Central", "pl", ["cp1250", "iso8859-2"], "żarówka łóżko krzesło książka ręcznik świeca nóż garnek"),
    ("Central", "cs", ["cp1250", "iso8859-2"], "žárovka židle stůl lžíce nůž hrneček světlo koště"),
    ("Central", "hu", ["cp1250"], "lámpa szék hűtő törölköző kés fűrész cipő tükör"),
    ("Cyrillic", "ru", ["cp1251", "koi8-r"], "лампа чайник стол кружка Телефон диван нож зеркало"),
    ("Cyrillic", "uk", ["cp1251"], "ліжко ніж стілець праска Їжа дзеркало рушник келих"),
    ("East Asian", "ja", ["cp932", "euc-jp"], "ランプ 電気ケトル 机 椅子 冷蔵庫 まくら 時計 食器"),
    ("East Asian", "zh", ["gbk"], "台灯 电水壶 桌子 椅子 冰箱 枕头 手表 餐具"),
    ("East Asian", "zh_Hant", ["big5"], "檯燈 電水壺 桌子 椅子 冰箱 枕頭 手錶 餐具"),
    ("East Asian", "ko", ["cp949"], "램프 주전자 책상 의자 냉장고 베개 시계 그릇"),
]
ENGLISH = ["Desk lamp", "Electric kettle", "Garden chair", "Kitchen table", "Coffee mug", "Bath towel", "Wall mirror"]
UNICODE = {"UTF-8": ["utf-8", "utf-8-sig"], "UTF-16 BOM": ["utf-16"], "UTF-16 bare": ["utf-16-le", "utf-16-be"]}
DETECTORS = {
    "turbohtml": ("turbohtml.detect", lambda library, data: library.detect(data).codec),
    "chardet": (
        "chardet",
        lambda library, data: library.detect(data, prefer_superset=True, encoding_era=library.EncodingEra.MODERN_WEB)[
            "encoding"
        ],
    ),
    "charset-normalizer": ("charset_normalizer", lambda library, data: library.detect(data)["encoding"]),
    "cchardet": ("cchardet", lambda library, data: library.detect(data)["encoding"]),
    "chardetng": ("chardetng_py", lambda library, data: library.detect(data, allow_utf8=True)),
}


def rows(count, names, currency=""):
    return "".join(f"A{number},{names[number % len(names)]},{currency}{number % 90}.99\n" for number in range(count))


def texts(language, words):
    words = words.split()
    for index, word in enumerate(words):
        yield "short", f"query\n{word}\n"
        yield "short", f'@model {{ price: money }}\nprice(X) :- label(X, td), text(X, "{word}").\n'
        yield "short", "name;price\n" + "".join(f"{name};12,50\n" for name in (words * 2)[index : index + 3])
        yield "sparse", rows(10, ENGLISH) + rows(1, [word]) + rows(10, ENGLISH)
    if language == "en":
        for count in (1, 3, 30, 300):
            yield "sparse", rows(count, ENGLISH, "£")
    yield "long", rows(2000, ENGLISH) + rows(40, words)
    countries = sorted(Locale.parse(language).territories.items())
    for start in range(3):
        yield "long", "code,name\n" + "".join(f"{code},{name}\n" for code, name in countries[start::3])


def files():
    for family, language, encodings, words in SAMPLES:
        for size, text in texts(language, words):
            for group, members in {family: encodings, **UNICODE}.items():
                for encoding in members:
                    data = text.encode(encoding, "ignore")
                    yield group if group in UNICODE else f"{group}, {size}", encoding, data


def reader(module, detect):
    library = import_module(module)
    return lambda data: data.decode(detect(library, data) or "ascii")


def main():
    readers = {"elog": lambda data: data.decode(python_codec(encoding_of(data)))}
    for name, (module, detect) in DETECTORS.items():
        try:
            readers[name] = reader(module, detect)
        except ImportError:
            print(f"{name} is not installed")
    total, right = Counter(), Counter()
    for group, encoding, data in files():
        total[group] += 1
        for name, read in readers.items():
            try:
                found = read(data).removeprefix("\ufeff")
            except (LookupError, ValueError) as error:
                found = str(error)
            if found == data.decode(encoding):
                right[name, group] += 1
            elif "-v" in sys.argv:
                print(f"{name}: {encoding}: {data.decode(encoding)[-40:]!r} is read as {found[-40:]!r}")
    print(f"{'':20}{'files':>6}", *(f"{name:>18}" for name in readers))
    for group, count in sorted(total.items()):
        print(f"{group:20}{count:6}", *(f"{right[name, group] / count:18.0%}" for name in readers))


if __name__ == "__main__":
    main()
