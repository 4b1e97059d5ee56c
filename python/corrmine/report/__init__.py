"""Reports: one HTML file that needs no network, no script and no Python to read."""

from ._clusters import clusters_report
from ._identities import identities_report
from ._profile import profile_report
from ._subgroups import subgroups_report

__all__ = ["clusters_report", "identities_report", "profile_report", "subgroups_report"]
