"""The kind of note that a reader must not miss."""

from typing import Self


class Caution(str):
    """A note on what could mislead a reader of the answer. A report puts its ``brief`` form beside
    the answer, and other notes only at the end. Several cautions may share one brief form."""

    brief: str

    def __new__(cls, text: str, brief: str = "") -> Self:
        caution = super().__new__(cls, text)
        caution.brief = brief or text
        return caution
