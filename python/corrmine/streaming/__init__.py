"""Tables larger than memory: passes over their batches, and what the sums of those say.

========================  =====================================================================
``_opening``              Whether a table is streamed, and what cannot be
``_sources``              What runs a pass: a LazyFrame, ``_files`` or a Dask frame's
                          ``_partitions``. ``_dask`` makes a graph of one
``_batch``, ``_tallies``  One batch of rows, and the sums that a pass adds it to
``_samples``              Random samples of the rows, in bounded memory
``_relation``             The targets of a batch, on the scale that the sample sets
``_axes``, ``_sweep``     Histograms of all rows, and the subgroups that they hint at
``_edges``                Thresholds and sets of levels, fitted on all rows
``_fits``                 The test of one subgroup, from the ``_estimates`` or ``_ranks`` of each
                          side. ``_values`` makes a model's fit of them
``_explanations``         What a shift, a range or a mixture leaves of a weak difference
========================  =====================================================================
"""

from ._opening import Streaming, opened, refuse
from ._sources import Source

__all__ = ["Source", "Streaming", "opened", "refuse"]
