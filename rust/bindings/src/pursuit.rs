//! Bindings of the proposals for identities.

use corrmine_core::pursuit::{Features, propose};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::call::call;

type Proposal = (usize, usize, Vec<(usize, f64)>);

/// For each block of rows and each target that has one: the block, the target and its terms.
#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn sparse_sums(
    py: Python<'_>,
    columns: Vec<PyReadonlyArray1<f64>>,
    noise: Vec<f64>,
    parents: Vec<[usize; 2]>,
    targets: Vec<usize>,
    blocks: Vec<PyReadonlyArray1<u32>>,
    most_terms: usize,
    threads: usize,
) -> PyResult<Vec<Proposal>> {
    let columns = columns.iter().map(|column| column.as_slice()).collect::<Result<Vec<_>, _>>()?;
    let blocks = blocks.iter().map(|rows| rows.as_slice()).collect::<Result<Vec<_>, _>>()?;
    let rows: usize = blocks.iter().map(|rows| rows.len()).sum();
    let nanos = 10.0 * (rows * columns.len() * targets.len()) as f64;
    let features =
        Features { columns, noise: &noise, parents: &parents, targets: &targets, most_terms };
    let found = call(py, nanos, threads, None, |job| propose(&features, &blocks, job))?;
    Ok(found.into_iter().map(|found| (found.block, found.target, found.terms)).collect())
}
