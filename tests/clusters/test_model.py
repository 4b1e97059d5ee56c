import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import ortho_group

import corrmine as cm

SLIDES_NOISE = [0.0173, 0.0346, 0.0520, 0.0693, 0.0866]


def slides_plane(sigma, seed=0, rows=10_000, isotropic=True):
    rng = np.random.default_rng(seed)
    free = rng.random((rows, 2))
    normal = np.array([1, -0.5, -0.5]) / 1.5**0.5
    noise = rng.normal(size=(rows, 3)) if isotropic else rng.normal(size=(rows, 1)) * normal
    return np.column_stack([free.mean(axis=1), free]) + sigma * noise


def flat(sides, width, noise, seed, rows=2000):
    rng = np.random.default_rng(seed)
    basis = ortho_group.rvs(width, random_state=seed)[: len(sides)]
    along = rng.uniform(-0.5, 0.5, (rows, len(sides))) * sides
    return along @ basis + rng.normal(size=(rows, width)) * noise


def fit(X, **options):
    return cm.CorrelationModel(**options).fit(X)


@pytest.mark.parametrize("isotropic", [True, False])
@pytest.mark.parametrize("sigma", SLIDES_NOISE)
def test_the_plane_of_the_slides(sigma, isotropic):
    model = fit(slides_plane(sigma, isotropic=isotropic))
    assert model.dim_ == 2
    np.testing.assert_allclose(model.coefficients_, [[1, -0.5, -0.5]], atol=0.02)
    np.testing.assert_allclose(model.constants_, [0], atol=0.02)
    assert model.sigma_ == pytest.approx(sigma, rel=0.03)


def test_directions_and_distances_match_the_svd():
    X = flat([1, 0.8], 4, 0.01, seed=1)
    model = fit(X)
    axes = np.linalg.svd(X - X.mean(axis=0), full_matrices=False).Vh
    np.testing.assert_allclose(np.abs(model.strong_ @ axes[:2].T), np.eye(2), atol=1e-6)
    np.testing.assert_allclose(np.abs(model.weak_ @ axes[2:].T), np.eye(2), atol=1e-4)
    expected = np.linalg.norm((X - X.mean(axis=0)) @ axes[2:].T, axis=1)
    np.testing.assert_allclose(model.distance(X), expected, atol=1e-9)
    assert model.sigma_ == pytest.approx(np.sqrt(np.mean(expected**2)))


def test_no_pivot_on_noise():
    X = [(0, 0, 0.01), (1, 0, 0), (0, 1, 1), (1, 1, 1.01), (2, 0.5, 0.49)]
    model = fit(X)
    assert model.equations_ == ["x2 - x3 = 0"]
    np.testing.assert_allclose(model.coefficients_, [[0, 1, -1]], atol=0.01)


@pytest.mark.parametrize(("first", "pivot"), [(0, 1), (0.05, 0)])
def test_pivots_are_stable_and_keep_a_small_real_coefficient(first, pivot):
    for seed in range(100):
        rng = np.random.default_rng(seed)
        a, b = rng.random((2, 500))
        X = np.column_stack([a, b, first * a + b]) + rng.normal(0, 0.01, (500, 3))
        assert np.flatnonzero(fit(X).coefficients_[0])[0] == pivot


def test_printed_equations_drop_noise_terms():
    rng = np.random.default_rng(0)
    a, b, c = rng.random((3, 3000))
    X = np.column_stack([2 * b + 3, a, b, c]) + rng.normal(0, 0.005, (3000, 4))
    assert fit(X).equations_ == ["x1 - 2 x3 = 3"]


def test_standard_errors_match_the_scatter_between_samples():
    def draw(seed):
        rng = np.random.default_rng(seed)
        a, b = rng.random((2, 300)) + 2
        return fit(np.column_stack([a + b, a - b / 2, a, b]) + rng.normal(0, 0.03, (300, 4)))

    models = [draw(seed) for seed in range(300)]
    for values, errors in [
        ("coefficients_", "coefficient_errors_"),
        ("constants_", "constant_errors_"),
    ]:
        seen = np.std([getattr(model, values) for model in models], axis=0)
        stated = np.mean([getattr(model, errors) for model in models], axis=0)
        np.testing.assert_allclose(stated, seen, rtol=0.15, atol=1e-12)


@pytest.mark.parametrize("dim", ["auto", 0.85, 2])
@pytest.mark.parametrize("factor", [1e-9, 1e-3, 1e3, 1e9])
@pytest.mark.parametrize("column", range(3))
def test_units_do_not_matter(dim, factor, column):
    units = np.where(np.arange(3) == column, factor, 1)
    model = fit(slides_plane(0.005, rows=2000) * units, dim=dim)
    np.testing.assert_allclose(
        model.coefficients_ * units / units[0], [[1, -0.5, -0.5]], atol=0.005
    )
    np.testing.assert_allclose(model.strong_ @ model.weak_.T, 0, atol=1e-9)


def test_a_large_offset_costs_no_accuracy():
    model = fit(slides_plane(0.001) + 1e8)
    assert model.equations_ == ["x1 - 0.5 x2 - 0.5 x3 = 0"]
    assert model.sigma_ == pytest.approx(0.001, rel=0.03)


