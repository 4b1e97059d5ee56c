//! Ranking through a hash table, for columns with few distinct values.

use std::sync::OnceLock;

use super::Levels;
use crate::{Job, Result, simd};

const LONGEST_PROBE: usize = 64;

/// The levels of `values`, or `None` once there prove to be too many.
pub fn rank(values: &[f64], job: &Job) -> Result<Option<Levels>> {
    let chunk = values.len().div_ceil(job.threads()).clamp(1 << 16, 1 << 22);
    let size = (values.len() / 8).next_power_of_two().clamp(256, 1 << 16);
    let mut dense = vec![0; values.len()];
    let parts = values.chunks(chunk).zip(dense.chunks_mut(chunk));
    let tables = job.map_parts(parts, |(values, slots)| Ok(Table::of(values, slots, size)))?;
    let Some(mut tables) = tables.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };

    let seen: Vec<f64> =
        tables.iter().flat_map(|t| t.used.iter().map(|&slot| t.keys[slot])).collect();
    let merged = Levels::of(&seen, job)?;
    let mut starts = vec![0; merged.distinct() + 1];
    let mut levels = merged.dense.iter();
    for table in &mut tables {
        for (&slot, &level) in table.used.iter().zip(&mut levels) {
            starts[level as usize + 1] += std::mem::replace(&mut table.numbers[slot], level);
        }
    }
    (1..starts.len()).for_each(|level| starts[level] += starts[level - 1]);
    job.map_parts(dense.chunks_mut(chunk).zip(&tables), |(slots, table)| {
        let levels = &table.numbers[..];
        slots.iter_mut().for_each(|slot| *slot = levels[*slot as usize]);
        Ok(())
    })?;
    Ok(Some(Levels { dense, starts, order: OnceLock::new() }))
}

struct Table {
    /// NaN marks a free slot.
    keys: Vec<f64>,
    /// For each slot first its count, and later its level.
    numbers: Vec<u32>,
    used: Vec<usize>,
}

impl Table {
    /// Counts the values and writes the slot of each. `size` is a power of two.
    fn of(values: &[f64], slots: &mut [u32], size: usize) -> Option<Self> {
        let (mut keys, mut numbers, mut used) = (vec![f64::NAN; size], vec![0; size], Vec::new());
        let shift = 32 - size.ilog2();
        for (values, slots) in values.chunks(512).zip(slots.chunks_mut(512)) {
            simd::dispatch!(|_| {
                for (slot, value) in slots.iter_mut().zip(values) {
                    let bits = (value + 0.0).to_bits();
                    let folded = ((bits >> 32) as u32 ^ (bits as u32).rotate_left(7))
                        .wrapping_mul(0x9E37_79B9);
                    *slot = (folded ^ folded >> 15).wrapping_mul(0x85EB_CA6B) >> shift;
                }
            });
            for (slot, &value) in slots.iter_mut().zip(values) {
                if keys[*slot as usize] != value {
                    *slot = probe(&mut keys, &mut used, *slot as usize, value)? as u32;
                }
                numbers[*slot as usize] += 1;
            }
        }
        Some(Self { keys, numbers, used })
    }
}

/// The slot of a value that is not at `home`, taking a free one if the value is new.
#[cold]
fn probe(keys: &mut [f64], used: &mut Vec<usize>, home: usize, value: f64) -> Option<usize> {
    let mut slots = (home..home + LONGEST_PROBE).map(|slot| slot & (keys.len() - 1));
    let slot = slots.find(|&slot| keys[slot] == value || keys[slot].is_nan())?;
    if keys[slot].is_nan() {
        keys[slot] = value;
        used.push(slot);
    }
    (used.len() <= keys.len() / 4).then_some(slot)
}
