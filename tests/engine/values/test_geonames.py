import gzip

import pytest

from elog.engine.values import geonames


def test_the_credit_ships_with_the_data():
    with gzip.open(geonames.STORED, "rt", encoding="utf-8") as lines:
        credit = lines.readline()
    assert "GeoNames" in credit and "CC BY 4.0" in credit


def test_the_file_holds_no_time():
    with gzip.open(geonames.STORED) as file:
        file.peek(1)
        assert file.mtime == 0


def test_cities_come_largest_first():
    populations = [population for _, _, population, _ in geonames.read_cities()]
    assert populations == sorted(populations, reverse=True)


def test_a_missing_file_says_how_to_make_it(tmp_path):
    with pytest.raises(FileNotFoundError, match="pip install --editable"):
        geonames.read_countries(tmp_path / "missing.gz")
