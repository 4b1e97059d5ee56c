"""What the tests of output share."""

import base64
import datetime as dt
import sqlite3
from contextlib import closing
from html.parser import HTMLParser
from xml.etree import ElementTree

import duckdb
import numpy as np
import polars as pl

HOSTILE = [
    "<script>alert(1)</script>",
    'say "hi"',
    "it's; DROP TABLE t --",
    "$x$",
    r"$\bad{$",
    "=1+1",
    "^a.*$",
    "*",
    "back\\",
    "{{ 7 * 7 }}",
    "_価格",
]


def wider(inside, outside):
    return len(inside) ** 0.5 * (inside.std() - outside.std())


MODELS = [
    ("spearman", ("lotsize", "price")),
    ("pearson", ("lotsize", "price")),
    ("xi", ("bedrooms", "price")),
    ("mean", ("price",)),
    ("rate", ("aircon",)),
    ("slope", ("lotsize", "price")),
    ("regression", ("lotsize", "price")),
    ("regression", ("lotsize", "bedrooms", "price")),
    ("logistic", ("price", "aircon")),
    ("logistic", ("lotsize", "price", "aircon")),
    ("bayes_net", ("aircon", "driveway", "prefer")),
    ("hyperplane", ("lotsize", "price")),
    ("hyperplane", ("lotsize", "price", "bedrooms")),
    (wider, ("price",)),
    (wider, ("lotsize", "price", "stories")),
]


def planted(x, y, group, level, rows=200):
    """A table in which x and y rise together, except where ``group`` is ``level``."""
    rng = np.random.default_rng(0)
    inside = np.arange(rows) % 4 == 0
    first = rng.normal(size=rows)
    second = np.where(inside, -first, first) + rng.normal(0, 0.3, rows)
    levels = [[level, "b", "c", "d"][row % 4] for row in range(rows)]
    return pl.DataFrame({x: first, y: second, group: levels, "ab": np.zeros(rows)})


def line_and_plane(rows=150):
    rng = np.random.default_rng(0)
    t, u, v = rng.uniform(-1, 1, (3, rows))
    points = np.r_[np.c_[t, t, -t], np.c_[u, v, 0.3 * u + 0.5 * v + 2]]
    return points + rng.normal(0, 0.005, points.shape)


def numbered(frame):
    return frame.with_row_index("row")


def by_duckdb(frame, where):
    duckdb.register("t", numbered(frame).to_arrow())
    rows = duckdb.execute(f"SELECT row FROM t WHERE {where} ORDER BY row").fetchall()
    return [row for (row,) in rows]


def by_sqlite(frame, where):
    """Dates are stored as text, the way that Python's sqlite3 and pandas write them."""
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in numbered(frame).columns)
    rows = [
        [str(v) if isinstance(v, dt.date | dt.time) else v for v in row]
        for row in numbered(frame).rows()
    ]
    with closing(sqlite3.connect(":memory:")) as engine:
        engine.execute(f"CREATE TABLE t ({names})")
        engine.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(rows[0]))})", rows)
        return [row for (row,) in engine.execute(f"SELECT row FROM t WHERE {where} ORDER BY row")]


def by_polars(frame, expr):
    return numbered(frame).filter(expr)["row"].to_list()


def by_source(frame, code):
    return eval(code, {"pl": pl, "data": numbered(frame)})["row"].to_list()


class Report(HTMLParser):
    """A report as a browser would take it apart."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.images, self.text = set(), [], [], ""
        self.filters, self._filter = {"polars": [], "sql": []}, None
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        self.links += [attributes[name] for name in ("src", "href") if name in attributes]
        self._filter = attributes.get("class") if tag == "pre" else None
        if tag == "img":
            svg = ElementTree.fromstring(base64.b64decode(attributes["src"].partition(",")[2]))
            self.tags |= {element.tag.rpartition("}")[2] for element in svg.iter()}
            self.images.append([text.text for text in svg.findall(".//{*}text")])

    def handle_endtag(self, tag):
        self._filter = None

    def handle_data(self, text):
        self.text += text
        if self._filter:
            self.filters[self._filter].append(text.removeprefix("WHERE "))
