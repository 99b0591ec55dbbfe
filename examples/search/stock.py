"""Writes stock.db, the example's database."""

import sqlite3
from contextlib import closing
from pathlib import Path

SCRIPT = """
DROP TABLE IF EXISTS articles;
CREATE TABLE articles (id INTEGER PRIMARY KEY, article TEXT, ean TEXT, price NUMERIC, shelf TEXT);
INSERT INTO articles VALUES
  (1, 'Altura Kettle K101', '2000000000015', 52.86, 'B1'),
  (2, 'Borealis Lamp L102', '2000000000022', 89.95, 'C2'),
  (3, 'Cobalt Drill D103', '2000000000039', 43.66, 'A3'),
  (8, 'Altura Lamp L108', '2000000000084', 63.84, 'C8'),
  (9, 'Borealis Drill D109', '2000000000091', 17.77, 'A9'),
  (14, 'Gannet Lamp L114', '2000000000145', 32.05, 'C14'),
  (26, 'Elmwood Lamp L126', '2000000000268', 61.01, 'C26'),
  (32, 'Dunmore Lamp L132', '2000000000329', 34.51, 'C32'),
  (38, 'Cobalt Lamp L138', '2000000000381', 93.67, 'C38');
"""

with closing(sqlite3.connect(Path(__file__).with_name("stock.db"))) as connection:
    connection.executescript(SCRIPT)
