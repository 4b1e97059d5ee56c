//! Bindings of the sums over one batch of a table, and of the tests of such sums.
//!
//! A batch takes a millisecond, and its caller has threads of its own. So these calls only release
//! the GIL.

use corrmine_core::data::Coded;
use corrmine_core::inference::{Statistic, Variance, proportions};
use corrmine_core::measures::{Method, fisher};
use corrmine_core::models::correlation::zou_interval;
use corrmine_core::search::{self, rules};
use corrmine_core::streaming::{self, MOMENTS, Rows, Side};
use numpy::{
    IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2,
    PyReadwriteArray3, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::design::Floats;

type Codes<'py> = PyReadonlyArray1<'py, u16>;
type Words<'py> = PyReadonlyArray1<'py, u64>;
type Array<'py, T> = PyResult<Bound<'py, PyArray1<T>>>;
type Interval = (f64, f64);

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("CONFIDENCE", rules::CONFIDENCE)?;
    module.add("SLACK", rules::SLACK)?;
    module.add("LEAST_SHARE", rules::LEAST_SHARE)?;
    module.add("LARGEST_SET", rules::LARGEST_SET)?;
    module.add_class::<Comparison>()?;
    module.add_function(wrap_pyfunction!(draws, module)?)?;
    module.add_function(wrap_pyfunction!(buckets, module)?)?;
    module.add_function(wrap_pyfunction!(places, module)?)?;
    module.add_function(wrap_pyfunction!(add_moments, module)?)?;
    module.add_function(wrap_pyfunction!(add_sides, module)?)?;
    module.add_function(wrap_pyfunction!(add_pairs, module)?)?;
    module.add_function(wrap_pyfunction!(linearise, module)?)?;
    module.add_function(wrap_pyfunction!(fisher_variance, module)?)?;
    module.add_function(wrap_pyfunction!(compare_rates, module)?)?;
    module.add_function(wrap_pyfunction!(ln_tries, module)?)?;
    module.add_function(wrap_pyfunction!(selected, module)?)
}

/// The number from 0 up to 1 that the row at each position draws.
#[pyfunction]
fn draws<'py>(py: Python<'py>, positions: Words, seed: u64) -> Array<'py, f64> {
    let positions = positions.as_slice()?;
    Ok(py.detach(|| streaming::draws(positions, seed)).into_pyarray(py))
}

/// How many of at most 255 rising `edges` each value reaches; for NaN, one more than all.
#[pyfunction]
fn buckets<'py>(py: Python<'py>, values: Floats, edges: Floats) -> Array<'py, u16> {
    let (values, edges) = (values.as_slice()?, edges.as_slice()?);
    Ok(py.detach(|| Coded::buckets(values, edges)).into_pyarray(py))
}

/// For each hash, its place among the `known` ones, or else their number.
#[pyfunction]
fn places<'py>(py: Python<'py>, hashes: Words, known: Words) -> Array<'py, u16> {
    let (hashes, known) = (hashes.as_slice()?, known.as_slice()?);
    Ok(py.detach(|| streaming::places(hashes, known)).into_pyarray(py))
}

fn rows<'a>(scores: &'a [Floats; 2], weights: &'a Option<Floats>) -> PyResult<Rows<'a>> {
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    Ok(Rows { scores: [scores[0].as_slice()?, scores[1].as_slice()?], weights })
}

#[pyfunction]
fn add_moments(
    py: Python<'_>,
    scores: [Floats; 2],
    weights: Option<Floats>,
    mut histograms: Vec<(Codes, PyReadwriteArray2<f64>)>,
) -> PyResult<()> {
    let (rows, mut slices) = (rows(&scores, &weights)?, Vec::new());
    for (cells, sums) in &mut histograms {
        slices.push((cells.as_slice()?, sums.as_slice_mut()?.as_chunks_mut().0));
    }
    py.detach(|| streaming::add_moments(rows, &mut slices));
    Ok(())
}

#[pyfunction]
fn add_sides(
    py: Python<'_>,
    scores: [Floats; 2],
    weights: Option<Floats>,
    cells: Codes,
    origins: Vec<[f64; 2]>,
    mut sums: PyReadwriteArray2<f64>,
) -> PyResult<()> {
    let (rows, cells, sums) = (rows(&scores, &weights)?, cells.as_slice()?, sums.as_slice_mut()?);
    py.detach(|| streaming::add_sides(rows, cells, &origins, sums.as_chunks_mut().0));
    Ok(())
}

