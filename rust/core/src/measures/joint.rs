//! Two ranked columns seen together.

use super::CHUNK;
use crate::rank::{Levels, take_next};
use crate::{Job, Result};

/// The contingency table, with one row for each level of x, if it is small beside the data.
pub fn table(x: &Levels, y: &Levels, job: &Job) -> Result<Option<Vec<u32>>> {
    let width = y.distinct();
    let size = x.distinct() * width;
    if size > (2 * x.rows()).min(1 << 20) {
        return Ok(None);
    }
    let chunk = CHUNK.max(8 * size);
    let parts = job.map_parts(x.dense.chunks(chunk).zip(y.dense.chunks(chunk)), |(a, b)| {
        let mut counts = vec![0u32; size];
        a.iter().zip(b).for_each(|(&a, &b)| counts[a as usize * width + b as usize] += 1);
        Ok(counts)
    })?;
    Ok(parts.into_iter().reduce(|mut total, part| {
        total.iter_mut().zip(part).for_each(|(total, count)| *total += count);
        total
    }))
}

/// The levels of y with the rows sorted by x, then by y.
pub fn sequence(x: &Levels, y: &Levels, job: &Job) -> Result<Vec<u32>> {
    // The spare room lets the count of inversions pad the sequence in place.
    let mut sequence = Vec::with_capacity(x.rows() + 64);
    sequence.resize(x.rows(), 0);
    // Where x has few ties, sorting each tie is cheaper than dealing all rows out in order of y.
    if x.rows() - x.distinct() <= x.rows() / 16 {
        job.map_parts(sequence.chunks_mut(CHUNK).zip(x.order().chunks(CHUNK)), |(out, rows)| {
            out.iter_mut().zip(rows).for_each(|(out, &row)| *out = y.dense[row as usize]);
            Ok(())
        })?;
        if x.has_ties() {
            for tie in x.starts.windows(2).filter(|tie| tie[1] - tie[0] > 1) {
                sequence[tie[0] as usize..tie[1] as usize].sort_unstable();
            }
        }
    } else {
        let mut next = x.starts.clone();
        for rows in y.order().chunks(CHUNK) {
            job.check()?;
            for &row in rows {
                let cursor = &mut next[x.dense[row as usize] as usize];
                sequence[take_next(cursor)] = y.dense[row as usize];
            }
        }
    }
    Ok(sequence)
}

/// A distinct pair of levels, and the number of rows that hold it.
#[derive(Clone, Copy)]
pub struct Cell {
    pub x: u32,
    pub y: u32,
    pub weight: u32,
}

/// The occupied cells of the contingency table, by x and then by y.
pub fn cells(x: &Levels, y: &Levels, job: &Job) -> Result<Vec<Cell>> {
    if let Some(table) = table(x, y, job)? {
        let width = y.distinct() as u32;
        let occupied = (0..).zip(table).filter(|&(_, weight)| weight > 0);
        return Ok(occupied
            .map(|(i, weight)| Cell { x: i / width, y: i % width, weight })
            .collect());
    }
    let sequence = sequence(x, y, job)?;
    if !x.has_ties() {
        return Ok(sequence
            .iter()
            .enumerate()
            .map(|(x, &y)| Cell { x: x as u32, y, weight: 1 })
            .collect());
    }
    let mut cells = Vec::with_capacity(sequence.len());
    for (x, tie) in (0..).zip(x.starts.windows(2)) {
        job.check()?;
        let runs = sequence[tie[0] as usize..tie[1] as usize].chunk_by(|a, b| a == b);
        cells.extend(runs.map(|run| Cell { x, y: run[0], weight: run.len() as u32 }));
    }
    Ok(cells)
}

/// Each cell's position once the cells are sorted by y and then by x.
pub fn positions<'a>(cells: &'a [Cell], y: &Levels) -> impl Iterator<Item = u32> + 'a {
    let mut next = Vec::new();
    if y.has_ties() {
        next.resize(y.distinct() + 1, 0);
        cells.iter().for_each(|cell| next[cell.y as usize + 1] += 1);
        (1..next.len()).for_each(|level| next[level] += next[level - 1]);
    }
    cells
        .iter()
        .map(move |cell| next.get_mut(cell.y as usize).map_or(cell.y, |at| take_next(at) as u32))
}