@pytest.mark.parametrize(
    ("sides", "width", "noise"),
    [
        pytest.param([1] * 9, 10, 0.01, id="hyperplane"),
        pytest.param([1], 10, 0.05, id="noisy line"),
        pytest.param([1], 10, 0.002, id="thin line"),
        pytest.param([10, 1], 3, 0.05, id="elongated plane"),
        pytest.param([10, 1], 6, 0.05, id="elongated plane in 6-d"),
        pytest.param([1], 10, np.geomspace(0.001, 0.05, 10), id="line, unequal noise"),
        pytest.param([1, 1], 6, np.geomspace(0.001, 0.03, 6), id="plane, unequal noise"),
        pytest.param([1, 1, 1], 10, np.geomspace(0.001, 0.03, 10), id="3-flat, unequal noise"),
        pytest.param([1] * 3, 3, 0, id="cube"),
        pytest.param([1] * 10, 10, 0, id="cube in 10-d"),
        pytest.param([1, 1], 5, 0, id="exact plane"),
    ],
)
def test_automatic_dimensionality(sides, width, noise):
    assert [fit(flat(sides, width, noise, seed)).dim_ for seed in range(10)] == [len(sides)] * 10


@pytest.mark.parametrize("units", [[1, 1, 1], [1000, 1, 1], [1, 1e-3, 1], [1e6, 1e3, 1]])
@pytest.mark.parametrize("offset", [-0.5, 0, 10])
def test_a_cube_has_no_equations(units, offset):
    model = fit((np.random.default_rng(0).random((1000, 3)) + offset) * units)
    assert (model.dim_, model.equations_, model.sigma_) == (3, [], 0)


@pytest.mark.parametrize("jitter", [0, 1e-3])
def test_a_constant_column_beside_a_noisy_plane(jitter):
    steady = np.random.default_rng(1).normal(5, jitter, 10_000)
    model = fit(np.column_stack([slides_plane(0.01), steady]))
    assert model.equations_ == ["x1 - 0.5 x2 - 0.5 x3 = 0", "x4 = 5"]


def test_an_oblique_line_with_unequal_noise():
    rng = np.random.default_rng(0)
    X = rng.random((2000, 1)) * [1, 0.5, -1] + rng.normal(size=(2000, 3)) * [0.001, 0.005, 0.03]
    assert fit(X).dim_ == 1


def test_same_units_make_a_narrow_column_around_zero_constant():
    X = np.random.default_rng(0).normal(size=(1000, 3)) * [1, 1, 0.001]
    assert fit(X).equations_ == []
    assert fit(X, same_units=True).equations_ == ["x3 = 0"]


def test_a_computed_column_does_not_hide_a_noisy_equation():
    X = slides_plane(0.005)
    model = fit(np.column_stack([X, X.sum(axis=1)]))
    assert model.dim_ == 2
    assert fit(flat([10, 1], 3, 0, seed=0)).dim_ == 2


def test_few_random_rows_rarely_give_equations():
    rng = np.random.default_rng(0)
    shapes = [(3, 5), (5, 3), (8, 3), (12, 10), (20, 2)] * 40
    assert sum(bool(fit(rng.normal(size=shape)).equations_) for shape in shapes) <= 4


def test_identical_rows_are_a_point():
    assert fit([[0.1, 0, -3]] * 4).equations_ == ["x1 = 0.1", "x2 = 0", "x3 = -3"]


def test_one_stray_row_does_not_bend_a_robust_fit(wages):
    model = fit(wages, robust=True)
    assert model.equations_ == ["education + experience - age = -6"]
    np.testing.assert_allclose(model.coefficients_, [[1, 1, 0, -1]], atol=1e-12)
    assert (~model.inliers_).sum() == 1
    assert model.sigma_ == 0
    assert abs(fit(wages).coefficients_[0, 1] - 1) > 1e-4


@pytest.mark.parametrize("reach", [1, 1e6])
def test_a_robust_fit_survives_a_tenth_of_strays(reach):
    X = slides_plane(0.005, rows=1000)
    X[:100] = np.random.default_rng(1).random((100, 3)) * reach
    model = fit(X, robust=True)
    np.testing.assert_allclose(model.coefficients_, [[1, -0.5, -0.5]], atol=0.005)
    assert model.inliers_[100:].mean() > 0.995


@pytest.mark.parametrize("kind", [dict, pl.DataFrame, pl.LazyFrame, pd.DataFrame])
def test_equations_use_the_column_names(kind):
    data = kind({"°F": [32, 50, 68, 212], "°C": [0.0, 10, 20, 100]})
    assert fit(data).equations_ == ["°F - 1.8 °C = 32"]


@pytest.mark.parametrize("dim", ["all", -1, 4, 1.5, 0.0, None, True])
def test_a_bad_dim_is_refused(dim):
    with pytest.raises((cm.InputError, cm.InputTypeError), match="dim"):
        fit(slides_plane(0.01, rows=20), dim=dim)


def test_each_equation_says_how_tightly_it_holds():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 4000))
    for size, words in [(0, "(exact)"), (0.1, "(± 0.1, R² = 0.997)"), (1, ": a loose trend)")]:
        y = 2 * x + size * noise
        model = cm.CorrelationModel().fit({"y": y, "x": x})
        assert str(model).endswith(words)
        misses = y - float(model.equations_[0].split()[2]) * x
        assert model.r_squared_[0] == pytest.approx(1 - misses.var() / y.var())
        assert model.scatter_[0] == pytest.approx(misses.std())


def test_an_equation_is_not_solved_for_a_column_that_it_barely_involves():
    year, pressure, noise = np.random.default_rng(0).normal(size=(3, 20_000))
    wind = 0.03 * year - pressure + 0.3 * noise
    model = cm.CorrelationModel().fit({"year": year, "wind": wind, "pressure": pressure})
    assert model.equations_[0].startswith("wind - 0.0")
    np.testing.assert_allclose(model.coefficients_, [[-0.03, 1, 1]], atol=0.06)
