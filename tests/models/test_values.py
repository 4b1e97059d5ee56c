"""Each model's values against an independent implementation."""

import itertools
import math

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

import corrmine as cm
from benches.models import cases

WHERE = (pl.col("n0") >= 0.75) & (pl.col("c0") != "a")


def sides(model, rows=400, seed=0):
    frame, targets, inside = cases.planted(model, rows, seed)
    values = frame.select(targets).to_numpy().astype(float)
    return frame, targets, values[inside], values[~inside]


def ols(values):
    return sm.OLS(values[:, -1], sm.add_constant(values[:, :-1])).fit()


def test_mean():
    frame, targets, inside, rest = sides("mean")
    y, size = frame["y"].to_numpy(), len(inside)
    found = cm.evaluate(frame, targets, WHERE, "mean")
    error = y.std(ddof=1) * math.sqrt(1 / size + 1 / len(rest))
    assert (found.mean, found.mean_complement) == pytest.approx((inside.mean(), rest.mean()))
    assert found.z == pytest.approx((inside.mean() - rest.mean()) / error)
    welch = stats.ttest_ind(inside[:, 0], rest[:, 0], equal_var=False)
    assert found.p_value >= welch.pvalue
    assert (found.ci_low, found.ci_high) == pytest.approx(welch.confidence_interval(), rel=0.05)

    found = cm.evaluate(frame, targets, WHERE, "mean", reference="all")
    assert found.mean_all == pytest.approx(y.mean())
    assert found.z == pytest.approx((inside.mean() - y.mean()) * math.sqrt(size) / y.std(ddof=1))


@pytest.mark.parametrize("where", [WHERE, pl.col("n1") < 0.1, pl.col("n0") < 0.7])
def test_rate(where):
    frame, targets, _ = cases.planted("rate", 400, 0)
    a, b = frame.filter(where)["y"], frame.filter(~where)["y"]
    table = [[a.sum(), (~a).sum()], [b.sum(), (~b).sum()]]
    found = cm.evaluate(frame, targets, where, "rate")
    assert (found.rate, found.rate_complement) == pytest.approx((a.mean(), b.mean()))
    assert found.z**2 == pytest.approx(stats.chi2_contingency(table, correction=False).statistic)
    tail = min(stats.fisher_exact(table, side).pvalue for side in ("less", "greater"))
    assert found.p_value == pytest.approx(min(1, 2 * tail), rel=1e-6, abs=0)
    interval = confint_proportions_2indep(a.sum(), len(a), b.sum(), len(b), method="newcomb")
    assert (found.ci_low, found.ci_high) == pytest.approx(interval)


def test_rate_of_a_chosen_class():
    penguins = cm.datasets.penguins()
    found = cm.evaluate(penguins, "species", "island = 'Biscoe'", cm.models.Rate("Gentoo"))
    assert found.rate == pytest.approx(124 / 168)


def test_slope():
    frame, targets, *values = sides("slope")
    a, b = map(ols, values)
    found = cm.evaluate(frame, targets, WHERE, "slope")
    assert [found.intercept, found.slope] == pytest.approx(a.params)
    assert [found.intercept_complement, found.slope_complement] == pytest.approx(b.params)
    assert found.z == pytest.approx((a.params[1] - b.params[1]) / math.hypot(a.bse[1], b.bse[1]))


@pytest.mark.parametrize("chosen", [None, ["a"], ["intercept"], ["intercept", "b"], ["a", "b"]])
def test_cooks_distance(chosen):
    frame, targets, *_ = sides("regression")
    frame = frame.with_columns(pl.col("a") * 50 + 300, pl.col("b") - 2)
    own, whole = (ols(f.select(targets).to_numpy()) for f in (frame.filter(WHERE), frame))
    places = [i for i, name in enumerate(["intercept", "a", "b"]) if name in (chosen or name)]
    shift = (own.params - whole.params)[places]
    covariance = whole.cov_params()[np.ix_(places, places)]
    found = cm.evaluate(frame, targets, WHERE, cm.models.Regression(chosen))
    assert found.score == pytest.approx(shift @ np.linalg.solve(covariance, shift) / len(places))
    assert found.coefficients == pytest.approx(own.params)
    assert found.coefficients_all == pytest.approx(whole.params)


