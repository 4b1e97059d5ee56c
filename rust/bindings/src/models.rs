//! Bindings of the model classes and their fits.

use std::sync::Arc;

use corrmine_core::Error;
use corrmine_core::data::{Cover, Sample};
use corrmine_core::inference::proportions;
use corrmine_core::models::function::Callback;
use corrmine_core::models::{self, Spec};
use corrmine_core::runtime::reserve;
use corrmine_core::search::Problem;
use numpy::ndarray::{Array2, ShapeBuilder};
use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::call::{call, to_python};
use crate::design::Design;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Model>()?;
    module.add_class::<Fit>()?;
    module.add_function(wrap_pyfunction!(wilson, module)?)
}

/// Wilson's 95% interval of a rate among `rows`.
#[pyfunction]
fn wilson(rate: f64, rows: f64) -> (f64, f64) {
    proportions::wilson(rate, rows)
}

/// What is reported of one subgroup. NaN stands for what is undefined.
#[pyclass(frozen, get_all, module = "corrmine._core.search")]
#[derive(Clone)]
pub struct Fit {
    size: usize,
    score: f64,
    z: f64,
    p_value: f64,
    interval: Option<(f64, f64)>,
    own: Vec<f64>,
    reference: Vec<f64>,
}

type FitArguments = (usize, f64, f64, f64, Option<(f64, f64)>, Vec<f64>, Vec<f64>);

impl Fit {
    pub fn of(fit: models::Fit, size: usize) -> Self {
        let models::Fit { score, values: [own, reference], z, p_value, interval, .. } = fit;
        Self { size, score, z, p_value, interval, own, reference }
    }
}

#[pymethods]
impl Fit {
    #[new]
    fn new(
        size: usize,
        score: f64,
        z: f64,
        p_value: f64,
        interval: Option<(f64, f64)>,
        own: Vec<f64>,
        reference: Vec<f64>,
    ) -> Self {
        Self { size, score, z, p_value, interval, own, reference }
    }

    fn __getnewargs__(&self) -> FitArguments {
        let Self { size, score, z, p_value, interval, own, reference } = self.clone();
        (size, score, z, p_value, interval, own, reference)
    }
}

/// A model class fitted to the targets of one table.
#[pyclass(frozen, module = "corrmine._core.search")]
pub struct Model {
    pub problem: Problem,
    /// An estimate of the memory that it takes to build the model, or to fit it once.
    pub bytes: f64,
}

/// `function(inside, outside)`, each a matrix with one column a target.
fn callback(function: Py<PyAny>) -> Callback {
    Arc::new(move |inside, outside| {
        let matrix = |columns: Vec<Vec<f64>>| {
            Array2::from_shape_vec((columns[0].len(), columns.len()).f(), columns.concat())
                .map_err(|error| Error::Internal(error.to_string()))
        };
        let (inside, outside) = (matrix(inside)?, matrix(outside)?);
        Python::attach(|py| {
            function.call1(py, (inside.into_pyarray(py), outside.into_pyarray(py)))?.extract(py)
        })
        .map_err(|error: PyErr| Error::Callback(Box::new(error)))
    })
}

pub fn read_spec(json: &str) -> PyResult<Spec> {
    serde_json::from_str(json).map_err(|error| to_python(Error::Internal(error.to_string())))
}

#[pymethods]
impl Model {
    /// `spec` is a `Spec` in JSON.
    #[new]
    #[pyo3(signature = (spec, targets, *, seed, threads, function=None, design=None))]
    fn new(
        py: Python<'_>,
        spec: &str,
        targets: Vec<PyReadonlyArray1<f64>>,
        seed: u64,
        threads: usize,
        function: Option<Py<PyAny>>,
        design: Option<Design>,
    ) -> PyResult<Self> {
        let mut spec = read_spec(spec)?;
        if let Spec::Function(class) = &mut spec {
            class.score = function.map(callback);
        }
        let values = targets.iter().map(|target| target.len()).sum::<usize>() as f64;
        let bytes = values * (32.0 + 32.0 / targets.len() as f64);
        reserve(bytes).map_err(to_python)?;
        let targets = targets.iter().map(|target| target.to_vec()).collect::<Result<_, _>>()?;
        let design = design.as_ref().map(Design::read).transpose()?.unwrap_or_default();
        let sample = Sample { design, ..Sample::new(targets, seed) };
        call(py, f64::INFINITY, threads, None, |job| Problem::new(spec, sample, job))
            .map(|problem| Self { problem, bytes })
    }

    /// The fit of each set of rows, given as little-endian bits.
    fn fit(
        &self,
        py: Python<'_>,
        covers: Vec<PyReadonlyArray1<u64>>,
        threads: usize,
    ) -> PyResult<Vec<Fit>> {
        let Problem { model, sample, .. } = &self.problem;
        let covers =
            covers.iter().map(|words| Ok(Cover::from_words(words.to_vec()?, sample.rows())));
        let covers = covers.collect::<PyResult<Vec<_>>>()?;
        call(py, f64::INFINITY, threads, None, |job| {
            reserve(self.bytes * threads.min(covers.len()) as f64)?;
            job.map(covers.len(), |index| {
                Ok(Fit::of(model.fit(&covers[index], &job.task())?, covers[index].size()))
            })
        })
    }
}
