//! Bindings of the screen of a scan, and of what its time is estimated from.

use corrmine_core::search::screen::Pairs;
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::call::call;
use crate::models::Model;
use crate::search::Descriptors;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(count_estimands, module)?)?;
    module.add_function(wrap_pyfunction!(screen, module)?)?;
    module.add_function(wrap_pyfunction!(screen_nanos, module)?)
}

/// The attributes of Python's `Columns`.
#[derive(FromPyObject)]
struct Columns<'py> {
    values: Vec<PyReadonlyArray1<'py, f64>>,
    leading: usize,
    barred: Vec<Vec<usize>>,
    ranked: bool,
    min_size: usize,
    compound: bool,
}

impl Columns<'_> {
    fn with_pairs<T>(&self, work: impl FnOnce(&Pairs) -> PyResult<T>) -> PyResult<T> {
        let columns = self.values.iter().map(|v| v.as_slice()).collect::<Result<Vec<_>, _>>()?;
        let Self { leading, ranked, min_size, compound, .. } = *self;
        work(&Pairs {
            columns: &columns,
            leading,
            barred: &self.barred,
            ranked,
            min_size,
            compound,
        })
    }
}

/// For one pair after another: its promise, reversal and shift, and 1 if it is tight.
#[pyfunction]
fn screen<'py>(
    py: Python<'py>,
    descriptors: &Descriptors,
    columns: Columns,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyArray1<f32>>> {
    let screened = descriptors.with_table(py, |table| {
        columns.with_pairs(|pairs| {
            call(py, f64::INFINITY, threads, progress.as_ref(), |job| pairs.screen(table, job))
        })
    })?;
    let figures = screened.iter().flat_map(|s| [s.promise, s.reversal, s.shift, s.is_tight.into()]);
    Ok(PyArray1::from_iter(py, figures))
}

/// The statistics that the default search follows for a model. With none, it scores every candidate.
#[pyfunction]
fn count_estimands(py: Python<'_>, model: &Model, threads: usize) -> PyResult<usize> {
    call(py, f64::INFINITY, threads, None, |job| Ok(model.problem.model.estimands(job)?.len()))
}

/// A rough time for `screen` on one core.
#[pyfunction]
fn screen_nanos(columns: Columns, rows: usize, descriptors: usize) -> PyResult<f64> {
    columns.with_pairs(|pairs| Ok(pairs.nanos(rows, descriptors)))
}