def test_logistic():
    frame, targets, *values = sides("logistic")
    a, b = (sm.Logit(v[:, -1], sm.add_constant(v[:, :-1])).fit(disp=0) for v in values)
    gap = a.params - b.params
    wald = gap @ np.linalg.solve(a.cov_params() + b.cov_params(), gap)
    found = cm.evaluate(frame, targets, WHERE, "logistic")
    assert found.coefficients == pytest.approx(a.params)
    assert found.coefficients_complement == pytest.approx(b.params)
    assert found.score == pytest.approx(wald)
    assert found.p_value == pytest.approx(stats.chi2.sf(wald, 3), rel=1e-4, abs=0)


def test_logistic_with_many_of_a_rare_class_tests_the_likelihood_ratio():
    rng = np.random.default_rng(0)
    x, inside = rng.standard_normal(3000), np.arange(3000) < 30
    y = rng.random(3000) < np.where(inside, 0.5, 0.02)
    own, rest, whole = (
        sm.Logit(y[rows], sm.add_constant(x[rows])).fit(disp=0).llf
        for rows in (inside, ~inside, slice(None))
    )
    found = cm.evaluate({"x": x, "y": y, "g": inside}, ("x", "y"), pl.col("g"), "logistic")
    ratio = 2 * (own + rest - whole)
    assert ratio < found.score
    assert found.p_value == pytest.approx(stats.chi2.sf(ratio, 2), rel=1e-4, abs=0)


def test_hyperplane():
    frame, targets, inside, rest = sides("hyperplane")

    def term(values):
        return len(values) * np.linalg.slogdet(np.corrcoef(values.T))[1]

    found = cm.evaluate(frame, targets, WHERE, "hyperplane")
    gain = term(np.vstack([inside, rest])) - term(inside) - term(rest)
    assert found.score == pytest.approx(gain, rel=1e-4)
    assert found.thickness**2 == pytest.approx(np.linalg.eigvalsh(np.corrcoef(inside.T))[0])
    exact = frame.with_columns(y=pl.when(WHERE).then(pl.col("a") - pl.col("b") - 4).otherwise("y"))
    assert cm.mine(exact, targets, "hyperplane", permutations=0)[0].equations == ["a - b - y = 4"]


def all_networks(nodes):
    """Every directed acyclic graph, as the parents of each node."""
    networks = set()
    for order in itertools.permutations(range(nodes)):
        pairs = list(itertools.combinations(order, 2))
        for used in itertools.product([False, True], repeat=len(pairs)):
            edges = list(itertools.compress(pairs, used))
            networks.add(tuple(frozenset(a for a, b in edges if b == n) for n in range(nodes)))
    return networks


def best_network(values, arities):
    def family(node, parents):
        def entropy(columns):
            counts = np.unique(values[:, columns], axis=0, return_counts=True)[1]
            return (counts * np.log(counts)).sum()

        given = entropy(sorted(parents)) if parents else len(values) * math.log(len(values))
        free = (arities[node] - 1) * math.prod(arities[parent] for parent in parents)
        return entropy([node, *parents]) - given - free * math.log(len(values)) / 2

    networks = all_networks(len(arities))
    worth = {f: family(*f) for f in {f for network in networks for f in enumerate(network)}}
    return max(networks, key=lambda network: sum(worth[f] for f in enumerate(network)))


def relations(network):
    """The adjacent pairs, and the pairs that are not adjacent but share a child."""
    adjacent = {frozenset((a, b)) for b, parents in enumerate(network) for a in parents}
    married = {frozenset(p) for parents in network for p in itertools.combinations(parents, 2)}
    return adjacent, married - adjacent


