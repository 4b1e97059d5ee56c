//! The correction for the search: a weighted Bonferroni bound (Genovese, Roeder and Wasserman 2006).
//!
//! The error rate is shared between the lengths of a rule, then equally between its columns, then
//! between the conditions on each. A rule's *tries* are the inverse of its share, so a short rule
//! does not pay for the long ones, nor one column for another's many levels.

use statrs::function::factorial::ln_binomial;

use crate::data::coded::Kind;
use crate::data::{Coded, Description, Table, Test};

/// The chance of any false claim in a result.
pub const ALPHA: f64 = 0.05;
/// Each length of rule takes this much of what the shorter ones leave. A long rule must be strong
/// for each condition to earn its place, so it needs little; weak effects have one condition.
const LENGTH_SHARE: f64 = 0.7;
/// The shares of a column that go to its intervals, and to `is null`. The rest is for single cuts.
pub const INTERVAL_SHARE: f64 = 0.12;
const NULL_SHARE: f64 = 0.05;
/// Neighbouring cuts give nearly the same test. At a borderline z of 4, all of a column's count as
/// about `2 z²` separate ones (Miller and Siegmund 1982).
const SEPARATE_CUTS: f64 = 32.0;

/// The logarithm of the tries for choosing `length` out of `columns`.
pub fn of_columns(columns: usize, length: usize) -> f64 {
    ln_binomial(columns.max(length) as u64, length as u64) + of_length(length)
}

/// The same for an exact search that takes `steps` steps, each with this many `choices`.
pub fn of_steps(choices: f64, steps: usize) -> f64 {
    steps as f64 * choices.max(1.0).ln() + of_length(steps)
}

fn of_length(length: usize) -> f64 {
    -(LENGTH_SHARE * (1.0 - LENGTH_SHARE).powi(length as i32 - 1)).ln()
}

/// The same for choosing `size` levels of a column, or the others. Small sets get the most.
pub fn of_levels(coded: &Coded, size: usize) -> f64 {
    let levels = coded.levels().len();
    let size = size.min(levels.saturating_sub(size)).max(1);
    let share = (1.0 + 1.0 / (levels / 2).max(1) as f64) / (size * (size + 1)) as f64;
    let twins = if 2 * size == levels { 2f64 } else { 1.0 };
    ln_binomial(levels.max(size) as u64, size as u64) - (share * twins).ln() - of_values(coded)
}

/// The logarithm of the share that `is null` leaves to the other conditions.
pub fn of_values(coded: &Coded) -> f64 {
    if coded.has_nulls() { (1.0 - NULL_SHARE).ln() } else { 0.0 }
}

/// The logarithm of the usual tries for one cut of an ordered column, or for two.
pub fn of_cuts(coded: &Coded, count: usize) -> f64 {
    let buckets = coded.counts[..coded.counts.len() - 1].iter().filter(|&&rows| rows > 0);
    let cuts = (buckets.take(SEPARATE_CUTS as usize + 1).count() as f64 - 1.0).max(1.0);
    let tries =
        if count == 1 { cuts / (1.0 - INTERVAL_SHARE) } else { cuts * cuts / 2.0 / INTERVAL_SHARE };
    tries.ln() - of_values(coded)
}

/// The same for the tests that a rule puts to one column.
pub fn of_tests(coded: &Coded, tests: &[Test]) -> f64 {
    match (&tests[0], &coded.kind) {
        (Test::Null | Test::NotNull, _) => -NULL_SHARE.ln(),
        (Test::In(levels) | Test::NotIn(levels), Kind::Nominal { .. }) => {
            of_levels(coded, levels.len())
        }
        _ => of_cuts(coded, tests.len()),
    }
}

/// Alone, a condition and its opposite are one test. Beside another condition they are two.
pub fn of_sides(length: usize) -> f64 {
    if length > 1 { length as f64 * std::f64::consts::LN_2 } else { 0.0 }
}

/// What a rule out of `columns` must pay from its z²: about what chance gives the best of its kind.
pub fn price(table: &Table, columns: usize, rule: &Description) -> f64 {
    let terms = rule.terms();
    let tests = terms.iter().map(|(column, tests)| of_tests(table.columns[*column].coded, tests));
    2.0 * (of_columns(columns, terms.len()) + of_sides(terms.len()) + tests.sum::<f64>())
}
