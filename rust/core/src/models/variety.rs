//! The guard against subgroups whose fit rests on a few rows.

use super::{Closeness, Score};
use crate::data::Cover;

/// Enough rows, or enough values, that they do not line up by chance.
const ENOUGH: usize = 10;

/// What each side of a subgroup must have, in every target.
#[derive(Clone, Copy)]
pub struct Variety {
    /// Rows off the most common value. Nineteen zeros and one other value correlate with much.
    rows: usize,
    /// The sides that need many values too. Two points lie on a line, however often each occurs.
    close: [bool; 2],
}

impl Variety {
    pub const NOT_CONSTANT: Self = Self { rows: 1, close: [false; 2] };

    pub fn asked_of(score: &Score, diverse: bool, min_size: usize) -> Self {
        let least = if diverse { Closeness::Near } else { Closeness::Perfect };
        let close = score.closeness.map(|closeness| closeness >= least);
        let rows = match (score.is_perfect(), diverse) {
            (true, _) => ENOUGH,
            (false, true) => ENOUGH.min(min_size / 2),
            (false, false) => 0,
        };
        Self { rows, close }
    }

    /// Whether the subgroup and the rest both have it.
    pub fn is_in(self, columns: &[Vec<f64>], cover: &Cover) -> bool {
        let outside = (0..cover.table_rows()).filter(|&row| !cover.contains(row));
        (self.rows == 0 && self.close == [false; 2])
            || columns.iter().all(|column| {
                self.is_on_side(0, column, cover.iter())
                    && self.is_on_side(1, column, outside.clone())
            })
    }

    fn is_on_side(
        self,
        side: usize,
        column: &[f64],
        rows: impl Iterator<Item = usize> + Clone,
    ) -> bool {
        let values = rows.map(|row| column[row]);
        varied(values.clone(), self.rows)
            && (!self.close[side] || {
                // Of a target with few values, such as a rating, most will do.
                let own = distinct(values, ENOUGH);
                own == ENOUGH || distinct(column.iter().copied(), 2 * own) < 2 * own
            })
    }
}

/// The number of distinct values, counted up to `most`.
fn distinct(values: impl Iterator<Item = f64>, most: usize) -> usize {
    let mut seen = Vec::with_capacity(most);
    for value in values {
        if seen.len() == most {
            break;
        }
        if !seen.contains(&value) {
            seen.push(value);
        }
    }
    seen.len()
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
