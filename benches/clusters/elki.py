"""Each algorithm beside ELKI's, on two lines and two planes with 10% noise.

Needs Java and ELKI 0.7.1 (Debian's ``elki``; set ``ELKI_JAR`` for another place). Arguments choose
cases by algorithm and size, as in ``python -m benches.clusters.elki COPAC ERiC 10000x3``. ELKI's
time is the one it reports for the algorithm and its index, without start-up or parsing.
corrmine's is the whole of ``fit``, equations included.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

import corrmine as cm
from benches.clusters.planted import planted
from benches.harness import best_time, print_table

JAR = os.environ.get("ELKI_JAR", "/usr/share/java/elki.jar")
CAP_SECONDS = 90
SIZES = {"10000x3": (10_000, 3), "10000x10": (10_000, 10), "50000x5": (50_000, 5)}
INDEX = "-db.index tree.spatial.kd.SmallMemoryKDTree"


def cases(size):
    """For each algorithm, our clusterer and ELKI's arguments with the same settings."""
    rows, width = SIZES[size]

    def pick(*values):
        return values[list(SIZES).index(size)]

    radius, least = pick(0.05, 0.06, 0.025), pick(15, 10, 10)
    kappa, delta = pick(100, 20, 20), pick(0.05, 0.1, 0.1)
    k, eps, tau = pick(100, 150, 300), pick(0.005, 0.015, 0.008), pick(0.01, 0.02, 0.015)
    weak = pick(2, 8, 3)
    return {
        "FourC": (
            cm.FourC(radius, least, delta=delta, max_dim=2, kappa=kappa),
            f"{INDEX} -dbscan.epsilon {radius} -dbscan.minpts {least} -predecon.lambda 2 "
            f"-predecon.kappa {kappa} -pca.filter.delta {delta}",
        ),
        "COPAC": (
            cm.COPAC(k, eps, 50),
            f"{INDEX} -dbscan.epsilon {eps} -dbscan.minpts 50 -copac.knn {k}",
        ),
        "ERiC": (
            cm.ERiC(k, 50, delta=0.1, tau=tau),
            f"{INDEX} -eric.k {k} -dbscan.minpts 50 -ericdf.delta 0.1 -ericdf.tau {tau}",
        ),
        "ORCLUS": (
            cm.ORCLUS(4, width - weak),
            f"-projectedclustering.k 4 -projectedclustering.l {weak} -orclus.seed 0",
        ),
        "LMCLUS": (
            cm.LMCLUS(2, rows // 20, sensitivity=1, sampling_level=10),
            f"-lmclus.maxdim 2 -lmclus.minsize {rows // 20} -lmclus.threshold 1 "
            "-lmclus.sampling-level 10 -lmclus.seed 0",
        ),
    }


def run_elki(name, arguments, table):
    """ELKI's reported seconds and its labels, or None if it runs past the cap."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "rows.txt"), Path(folder, "labels.txt")
        np.savetxt(source, table, fmt="%.15g")
        command = ["java", "-cp", JAR, "de.lmu.ifi.dbs.elki.application.KDDCLIApplication"]
        command += ["-dbc.in", source, "-time", "-algorithm", f"clustering.correlation.{name}"]
        command += [*arguments.split(), "-evaluator", "NoAutomaticEvaluation"]
        command += ["-resulthandler", "ClusteringVectorDumper", "-clustering.output", target]
        try:
            log = subprocess.run(
                command, capture_output=True, text=True, check=True, timeout=CAP_SECONDS
            ).stdout
        except subprocess.TimeoutExpired:
            return None
        times = re.findall(r"\.(?:runtime|construction): (\d+) ms", log)
        # The last line is the final clustering: a label for each row, then its name.
        labels = target.read_text().splitlines()[-1].split()[: len(table)]
        return sum(map(int, times)) / 1000, labels


def measure(name, size):
    table, truth = planted(*SIZES[size])
    clusterer, arguments = cases(size)[name]
    ours = best_time(lambda: clusterer.fit(table), budget=0.5)
    own = [ours, f"{adjusted_rand_score(truth, clusterer.labels_):.3f}"]
    if (peer := run_elki(name, arguments, table)) is None:
        return [name, size, *own, f"stopped at {CAP_SECONDS}", "", f"over {CAP_SECONDS / ours:.0f}"]
    seconds, labels = peer
    return [name, size, *own, seconds, f"{adjusted_rand_score(truth, labels):.3f}", seconds / ours]


def main(words):
    names = list(cases("10000x3"))
    if strange := set(words) - {*names, *SIZES}:
        sys.exit(f"Unknown case {strange.pop()!r}. Choose from: {', '.join([*names, *SIZES])}.")
    names, sizes = ([w for w in known if w in words] or known for known in (names, SIZES))
    header = ["Algorithm", "Size", "Seconds", "ARI", "ELKI seconds", "ELKI ARI", "Times faster"]
    print_table(header, [measure(name, size) for name in names for size in sizes])


if __name__ == "__main__":
    main(sys.argv[1:])
