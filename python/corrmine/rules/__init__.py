"""The conditions that describe rows, with their text, Polars and SQL forms."""

from ._conditions import (
    Condition,
    OwnCondition,
    Rule,
    UnsavedCondition,
    all_of,
    code_of,
    filter_code,
    merge_equalities,
    name_of,
    sql_float,
    sql_name,
    sql_of,
    text_of,
)
from ._expressions import column_code, expr_of, label_of, tree_of
from ._masks import OwnConditions, labelled, mask_of
from ._readable import readable
from ._suiting import suited

__all__ = [
    "Condition",
    "OwnCondition",
    "OwnConditions",
    "Rule",
    "UnsavedCondition",
    "all_of",
    "code_of",
    "column_code",
    "expr_of",
    "filter_code",
    "label_of",
    "labelled",
    "mask_of",
    "merge_equalities",
    "name_of",
    "readable",
    "sql_float",
    "sql_name",
    "sql_of",
    "suited",
    "text_of",
    "tree_of",
]
