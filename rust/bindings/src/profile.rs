//! Bindings of what follows a search: the drivers, and the estimates along one column.

use corrmine_core::data::{Cover, Sample};
use corrmine_core::profile::{self, Curve, Taper};
use corrmine_core::runtime::reserve;
use corrmine_core::search::{self, Driver, Term};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::call::call;
use crate::design::{self, Design, Floats};
use crate::models::{Model, read_spec};
use crate::search::{Descriptors, Options, named};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Profiler>()?;
    module.add_function(wrap_pyfunction!(drivers, module)?)
}

type Bits<'py> = PyReadonlyArray1<'py, u64>;
type Places<'py> = PyReadonlyArray1<'py, u32>;
/// A descriptor, its kind, the logarithm of its `p_adjusted`, and the driver that it stands for.
type Verdict = (usize, Option<&'static str>, f64, Option<usize>);

/// Each of `terms` is a column of a claim, the rows of both its sides, and the claim's `p_adjusted`.
#[pyfunction]
fn drivers(
    py: Python<'_>,
    descriptors: &Descriptors,
    model: &Model,
    excluded: Vec<usize>,
    settings: Options,
    terms: Vec<(usize, Bits, Bits, f64)>,
    threads: usize,
) -> PyResult<Option<Vec<Verdict>>> {
    let question = model.problem.question(&excluded);
    let cover =
        |bits: &Bits| bits.to_vec().map(|words| Cover::from_words(words, question.sample.rows()));
    let terms = terms.iter().map(|(column, inside, outside, p_adjusted)| {
        let ln_p = p_adjusted.max(f64::MIN_POSITIVE).ln();
        Ok(Term { column: *column, sides: [cover(inside)?, cover(outside)?], ln_p })
    });
    let terms = terms.collect::<PyResult<Vec<_>>>()?;
    let found = descriptors.with_table(py, |table| {
        call(py, f64::INFINITY, threads, None, |job| {
            reserve(descriptors.parent_bytes() * threads as f64)?;
            search::drivers(table, &question, &settings.into(), &terms, job)
        })
    })?;
    let verdict =
        |Driver { column, kind, ln_p, proxy_for }| (column, named(kind).0, ln_p, proxy_for);
    Ok(found.map(|found| found.into_iter().map(verdict).collect()))
}

/// The attributes of Python's `Windows`.
#[derive(FromPyObject)]
struct Windows<'py> {
    order: Places<'py>,
    starts: Places<'py>,
    stops: Places<'py>,
    /// Values, ranks, centres and reach.
    taper: Option<(Floats<'py>, Floats<'py>, Places<'py>, f64)>,
}

/// A model class and the complete rows of one table.
#[pyclass(frozen, module = "corrmine._core.search")]
struct Profiler(profile::Profiler);

type Column<'py> = Bound<'py, PyArray1<f64>>;

#[pymethods]
impl Profiler {
    /// `spec` is a `Spec` in JSON.
    #[new]
    fn new(
        py: Python<'_>,
        spec: &str,
        targets: Vec<Floats>,
        design: Design,
        seed: u64,
        threads: usize,
    ) -> PyResult<Self> {
        let (spec, targets, design) = (read_spec(spec)?, design::slices(&targets)?, design.read()?);
        call(py, f64::INFINITY, threads, None, |job| {
            reserve(8.0 * targets.iter().map(|target| target.len() as f64).sum::<f64>())?;
            let targets = targets.iter().map(|target| target.to_vec()).collect();
            profile::Profiler::new(&spec, Sample { design, ..Sample::new(targets, seed) }, job)
        })
        .map(Self)
    }

    /// Each window's estimate, and with `band` the ends of its interval.
    fn curve<'py>(
        &self,
        py: Python<'py>,
        windows: Windows,
        band: bool,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<(Column<'py>, Column<'py>, Column<'py>)> {
        let taper = match &windows.taper {
            Some((values, ranks, centres, reach)) => Some(Taper {
                values: values.as_slice()?,
                ranks: ranks.as_slice()?,
                centres: centres.as_slice()?,
                reach: *reach,
            }),
            None => None,
        };
        let (starts, stops) = (windows.starts.as_slice()?, windows.stops.as_slice()?);
        let windows = profile::Windows { order: windows.order.as_slice()?, starts, stops, taper };
        let Curve { values, low, high } =
            call(py, f64::INFINITY, threads, progress.as_ref(), |job| {
                self.0.curve(&windows, band, job)
            })?;
        let column = |values| PyArray1::from_vec(py, values);
        Ok((column(values), column(low), column(high)))
    }
}
