//! Bindings of study designs.

use std::sync::Arc;

use corrmine_core::data::{self, Clusters, Covariate};
use corrmine_core::dependence::{self, Dependence, Order};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::call::call;

pub type Floats<'py> = PyReadonlyArray1<'py, f64>;

/// The attributes of Python's `Design`.
#[derive(FromPyObject)]
pub struct Design<'py> {
    weights: Option<Floats<'py>>,
    /// Each with whether it holds labels.
    covariates: Vec<(Floats<'py>, bool)>,
    /// Each with whether it was stated.
    clusters: Vec<(PyReadonlyArray1<'py, u32>, bool)>,
    bends: bool,
}

impl Design<'_> {
    pub fn read(&self) -> PyResult<data::Design> {
        let covariate = |(values, is_label): &(Floats, bool)| {
            Ok(Covariate { values: values.to_vec()?, is_label: *is_label })
        };
        let clusters =
            self.clusters.iter().map(|(of, stated)| Ok(Clusters::new(of.to_vec()?, *stated)));
        Ok(data::Design {
            clusters: clusters.collect::<PyResult<_>>()?,
            weights: self.weights.as_ref().map(Floats::as_slice).transpose()?.map(Arc::from),
            covariates: Arc::new(self.covariates.iter().map(covariate).collect::<PyResult<_>>()?),
            linear: !self.bends,
        })
    }
}

/// Its kind, the descriptors that line the rows up, each row's cluster, and the design effect.
pub type Found<'py> = (&'static str, Vec<usize>, Bound<'py, PyArray1<u32>>, f64);

pub fn found<'py>(py: Python<'py>, dependence: Dependence) -> Found<'py> {
    let (kind, columns) = match dependence.order {
        Order::Position => ("series", vec![]),
        Order::Targets => ("copies", vec![]),
        Order::Column(column) => {
            (if dependence.is_serial { "series" } else { "units" }, vec![column])
        }
        Order::Pair(a, b) => (if dependence.is_serial { "places" } else { "units" }, vec![a, b]),
    };
    (kind, columns, PyArray1::from_slice(py, &dependence.clusters.of), dependence.effect)
}

pub fn slices<'a>(arrays: &'a [Floats]) -> PyResult<Vec<&'a [f64]>> {
    arrays.iter().map(|array| Ok(array.as_slice()?)).collect()
}

/// Stretches of a series that are nearly independent.
#[pyfunction]
pub fn stretches<'py>(
    time: Floats<'py>,
    targets: Vec<Floats>,
    threads: usize,
) -> PyResult<Found<'py>> {
    let (py, time, targets) = (time.py(), time.as_slice()?, slices(&targets)?);
    let nanos = 50.0 * (time.len() * targets.len()) as f64;
    Ok(found(py, call(py, nanos, threads, None, |job| dependence::stretches(time, &targets, job))?))
}
