"""Times one peer on one table. Runs in the peers' own environment, started by ``run_peer``."""

import json
import os
import sys
import time
from collections import namedtuple

import numpy as np
import pandas as pd
from scipy import stats

DEPTH, WIDTH, BINS, MIN_SIZE = 3, 20, 8, 50
MEASURES = {
    "pearson": (stats.pearsonr, 1.0, 3),
    "spearman": (stats.spearmanr, 1.06, 3),
    "kendall": (stats.kendalltau, 0.437, 4),
}
Statistics = namedtuple("Statistics", "size_sg score")


class OutOfTime(Exception):
    pass


class FisherZ:
    """The quality function that a pysubgroup user would write."""

    def __init__(self, x, y, model, seconds):
        self.x, self.y, self.model, self.seconds = x, y, model, seconds
        self.candidates = 0
        self.required_stat_attrs = Statistics._fields

    def calculate_constant_statistics(self, data, target):
        self.has_constant_statistics = True
        self.start = time.perf_counter()

    def calculate_statistics(self, subgroup, target, data, statistics=None):
        if isinstance(subgroup, slice):
            return Statistics(len(data), 0.0)
        inside = np.asarray(subgroup.covers(data))
        size = int(inside.sum())
        if min(size, len(data) - size) < MIN_SIZE:
            return Statistics(size, -1.0)
        measure, factor, lost = MEASURES[self.model]
        own, rest = (measure(self.x[side], self.y[side]).statistic for side in (inside, ~inside))
        spread = np.sqrt(factor / (size - lost) + factor / (len(data) - size - lost))
        self.candidates += 1
        if time.perf_counter() - self.start > self.seconds:
            raise OutOfTime
        return Statistics(size, np.nan_to_num(abs(np.arctanh(own) - np.arctanh(rest)) / spread))

    def evaluate(self, subgroup, target, data, statistics):
        return statistics.score


def pysubgroup(table, targets, model, seconds):
    """It runs on one core, as it cannot use more."""
    import pysubgroup as ps

    selectors = []
    for name in table.columns.difference(targets):
        column = table[name]
        if pd.api.types.is_numeric_dtype(column):
            for cut in np.unique(np.nanquantile(column, np.arange(1, BINS) / BINS)):
                selectors += [
                    ps.IntervalSelector(name, -np.inf, cut),
                    ps.IntervalSelector(name, cut, np.inf),
                ]
        else:
            # Comparing categories is far quicker than comparing text.
            table[name] = column.astype("category")
            for level in column.dropna().unique():
                selectors += [equal := ps.EqualitySelector(name, level), ps.NegatedSelector(equal)]
    if model == "mean":
        target, quality = ps.NumericTarget(targets[0]), ps.StandardQFNumeric(0.5)
    elif model == "rate":
        target, quality = ps.BinaryTarget(targets[0], True), ps.StandardQF(0.5)
    else:
        target, quality = (
            None,
            FisherZ(*(table[name].to_numpy() for name in targets), model, seconds),
        )
    least = [ps.MinSupportConstraint(MIN_SIZE)]
    task = ps.SubgroupDiscoveryTask(table, target, selectors, quality, 10, DEPTH, constraints=least)
    start, finished = time.perf_counter(), True
    try:
        ps.BeamSearch(beam_width=WIDTH).execute(task)
    except OutOfTime:
        finished = False
    return time.perf_counter() - start, getattr(quality, "candidates", None), finished


def subdisc(table, targets, model, seconds):
    """The best of the runs after a first one that warms the JVM; loading is not timed."""
    import pysubdisc

    if model == "rate":
        table[targets[0]] = table[targets[0]].astype(str)
    loaded = pysubdisc.loadDataFrame(table)
    search, quality = {
        "pearson": lambda: (
            pysubdisc.doubleCorrelationTarget(loaded, *targets),
            "CORRELATION_ENTROPY",
        ),
        "slope": lambda: (
            pysubdisc.doubleRegressionTarget(loaded, *targets),
            "REGRESSION_SSD_COMPLEMENT",
        ),
        "mean": lambda: (pysubdisc.singleNumericTarget(loaded, *targets), "ABS_Z_SCORE"),
        "rate": lambda: (pysubdisc.singleNominalTarget(loaded, *targets, "True"), "BINOMIAL"),
    }[model]()
    search.qualityMeasure, search.qualityMeasureMinimum = quality, 0
    search.searchDepth, search.searchStrategyWidth, search.nrBins = DEPTH, WIDTH, BINS
    search.minimumCoverage, search.maximumCoverageFraction = MIN_SIZE, 1
    search.nrThreads = os.cpu_count()
    times = []
    while len(times) < 2 or (sum(times) < seconds and len(times) < 6):
        start = time.perf_counter()
        search.run(verbose=False)
        times.append(time.perf_counter() - start)
    assert len(search.asDataFrame())
    return min(times[1:]), None, True


if __name__ == "__main__":
    peer, path, model, seconds, *targets = sys.argv[1:]
    run = {"pysubgroup": pysubgroup, "subdisc": subdisc}[peer]
    print(json.dumps(run(pd.read_parquet(path), targets, model, float(seconds))))
