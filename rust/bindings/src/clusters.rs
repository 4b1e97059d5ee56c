//! Bindings of `corrmine_core::clusters`.

use corrmine_core::clusters::{self as core, Quadratic, Table};
use corrmine_core::runtime::reserve;
use corrmine_core::{Job, Result};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::call::call;

type Floats<'py> = Bound<'py, PyArray1<f64>>;
type Labels<'py> = Bound<'py, PyArray1<i32>>;

/// A [`Quadratic`] as plain values that pickle: origin, axes, round and axial.
type Form = (Vec<f64>, Vec<f64>, f64, f64);

/// The rows of a call, its threads, and its progress function.
#[derive(FromPyObject)]
struct Work<'py>(PyReadonlyArray2<'py, f64>, usize, Option<Py<PyAny>>);

impl<'py> Work<'py> {
    /// Runs `work`, which takes about `nanos` for each value of the table and `bytes` for each row.
    fn run<T: Send>(
        &self,
        nanos: f64,
        bytes: f64,
        work: impl FnOnce(&Job, Table) -> Result<T> + Send,
    ) -> PyResult<T> {
        let Self(rows, threads, progress) = self;
        let layout = if rows.is_c_contiguous() { Table::by_rows } else { Table::by_columns };
        let table = layout(rows.as_slice()?, rows.shape()[1]);
        call(rows.py(), nanos * rows.len() as f64, *threads, progress.as_ref(), |job| {
            reserve(bytes * table.rows as f64)?;
            work(job, table)
        })
    }

    /// The bytes for each row of an algorithm that copies the table and keeps lists of rows.
    fn copying(&self) -> f64 {
        64.0 + 16.0 * self.0.shape()[1] as f64
    }

    fn array(&self, values: Vec<i32>) -> Labels<'py> {
        values.into_pyarray(self.0.py())
    }
}

/// Fitting is never so quick that it should skip the watch for Ctrl-C.
const FIT: f64 = f64::INFINITY;
/// The bytes for each row of an algorithm that fits a sample, and then only labels the rows.
const LABELLING: f64 = 16.0;

fn plain(forms: Vec<Quadratic>) -> Vec<Form> {
    forms.into_iter().map(|form| (form.origin, form.axes, form.round, form.axial)).collect()
}

#[pyfunction]
fn moments<'py>(
    work: Work<'py>,
    members: Option<PyReadonlyArray1<'py, isize>>,
) -> PyResult<(Floats<'py>, Floats<'py>)> {
    let members = members.as_ref().map(|members| members.as_slice()).transpose()?;
    let (py, shape) = (work.0.py(), work.0.shape());
    let count = members.map_or(shape[0], <[_]>::len);
    let row = |at: usize| members.map_or(at, |members| members[at] as usize);
    // An underestimate: this runs once for each cluster, and only long calls need watching.
    let nanos = 0.01 * (count * shape[1]) as f64 / shape[0] as f64;
    let (mean, root) =
        work.run(nanos, 0.0, |job, table| core::covariance_root(job, table, count, row))?;
    Ok((mean.into_pyarray(py), root.into_pyarray(py)))
}

#[pyfunction]
fn mixture(work: Work<'_>, most: usize, seed: u64) -> PyResult<(Labels<'_>, Vec<Form>, Vec<f64>)> {
    let (labels, found) =
        work.run(FIT, LABELLING, |job, table| core::mixture::fit(job, table, most, seed))?;
    Ok((work.array(labels), plain(found.forms), found.offsets))
}

#[pyfunction]
fn nearest(work: Work<'_>, forms: Vec<Form>, offsets: Vec<f64>) -> PyResult<Labels<'_>> {
    let restore = |(origin, axes, round, axial)| {
        let mut form = Quadratic::projections(origin, axes);
        (form.round, form.axial) = (round, axial);
        form
    };
    let forms: Vec<_> = forms.into_iter().map(restore).collect();
    let nanos = (forms.len() * work.0.shape()[1]) as f64;
    let labels =
        work.run(nanos, LABELLING, |job, table| core::nearest(job, table, &forms, &offsets))?;
    Ok(work.array(labels))
}

#[pyfunction]
fn four_c(
    work: Work<'_>,
    eps: Option<f64>,
    min_samples: usize,
    delta: f64,
    max_dim: usize,
    kappa: f64,
) -> PyResult<(Labels<'_>, f64)> {
    let settings = core::four_c::Settings { eps, min_samples, delta, max_dim, kappa };
    let (labels, eps) =
        work.run(FIT, work.copying(), |job, table| core::four_c::four_c(job, table, &settings))?;
    Ok((work.array(labels), eps))
}

#[pyfunction]
fn copac(
    work: Work<'_>,
    neighbours: usize,
    alpha: f64,
    eps: Option<f64>,
    tilt: Option<f64>,
    min_samples: usize,
) -> PyResult<(Labels<'_>, Labels<'_>, f64)> {
    let settings = core::copac::Settings { neighbours, alpha, eps, tilt, min_samples };
    let found =
        work.run(FIT, work.copying(), |job, table| core::copac::copac(job, table, &settings))?;
    Ok((work.array(found.labels), work.array(found.dims), found.eps))
}

#[pyfunction]
fn orclus(
    work: Work<'_>,
    clusters: usize,
    dim: usize,
    runs: usize,
    seed: u64,
) -> PyResult<(Labels<'_>, Vec<Form>)> {
    let settings = core::orclus::Settings { clusters, dim, runs, seed };
    let (labels, flats) =
        work.run(FIT, LABELLING, |job, table| core::orclus::orclus(job, table, &settings))?;
    Ok((work.array(labels), plain(flats)))
}

#[pyfunction]
fn lmclus(
    work: Work<'_>,
    max_dim: usize,
    min_size: usize,
    sensitivity: f64,
    sampling_level: usize,
    seed: u64,
) -> PyResult<Labels<'_>> {
    let settings = core::lmclus::Settings { max_dim, min_size, sensitivity, sampling_level, seed };
    let labels =
        work.run(FIT, work.copying(), |job, table| core::lmclus::lmclus(job, table, &settings))?;
    Ok(work.array(labels))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(moments, module)?)?;
    module.add_function(wrap_pyfunction!(mixture, module)?)?;
    module.add_function(wrap_pyfunction!(nearest, module)?)?;
    module.add_function(wrap_pyfunction!(four_c, module)?)?;
    module.add_function(wrap_pyfunction!(copac, module)?)?;
    module.add_function(wrap_pyfunction!(orclus, module)?)?;
    module.add_function(wrap_pyfunction!(lmclus, module)?)
}
