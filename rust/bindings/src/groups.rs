//! Bindings of the grouping of rows by keys.

use corrmine_core::measures::{Key, first_rows, group};
use corrmine_core::rank::Levels;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::call::call;

#[derive(FromPyObject)]
enum KeyArray<'py> {
    Whole(PyReadonlyArray1<'py, i64>),
    Float(PyReadonlyArray1<'py, f64>),
    Hashed(PyReadonlyArray1<'py, u64>),
}

fn key<'a>(array: &'a KeyArray) -> PyResult<Key<'a>> {
    Ok(match array {
        KeyArray::Whole(values) => Key::Whole(values.as_slice()?),
        KeyArray::Float(values) => Key::Float(values.as_slice()?),
        KeyArray::Hashed(values) => Key::Hashed(values.as_slice()?),
    })
}

/// The sets of rows with equal keys, numbered in the order of the keys.
#[pyclass(frozen, module = "corrmine._core.measures")]
pub struct Groups {
    pub levels: Levels,
    /// The first row of each group.
    #[pyo3(get)]
    firsts: Py<PyArray1<u32>>,
}

#[pymethods]
impl Groups {
    #[new]
    fn new(py: Python<'_>, keys: Vec<KeyArray>, rows: usize, threads: usize) -> PyResult<Self> {
        let keys = keys.iter().map(key).collect::<PyResult<Vec<_>>>()?;
        let (firsts, levels) = call(py, 10.0 * (rows * keys.len()) as f64, threads, None, |job| {
            let levels = group(&keys, rows, job)?;
            Ok((first_rows(&levels, |_| true, job)?, levels))
        })?;
        Ok(Self { levels, firsts: firsts.into_pyarray(py).unbind() })
    }

    /// The group of each row.
    fn numbers<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u32>> {
        PyArray1::from_slice(py, &self.levels.dense)
    }

    /// The rows of the largest group.
    fn largest(&self) -> u32 {
        self.levels.counts().max().unwrap_or(0)
    }
}
