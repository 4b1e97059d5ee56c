//! A few runs of rows that follow each other in an order, found without sorting the column.

use super::signal::Signal;
use crate::data::coded::{Kind, sole_value};
use crate::data::{Coded, Cover, Descriptor};
use crate::rank::key_of;

/// The rows of a run in a long table. With 16 runs, a correlation is known to 0.02.
const LENGTH: usize = 192;
/// Runs start this part of the order apart. Between two such, a trend moves a target by little.
const STARTS: usize = 32;
const GOLDEN: u32 = 0x9E37_79B9;

/// Runs come in pairs that lie close together. Each row has its key in the order.
pub struct Runs(pub Vec<Vec<(u64, u32)>>);

/// Where each run starts among `rows` in order, and their length.
fn layout(rows: usize) -> (Vec<usize>, usize) {
    if rows <= STARTS * LENGTH {
        let count = 2 * (rows / 48).clamp(1, STARTS / 2);
        return ((0..count).map(|run| run * (rows / count)).collect(), rows / count);
    }
    let starts = (0..STARTS).filter(|start| matches!(start % 4, 1 | 2));
    (starts.map(|start| start * (rows / STARTS)).collect(), LENGTH)
}

/// A number that puts rows with equal keys in no order of the table's.
fn scrambled(row: u32) -> u32 {
    let mixed = row.wrapping_mul(GOLDEN);
    (mixed ^ mixed >> 15).wrapping_mul(GOLDEN)
}

fn sort(rows: &mut [(u64, u32)]) {
    rows.sort_unstable_by_key(|&(key, row)| u128::from(key) << 32 | u128::from(scrambled(row)));
}

impl Runs {
    pub fn of_position(rows: usize) -> Self {
        let (starts, length) = layout(rows);
        let run =
            |&start: &usize| (start..start + length).map(|row| (row as u64, row as u32)).collect();
        Self(starts.iter().map(run).collect())
    }

    /// One run of whole sets of rows with equal targets.
    pub fn of_targets(signals: &[Signal]) -> Self {
        let rows = signals[0].values.len();
        let limit = u64::MAX / rows.div_ceil(STARTS * LENGTH / 8) as u64;
        let mut run = Vec::new();
        for row in 0..rows {
            let key = target_key(signals, row);
            if key <= limit && run.len() < STARTS * LENGTH {
                run.push((key, row as u32));
            }
        }
        sort(&mut run);
        Self(vec![run])
    }

    pub fn of_column(Descriptor { coded, values, .. }: Descriptor, rows: usize) -> Self {
        let counts = &coded.counts[..known_codes(coded)];
        let known = counts.iter().sum::<u32>() as usize;
        let key = |row: u32| match coded.kind {
            Kind::Ordered { .. } => key_of(values[row as usize]),
            Kind::Nominal { .. } => coded.codes[row as usize].into(),
        };
        let (starts, length) = layout(known);
        if known <= STARTS * LENGTH {
            let codes = coded.codes[..rows].iter().zip(0u32..);
            let present = codes.filter(|(code, _)| usize::from(**code) < counts.len());
            let mut all: Vec<_> = present.map(|(_, row)| (key(row), row)).collect();
            sort(&mut all);
            return Self(starts.iter().map(|&start| all[start..start + length].to_vec()).collect());
        }
        // For each code, its run and the part of its rows to take: all, unless they are all equal.
        let (mut run_of, mut part) = (vec![0; coded.counts.len()], vec![0u32; coded.counts.len()]);
        let (mut below, mut run, mut taken) = (0, 0, 0);
        for (code, &count) in counts.iter().enumerate() {
            below += count as usize;
            if run < starts.len() && below > starts[run] && count > 0 {
                let is_tie = match &coded.kind {
                    Kind::Ordered { edges } => sole_value(edges, code).is_some(),
                    Kind::Nominal { .. } => true,
                };
                let share = if is_tie { (length as f64 / f64::from(count)).min(1.0) } else { 1.0 };
                (run_of[code], part[code]) = (run, (share * f64::from(u32::MAX)) as u32);
                taken += count as usize;
                if taken >= length {
                    (run, taken) = (run + 1, 0);
                }
            }
        }
        let wanted: Vec<u16> =
            (0..counts.len() as u16).filter(|&c| part[usize::from(c)] > 0).collect();
        let mut words = vec![u64::MAX; rows.div_ceil(64)];
        coded.keep_listed(&wanted, true, &mut words);
        let (mut chosen, mut filled) = (Cover::from_words(words, rows).rows(), 0);
        for place in 0..chosen.len() {
            let row = chosen[place];
            chosen[filled] = row;
            filled += usize::from(
                row.wrapping_mul(GOLDEN) < part[usize::from(coded.codes[row as usize])],
            );
        }
        let keyed: Vec<_> = chosen[..filled].iter().map(|&row| (key(row), row)).collect();
        let mut runs = vec![Vec::with_capacity(2 * filled / starts.len()); run / 2 * 2];
        for entry in keyed {
            let run = run_of[usize::from(coded.codes[entry.1 as usize])];
            runs.get_mut(run).into_iter().for_each(|run| run.push(entry));
        }
        for run in &mut runs {
            if run.len() > 2 * length {
                run.select_nth_unstable(length);
                run.truncate(length);
            }
            sort(run);
            run.truncate(length);
        }
        Self(runs)
    }

    pub fn rows(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }
}

/// The codes that stand for a value: not that of null, nor that of all rare levels.
pub fn known_codes(coded: &Coded) -> usize {
    match &coded.kind {
        Kind::Ordered { .. } => coded.counts.len() - 1,
        Kind::Nominal { levels } => levels.len(),
    }
}

/// A hash of a row's first targets.
#[inline(always)]
pub fn target_key(signals: &[Signal], row: usize) -> u64 {
    let mix = |key: u64, signal: &Signal| {
        let key = key ^ signal.values[row].to_bits();
        (key ^ key >> 32).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    };
    signals.iter().take(2).fold(0, mix)
}

/// For each code, the place of its rows in the column's order, from 0 to 255.
pub fn quantiles(coded: &Coded) -> Vec<u8> {
    let (rows, mut below) = (coded.counts.iter().map(|&count| u64::from(count)).sum::<u64>(), 0);
    let place = |&count: &u32| {
        below += u64::from(count);
        ((256 * below - 128 * u64::from(count)) / rows).min(255) as u8
    };
    coded.counts.iter().map(place).collect()
}