#[pyfunction]
fn add_pairs(
    py: Python<'_>,
    codes: [Codes; 2],
    weights: Option<Floats>,
    mut tables: PyReadwriteArray3<f64>,
) -> PyResult<()> {
    let (codes, width) = ([codes[0].as_slice()?, codes[1].as_slice()?], tables.shape()[2]);
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    let tables = tables.as_slice_mut()?;
    py.detach(|| streaming::add_pairs(codes, weights, width, tables));
    Ok(())
}

/// For each row of moments, nine numbers: the statistic, the same as it is tested, a row's variance
/// under normal theory, and the coefficients of its influence. They are NaN where it is undefined.
#[pyfunction]
fn linearise<'py>(
    py: Python<'py>,
    statistic: &str,
    moments: PyReadonlyArray2<f64>,
) -> Array<'py, f64> {
    let statistic = match statistic {
        "mean" => Statistic::Mean,
        "slope" => Statistic::Slope,
        _ => Statistic::Correlation,
    };
    let mut numbers = Vec::new();
    for sums in moments.as_slice()?.as_chunks::<MOMENTS>().0 {
        match statistic.linearise(sums) {
            Some(form) => {
                numbers.extend([form.value, form.tested, form.normal_variance]);
                numbers.extend(form.polynomial());
            }
            None => numbers.extend([f64::NAN; 9]),
        }
    }
    Ok(numbers.into_pyarray(py))
}

#[pyfunction]
fn fisher_variance(method: &str, rows: f64) -> PyResult<f64> {
    let named = Method::ALL.iter().find(|(_, name)| *name == method);
    let variance = named.and_then(|&(method, _)| fisher::variance(method, rows));
    variance.ok_or_else(|| PyValueError::new_err(format!("{method} has no Fisher's z")))
}

/// Fisher's exact p-value, and Newcombe's interval of the difference.
#[pyfunction]
fn compare_rates(rates: [f64; 2], sizes: [f64; 2]) -> (f64, Interval) {
    let ones = [rates[0] * sizes[0], rates[1] * sizes[1]];
    (proportions::fisher_exact(ones, sizes), proportions::newcombe(rates, sizes))
}

#[pyfunction]
fn ln_tries(columns: usize, terms: Vec<(usize, usize)>) -> f64 {
    streaming::ln_tries(columns, &terms)
}

/// `p_adjusted`, the evidence and the interval of a finding, given the logarithms of the p-value
/// that is corrected and of the tries.
#[pyfunction]
fn selected(
    difference: f64,
    p_value: f64,
    interval: Interval,
    test: [f64; 2],
) -> (f64, f64, Interval) {
    let p_adjusted = search::adjusted(p_value, test);
    (
        p_adjusted,
        search::evidence(test[0], test[1]),
        search::widened(difference, interval, p_adjusted, test),
    )
}

/// The attributes of Python's `Estimate`.
#[derive(FromPyObject)]
struct Estimate {
    value: f64,
    tested: f64,
    variance: f64,
    freedom: f64,
}

/// The test of the difference of two estimates.
#[pyclass(frozen, get_all, module = "corrmine._core.streaming")]
struct Comparison {
    p_value: f64,
    /// The logarithm of the p-value that a correction for the search multiplies.
    ln_tail: f64,
    interval: Interval,
    /// The interval, if the estimates are correlations.
    zou_interval: Interval,
    margins: [f64; 2],
}

#[pymethods]
impl Comparison {
    #[new]
    fn new(estimates: [Estimate; 2], pooled: f64, mut clusters: [Vec<[f64; 2]>; 2]) -> Self {
        let side = |place: usize| {
            let Estimate { value, tested, variance, freedom } = estimates[place];
            let variance = Variance { value: variance, freedom };
            Side { value, tested, variance, clusters: std::mem::take(&mut clusters[place]) }
        };
        let streaming::Comparison { contrast, margins } =
            streaming::Comparison::of([0, 1].map(side), pooled);
        Self {
            p_value: contrast.p_value,
            ln_tail: contrast.ln_tail(),
            interval: contrast.interval(1.0),
            zou_interval: zou_interval(&contrast),
            margins,
        }
    }
}
