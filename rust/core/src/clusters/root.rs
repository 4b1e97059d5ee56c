//! The square root of a covariance matrix, straight from the rows.
//!
//! Forming the covariance would square the condition number, so this is a QR decomposition of the
//! tall table, block by block (Demmel, Grigori, Hoemmen and Langou, 2012).

use super::kernels::{add_multiple, dot};
use super::table::{LANES, Lanes, Table};
use crate::{Job, Result};

const BLOCK_ROWS: usize = 256;
const TASK_ROWS: usize = 1 << 15;

/// An upper triangle `R` with `RᵀR = AᵀA`, for the rows `A` taken in so far.
struct Triangle {
    values: Vec<f64>,
    width: usize,
}

impl Triangle {
    /// Takes in more rows, with one Householder reflection for each column.
    fn absorb(
        &mut self,
        job: &Job,
        rows: usize,
        value: impl Fn(usize, usize) -> f64,
    ) -> Result<()> {
        let width = self.width;
        let mut tiles = vec![Lanes::default(); rows.div_ceil(LANES) * width];
        for row in 0..rows {
            for (column, lanes) in tiles[row / LANES * width..][..width].iter_mut().enumerate() {
                lanes.0[row % LANES] = value(row, column);
            }
        }
        for (pivot, top) in self.values.chunks_exact_mut(width).enumerate() {
            job.check()?;
            let below = dot(&tiles, width, pivot, pivot);
            if below < 1e-200 {
                continue;
            }
            let length = (top[pivot].powi(2) + below).sqrt().copysign(top[pivot]);
            let head = top[pivot] + length;
            for (column, entry) in top.iter_mut().enumerate().skip(pivot + 1) {
                let factor = -(head * *entry + dot(&tiles, width, pivot, column)) / (head * length);
                *entry += factor * head;
                add_multiple(&mut tiles, width, pivot, factor, column);
            }
            top[pivot] = -length;
        }
        Ok(())
    }
}

/// The mean of the rows `row(0)..row(count - 1)`, of which there is at least one, and row by row
/// the upper triangle `R` whose `RᵀR` is their covariance with divisor `count`.
pub fn covariance_root(
    job: &Job,
    table: Table,
    count: usize,
    row: impl Fn(usize) -> usize + Sync,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let tasks = count.div_ceil(TASK_ROWS);
    let span = |task: usize| task * TASK_ROWS..count.min((task + 1) * TASK_ROWS);
    // Measuring from one of the rows makes a constant column exactly zero, and dividing by the
    // farthest value keeps the squares in range.
    let origin = table.row(row(0));
    let reaches = job.map(tasks, |task| {
        let mut reach = vec![f64::MIN_POSITIVE; table.width];
        for row in span(task).map(&row) {
            for (column, reach) in reach.iter_mut().enumerate() {
                *reach = reach.max((table.get(row, column) - origin[column]).abs());
            }
        }
        Ok(reach)
    })?;
    let shrink =
        |column: usize| reaches.iter().map(|reach| reach[column]).fold(0.0, f64::max).recip();
    let shrink: Vec<f64> = (0..table.width).map(shrink).collect();

    // A leading column of ones makes the decomposition centre the others.
    let width = table.width + 1;
    let mut parts = job.map(tasks, |task| {
        let mut part = Triangle { values: vec![0.0; width * width], width };
        for start in span(task).step_by(BLOCK_ROWS) {
            part.absorb(job, BLOCK_ROWS.min(count - start), |at, column| {
                match column.checked_sub(1) {
                    Some(column) => {
                        (table.get(row(start + at), column) - origin[column]) * shrink[column]
                    }
                    None => 1.0,
                }
            })?;
        }
        Ok(part)
    })?;
    let mut whole = parts.remove(0);
    for part in parts {
        whole.absorb(job, width, |row, column| part.values[row * width + column])?;
    }
    let entry = |row: usize, column: usize| whole.values[row * width + column + 1] / shrink[column];
    let columns = 0..table.width;
    let mean = columns.clone().map(|column| origin[column] + entry(0, column) / whole.values[0]);
    let root = (1..width).flat_map(|row| columns.clone().map(move |column| (row, column)));
    Ok((
        mean.collect(),
        root.map(|(row, column)| entry(row, column) / (count as f64).sqrt()).collect(),
    ))
}
