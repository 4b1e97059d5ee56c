"""One named subgroup under a design, against statsmodels."""

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from scipy import special

import corrmine as cm

INSIDE = pl.col("u") > 0.6


@pytest.fixture(scope="module")
def data():
    rng, rows = np.random.default_rng(0), 6000
    unit = rng.choice(400, rows, p=rng.dirichlet(np.full(400, 3)))
    u, shared = rng.random(400)[unit], rng.normal(size=(3, 400))[:, unit]
    z = rng.normal(size=rows) + u
    x = shared[0] + z + rng.normal(size=rows)
    y = shared[1] + 0.5 * x - z + rng.normal(size=rows)
    columns = {"unit": unit, "u": u, "z": z, "x": x, "y": y, "w": rng.integers(1, 6, rows)}
    yes = rng.random(rows) < special.expit(0.4 * x - z + shared[2] / 2)
    return pl.DataFrame(
        columns
        | {"yes": yes * 1, "arm": (rng.random(400)[unit] < 0.4) * 1, "inside": (u > 0.6) * 1}
    )


CASES = [
    ("mean", "y", "y ~ inside", "inside"),
    ("rate", "yes", "yes ~ inside", "inside"),
    ("slope", ("x", "y"), "y ~ x * inside", "x:inside"),
    ("effect", ("arm", "y"), "y ~ arm * inside", "arm:inside"),
]


@pytest.mark.parametrize(("model", "targets", "formula", "term"), CASES)
@pytest.mark.parametrize(("groups", "weights"), [("unit", None), ("unit", "w"), (None, "w")])
def test_differences_and_their_errors_agree(data, model, targets, formula, term, groups, weights):
    found = cm.evaluate(
        data, targets, INSIDE, model, groups=groups, weights=weights, independent=not groups
    )
    errors = (
        {"cov_type": "cluster", "cov_kwds": {"groups": data["unit"].to_numpy()}}
        if groups
        else {"cov_type": "HC3"}
    )
    fit = smf.wls(formula, data.to_pandas(), weights=data["w"].to_numpy() if weights else 1).fit(
        **errors
    )
    assert found.fields[model] - found.fields[f"{model}_complement"] == pytest.approx(
        fit.params[term]
    )
    # The interval is the wider of two, and on Student's t.
    assert 0.99 < (found.ci_high - found.ci_low) / (2 * 1.96 * fit.bse[term]) < 1.12
    assert found.fields.get("units") == (groups and data.filter(INSIDE)["unit"].n_unique())


@pytest.mark.parametrize("model", ["pearson", "spearman", "kendall"])
def test_a_correlation_is_what_a_filter_gives(data, model):
    found = cm.evaluate(data, ("x", "y"), INSIDE, model, weights="w", adjust="z")
    for value, rows in (found.corr, found.expr), (found.corr_complement, found.rest_expr):
        rows = data.filter(rows)
        assert value == pytest.approx(
            cm.corr(rows["x"], rows["y"], model, weights=rows["w"], adjust=rows["z"])
        )


def test_an_adjusted_mean_is_an_analysis_of_covariance(data):
    found = cm.evaluate(data, "y", INSIDE, "mean", adjust="z", weights="w", independent=True)
    fit = smf.wls("y ~ inside + z", data.to_pandas(), weights=data["w"].to_numpy()).fit(
        cov_type="HC3"
    )
    assert found.mean - found.mean_complement == pytest.approx(fit.params["inside"])
    assert (found.ci_low, found.ci_high) == pytest.approx(
        fit.conf_int().loc["inside"].tolist(), abs=0.003
    )


def test_coefficients_are_weighted_and_adjusted(data):
    rows = data.filter(INSIDE).to_pandas()
    found = cm.evaluate(data, ("x", "z", "y"), INSIDE, "regression", weights="w")
    assert found.coefficients == pytest.approx(
        smf.wls("y ~ x + z", rows, weights=rows.w).fit().params.tolist()
    )
    found = cm.evaluate(data, ("x", "y"), INSIDE, "slope", weights="w", adjust="z")
    assert found.slope == pytest.approx(
        smf.wls("y ~ x + z", rows, weights=rows.w).fit().params["x"]
    )
    found = cm.evaluate(data, ("x", "yes"), INSIDE, "logistic", weights="w")
    repeated = rows.loc[rows.index.repeat(rows.w)]
    assert found.coefficients == pytest.approx(
        smf.logit("yes ~ x", repeated).fit(disp=0).params.tolist()
    )
    found = cm.evaluate(data, ("x", "yes"), pl.col("w") > 2, "logistic", adjust="z")
    expected = smf.logit("yes ~ x + z", data.filter(pl.col("w") > 2).to_pandas()).fit(disp=0)
    assert found.coefficients[1] == pytest.approx(expected.params["x"], abs=0.02)


@pytest.mark.parametrize(
    ("model", "targets"),
    [
        ("spearman", ("x", "y")),
        ("distance", ("x", "y")),
        ("hyperplane", ("x", "y")),
        ("regression", ("x", "y")),
        ("logistic", ("x", "yes")),
        ("bayes_net", ("arm", "yes")),
        ("rate", "yes"),
    ],
)
def test_copies_of_rows_add_no_evidence(data, model, targets):
    once = data.unique("unit", maintain_order=True)
    copies = pl.concat([once] * 8)
    rules = [pl.col("unit") % prime < prime / 2 for prime in (2, 3, 5, 7, 11, 13)]
    told = [cm.evaluate(copies, targets, rule, model, groups="unit").p_value for rule in rules]
    true = [cm.evaluate(once, targets, rule, model, independent=True).p_value for rule in rules]
    assert np.all(np.array(told) > np.array(true) / 4)


def test_three_units_make_no_claim(data):
    few = pl.col("unit").is_in(data["unit"].unique().sort()[:3].to_list())
    shifted = data.with_columns(pl.col("y") + 50 * few)
    found = cm.evaluate(shifted, "y", few, "mean", groups="unit")
    assert (found.units, found.p_value) == (3, 1)
    assert "rows in 3 units" in found.sentence


def test_rows_that_cannot_count_are_in_neither_filter(data):
    holed = data.with_columns(pl.when(pl.col("x") < 2).then("z"), pl.col("w") - 1)
    found = cm.evaluate(holed, ("x", "y"), INSIDE, adjust="z", weights="w")
    usable = holed.drop_nulls().filter(pl.col("w") > 0)
    assert found.size == holed.filter(found.expr).height == usable.filter(INSIDE).height
    assert holed.filter(found.rest_expr).height == usable.height - found.size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "xi", "weights": "w"}, "xi model cannot take weights"),
        ({"model": "bayes_net", "adjust": "z"}, "bayes_net model cannot take adjust"),
        ({"adjust": "x"}, "'x' cannot also be in adjust"),
        ({"adjust": "twice"}, "determine a target"),
        ({"weights": "z"}, "'z' is negative"),
        ({"weights": ["w", "u"]}, "weights takes one column"),
        ({"weights": np.ones(6000)}, "weights takes names"),
        ({"groups": "unot"}, "mean 'unit'"),
        ({"groups": "unit", "independent": True}, "contradicts"),
    ],
)
def test_a_setting_that_cannot_hold_is_named(data, options, message):
    with pytest.raises((cm.InputError, cm.InputTypeError), match=message):
        cm.evaluate(data.with_columns(twice=2 * pl.col("x")), ("x", "y"), INSIDE, **options)
