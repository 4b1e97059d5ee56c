//! Models for which no formula gives the spread of a score: the dependence measures, and a
//! caller's own function. Random splits of the table show what chance gives at each size.

mod chance;
mod dependence;
mod function;
mod waves;

pub use dependence::dependence;
pub use function::function;

use crate::search::{Cover, Cut, Split};

fn cover_of(rows: &[u32], table_rows: usize) -> Cover {
    let mut words = vec![0; table_rows.div_ceil(64)];
    rows.iter().for_each(|&row| words[row as usize / 64] |= 1 << (row % 64));
    Cover::from_words(words, table_rows)
}

fn columns(targets: &[Vec<f64>], cover: &Cover) -> Vec<Vec<f64>> {
    targets.iter().map(|column| cover.gather(column)).collect()
}

/// Every cut, in the order of their scores.
fn cuts_of<'a>(splits: &[&'a Split]) -> Vec<(&'a Split, &'a Cut)> {
    splits.iter().flat_map(|&split| split.cuts.iter().map(move |cut| (split, cut))).collect()
}