@pytest.mark.parametrize("seed", range(3))
def test_bayes_net_against_every_graph(seed):
    rng = np.random.default_rng(seed)
    inside = rng.random(900) < 0.4
    p, q, r, s = rng.integers(0, [[2], [2], [3], [3]], (4, 900))
    r = np.where(inside & (rng.random(900) < 0.3 * (seed + 1)), p + q, r)
    s = np.where(rng.random(900) < np.where(inside, 0, 0.6), r, s)
    values = np.column_stack([p, q, r, s])
    frame = pl.DataFrame(values, list("pqrs")).with_columns(g=inside)
    found = cm.evaluate(frame, list("pqrs"), pl.col("g"), "bayes_net")

    own, whole = (relations(best_network(v, [2, 2, 3, 3])) for v in (values[inside], values))
    for edges, expected in ((found.edges, own), (found.edges_all, whole)):
        network = [{"pqrs".index(e[0]) for e in edges if e[-1] == node} for node in "pqrs"]
        assert relations(network) == expected
    distance = len((own[0] ^ whole[0]) | (own[1] ^ whole[1])) / 6
    entropy = stats.entropy([inside.mean(), 1 - inside.mean()], base=2)
    assert found.distance == pytest.approx(distance) != 0
    assert found.score == pytest.approx(math.sqrt(entropy) * distance)


@pytest.mark.parametrize("method", cases.DEPENDENCE + cases.CONCORDANCE)
def test_measures_are_those_of_corr(method):
    frame, targets, inside, rest = sides(method, 200)
    found = cm.evaluate(frame, targets, WHERE, method)
    assert found.corr == pytest.approx(cm.corr(*inside.T, method))
    assert found.corr_complement == pytest.approx(cm.corr(*rest.T, method))
    whole = cm.evaluate(frame, targets, WHERE, method, reference="all").corr_all
    assert whole == pytest.approx(cm.corr(frame["x"], frame["y"], method))


def test_distance_against_its_definition_and_random_splits():
    def distance(values):
        a, b = (np.abs(column[:, None] - column) for column in values.T)
        a, b = (d - d.mean(0) - d.mean(1)[:, None] + d.mean() for d in (a, b))
        return math.sqrt((a * b).sum() / math.sqrt((a * a).sum() * (b * b).sum()))

    frame, targets, inside, rest = sides("distance", 200)
    found = cm.evaluate(frame, targets, WHERE, "distance")
    assert (found.corr, found.corr_complement) == pytest.approx((distance(inside), distance(rest)))
    rng, both = np.random.default_rng(0), np.vstack([inside, rest])
    splits = (np.split(rng.permutation(both), [len(inside)]) for _ in range(300))
    gaps = [distance(a) - distance(b) for a, b in splits]
    z = (found.corr - found.corr_complement - np.mean(gaps)) / np.std(gaps)
    assert found.z == pytest.approx(z, rel=0.3)


@pytest.mark.parametrize("model", [m for m in cases.FITTED if m != "logistic"] + ["function", "xi"])
def test_the_search_ranks_as_single_fits_do(model):
    frame, targets, _ = cases.planted(model, 300, 1)
    frame = frame.with_columns((pl.col("n0", "n1") * 4).floor()).select("n0", "n1", *targets)
    option = cases.option(model)
    found = cm.mine(frame, targets, option, depth=1, diverse=False, top=4, permutations=0)
    rules = [f"{n} {op}" for n in ("n0", "n1") for k in range(3) for op in (f"<= {k}", f"> {k}")]
    scores = sorted((cm.evaluate(frame, targets, r, option).score for r in rules), reverse=True)
    assert found.table["score"].to_list() == pytest.approx([s for s in scores[:4] if s > 0])


@pytest.mark.parametrize("model", ["mean", "slope", "regression", "logistic", "hyperplane", "hsic"])
@pytest.mark.parametrize(("factor", "offset"), [(1e140, 0), (1e-140, 0), (1, 1e8)])
def test_units_do_not_matter(model, factor, offset):
    frame, targets, _ = cases.planted(model, 300, 0)
    numbers = [name for name in targets if frame.schema[name].is_float()]
    moved = frame.with_columns(pl.col(numbers) * factor + offset)
    before, after = (cm.evaluate(f, targets, WHERE, model) for f in (frame, moved))
    assert after.score == pytest.approx(before.score, rel=1e-4)
    assert after.p_value == pytest.approx(before.p_value, rel=1e-2, abs=0)
