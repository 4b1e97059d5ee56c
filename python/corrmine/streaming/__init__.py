"""Tables larger than memory: passes over their batches, and what the sums of those say.

========================  =====================================================================
``_opening``              Whether a table is streamed, and what cannot be
``_sources``, ``_dask``   Running a pass over files, a query or the partitions of a Dask frame
``_batch``                One batch of rows, and the tallies that a pass adds it to
``_relation``             The targets of a batch, on the scale that the sample sets
``_axes``, ``_sweep``     Histograms of all rows, and the subgroups that they hint at
``_edges``                Thresholds and sets of levels, fitted on all rows
``_fits``, ``_ranks``     The values and the test of one subgroup
``_explanations``         What a shift, a range or a mixture leaves of a weak difference
========================  =====================================================================
"""

from ._opening import Streaming, opened, refuse
from ._sources import Source

__all__ = ["Source", "Streaming", "opened", "refuse"]
