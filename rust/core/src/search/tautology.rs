//! Rows in which two targets are equal by construction, such as the living area and the ground
//! floor of a bungalow. Their perfect relation is no finding, and would hide those that are.

use foldhash::HashMap;

use crate::data::{Cover, Sample};
use crate::rank::{key_of, spread_rows};

/// Equal rows must show this many values. Ratings agree often, but on a few values only.
const LEAST_VALUES: usize = 20;
/// They must also be this many times as common as those with any other difference. Two rounded
/// measurements of one thing are often equal, and then nearly as often one step apart.
const SPIKE: usize = 5;
/// The rows that decide it: enough to see a share of 1%.
const LOOKED_AT: usize = 4096;

/// All rows but those.
pub fn other_rows(sample: &Sample) -> Cover {
    let rows = sample.rows();
    let [x, y] = &sample.targets[..] else { return Cover::all(rows) };
    let (mut values, mut differences) = (HashMap::default(), HashMap::default());
    let looked_at: Vec<usize> =
        if rows > LOOKED_AT { spread_rows(rows, LOOKED_AT).collect() } else { (0..rows).collect() };
    let (equal, others): (Vec<usize>, Vec<usize>) =
        looked_at.iter().partition(|&&row| x[row] == y[row]);
    equal.iter().for_each(|&row| *values.entry(key_of(x[row])).or_insert(0) += 1);
    if values.len() < LEAST_VALUES {
        return Cover::all(rows);
    }
    // Single precision makes 0.3 - 0.2 and 0.2 - 0.1 one difference.
    let difference = |row: usize| ((x[row] - y[row]) as f32).to_bits();
    others.iter().for_each(|&row| *differences.entry(difference(row)).or_insert(0) += 1);
    // The commonest equal value, mostly zero, is no evidence.
    let equal = equal.len() - values.into_values().max().unwrap_or(0);
    match equal > SPIKE * differences.into_values().max().unwrap_or(0) {
        true => Cover::from_fn(rows, |row| x[row] != y[row]),
        false => Cover::all(rows),
    }
}
