//! From columns of keys to numbered groups of rows.

use super::{CHUNK, check_lengths};
use crate::rank::Levels;
use crate::runtime::reserve;
use crate::{Error, Job, Result};

const MOST_ROWS: usize = 2_000_000_000;
/// Whole numbers within this span are counted in a table that fits the cache, not sorted.
const TABLE_SPAN: u64 = 1 << 18;

/// A column whose equal values make a group.
#[derive(Clone, Copy)]
pub enum Key<'a> {
    Whole(&'a [i64]),
    /// With no NaN.
    Float(&'a [f64]),
    /// Hashes, of which the last two bits are ignored.
    Hashed(&'a [u64]),
}

impl Key<'_> {
    fn levels(self, job: &Job) -> Result<Levels> {
        let values = match self {
            Self::Float(values) => return Levels::of(values, job),
            Self::Hashed(hashes) => {
                return rank(hashes.len(), u64::MAX >> 2, |row| hashes[row] >> 2, job);
            }
            Self::Whole(values) => values,
        };
        let widen = |a: (i64, i64), b: (i64, i64)| (a.0.min(b.0), a.1.max(b.1));
        let ranges = job.map_parts(values.chunks(CHUNK), |part| {
            Ok(part.iter().map(|&value| (value, value)).fold((part[0], part[0]), widen))
        })?;
        let (low, high) = ranges.into_iter().reduce(widen).unwrap_or_default();
        let (rows, span) = (values.len(), high.abs_diff(low));
        let offset = |row: usize| values[row].wrapping_sub(low) as u64;
        if span < 1 << 53 {
            return rank(rows, span, offset, job);
        }
        let major = rank(rows, span >> 32, |row| offset(row) >> 32, job)?;
        refine(major, &rank(rows, u32::MAX.into(), |row| offset(row) as u32 as u64, job)?, job)
    }
}

/// The groups of `rows` rows, numbered in the order of the first key, then the second, and so on.
pub fn group(keys: &[Key], rows: usize, job: &Job) -> Result<Levels> {
    if rows > MOST_ROWS {
        return Err(Error::Limit(format!("At most {MOST_ROWS} rows can be grouped; got {rows}.")));
    }
    reserve(64.0 * rows as f64)?;
    let mut groups = None;
    for key in keys {
        let levels = key.levels(job)?;
        check_lengths(levels.rows(), rows)?;
        groups = Some(match groups {
            Some(groups) => refine(groups, &levels, job)?,
            None => levels,
        });
    }
    Ok(groups.unwrap_or_else(|| Levels::from_codes(vec![0; rows], 1)))
}

/// The first row of each group among those that pass `test`, or `u32::MAX`.
pub fn first_rows(groups: &Levels, test: impl Fn(usize) -> bool, job: &Job) -> Result<Vec<u32>> {
    let mut firsts = vec![u32::MAX; groups.distinct()];
    let mut left = firsts.len();
    for (row, &group) in groups.dense.iter().enumerate() {
        if row % CHUNK == 0 {
            job.check()?;
        }
        if firsts[group as usize] == u32::MAX && test(row) {
            firsts[group as usize] = row as u32;
            left -= 1;
            if left == 0 {
                break;
            }
        }
    }
    Ok(firsts)
}

/// `major` with its ties broken by `minor`.
pub(super) fn refine(major: Levels, minor: &Levels, job: &Job) -> Result<Levels> {
    if !major.has_ties() {
        return Ok(major);
    }
    let width = minor.distinct() as u64;
    let code = |row: usize| u64::from(major.dense[row]) * width + u64::from(minor.dense[row]);
    rank(major.rows(), major.distinct() as u64 * width, code, job)
}

/// Ranks whole numbers from 0 to `span`, which is below 2^62.
fn rank(rows: usize, span: u64, code: impl Fn(usize) -> u64 + Sync, job: &Job) -> Result<Levels> {
    if span < TABLE_SPAN.min(8 * rows as u64) {
        return Ok(Levels::from_codes(fill(rows, |row| code(row) as u32, job)?, span as usize + 1));
    }
    let float = |row| match span < 1 << 53 {
        true => code(row) as f64,
        // Positive floats are ordered as their bits.
        false => f64::from_bits(code(row) + f64::MIN_POSITIVE.to_bits()),
    };
    Levels::of(&fill(rows, float, job)?, job)
}

fn fill<T: Clone + Default + Send>(
    rows: usize,
    value: impl Fn(usize) -> T + Sync,
    job: &Job,
) -> Result<Vec<T>> {
    let mut values = vec![T::default(); rows];
    job.map_parts(values.chunks_mut(CHUNK).enumerate(), |(chunk, part)| {
        part.iter_mut().zip(chunk * CHUNK..).for_each(|(slot, row)| *slot = value(row));
        Ok(())
    })?;
    Ok(values)
}
