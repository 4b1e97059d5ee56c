//! Ranking through a hash table, for columns with few distinct values.

use std::sync::OnceLock;

use super::{Levels, map_parts};
use crate::{Job, Result};

const LONGEST_PROBE: usize = 32;

/// The levels of `values`, or `None` once there prove to be too many.
pub fn rank(values: &[f64], job: &Job) -> Result<Option<Levels>> {
    let chunk = values.len().div_ceil(job.threads()).clamp(1 << 16, 1 << 22);
    let slots = (values.len() / 4).next_power_of_two().clamp(256, 1 << 16);
    let mut dense = vec![0; values.len()];
    let parts = values.chunks(chunk).zip(dense.chunks_mut(chunk));
    let found = map_parts(job, parts, |(values, ids)| Ok(identify(values, ids, slots)))?;
    let Some(found) = found.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };

    let seen: Vec<f64> = found.iter().flatten().map(|entry| entry.0).collect();
    let merged = Levels::of(&seen, job)?;
    let mut starts = vec![0; merged.distinct() + 1];
    for (entry, &level) in found.iter().flatten().zip(&merged.dense) {
        starts[level as usize + 1] += entry.1;
    }
    (1..starts.len()).for_each(|level| starts[level] += starts[level - 1]);

    let mut rest = &merged.dense[..];
    let tables = found.iter().filter_map(|entries| rest.split_off(..entries.len()));
    map_parts(job, dense.chunks_mut(chunk).zip(tables), |(ids, levels)| {
        ids.iter_mut().for_each(|id| *id = levels[*id as usize]);
        Ok(())
    })?;
    Ok(Some(Levels { dense, starts, order: OnceLock::new() }))
}

/// Numbers the distinct values as they first appear, and returns each with its count.
fn identify(values: &[f64], ids: &mut [u32], slots: usize) -> Option<Vec<(f64, u32)>> {
    const EMPTY: u16 = u16::MAX;
    let mut table = vec![EMPTY; slots];
    let mut entries: Vec<(f64, u32)> = Vec::with_capacity(32);
    'rows: for (&value, id) in values.iter().zip(ids) {
        let bits = (value + 0.0).to_bits();
        let hash = ((bits ^ bits >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 48) as usize;
        for probe in hash..hash + LONGEST_PROBE {
            let slot = &mut table[probe & (slots - 1)];
            match entries.get_mut(usize::from(*slot)) {
                Some(entry) if entry.0 == value => entry.1 += 1,
                Some(_) => continue,
                None => {
                    if entries.len() >= slots / 4 {
                        return None;
                    }
                    *slot = entries.len() as u16;
                    entries.push((value, 1));
                }
            }
            *id = u32::from(*slot);
            continue 'rows;
        }
        return None;
    }
    Some(entries)
}
