//! The guard against subgroups whose fit rests on a few rows.

use crate::search::Cover;

/// Whether the subgroup and the rest each have `needed` rows off the most common value of every
/// column. Nineteen zeros and one other value correlate perfectly with much.
pub fn on_both_sides(columns: &[Vec<f64>], cover: &Cover, needed: usize) -> bool {
    let outside = (0..cover.table_rows()).filter(|&row| !cover.contains(row));
    needed == 0
        || columns.iter().all(|column| {
            varied(cover.iter().map(|row| column[row]), needed)
                && varied(outside.clone().map(|row| column[row]), needed)
        })
}

/// Rows off the most common value never get fewer, so this mostly stops after `needed + 1` rows.
fn varied(values: impl Iterator<Item = f64>, needed: usize) -> bool {
    let mut counts: Vec<(f64, usize)> = Vec::with_capacity(needed + 1);
    let mut most = 1;
    for (index, value) in values.enumerate() {
        match counts.iter_mut().find(|(seen, _)| *seen == value) {
            Some((_, count)) => {
                *count += 1;
                most = most.max(*count);
            }
            None => counts.push((value, 1)),
        }
        if index + 1 - most >= needed {
            return true;
        }
    }
    false
}
