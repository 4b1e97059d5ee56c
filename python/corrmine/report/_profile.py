"""The report of a profile."""

from functools import partial

from .._writing import Path, check_writable
from ..plots import _profile
from ..subgroups import Profile
from ..subgroups._profile import profile_remarks
from ._page import Page, picture


def profile_report(curve: Profile, path: Path) -> None:
    """Write what :func:`corrmine.profile` gave: its plot, and how it was made."""
    check_writable(path)
    method, *notes = profile_remarks(curve)
    plot = picture(partial(_profile.draw, curve=curve), curve.title, _profile.size_for(curve, 5.6))
    glossary = {
        "Interval": "Each holds the true value at its own place 19 times in 20. So among many, a "
        "few miss it by chance."
    }
    Page(curve.title, method, [], [plot], notes, glossary).write(path)
