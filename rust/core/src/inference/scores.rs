//! The targets on the scale that the default search works on.

use std::sync::{Arc, LazyLock};

use super::Scores;
use super::tails::normal_quantile;
use crate::rank::{Levels, quantile};

/// Van der Waerden's scores: the normal quantile of each midrank. On them, a shift of a group's
/// mean stays about a shift, and a rank correlation is about Pearson's.
pub fn normal_scores(levels: &Levels) -> Scores {
    const KNOTS: usize = 1024;
    /// Between the outermost knots the curve bends too much for a straight line.
    const TAIL: usize = 4;
    /// A place among the knots has this many binary digits after the point.
    const POINT: u32 = 52;
    static TABLE: LazyLock<[f32; KNOTS + 1]> =
        LazyLock::new(|| std::array::from_fn(|i| normal_quantile(i as f64 / KNOTS as f64) as f32));
    let (table, span) = (&*TABLE, 2 * levels.rows().max(1) as u64);
    let step = ((KNOTS as u64) << POINT) / span;
    // From twice a midrank, less one.
    let score = |rank: u32| {
        let place = u64::from(rank) * step;
        match (place >> POINT) as usize {
            knot if (TAIL..KNOTS - TAIL).contains(&knot) => {
                let share = f32::from((place >> (POINT - 16)) as u16) / 65_536.0;
                table[knot] + share * (table[knot + 1] - table[knot])
            }
            _ => normal_quantile(f64::from(rank) / span as f64) as f32,
        }
    };
    if !levels.has_ties() {
        return Arc::new(levels.dense.iter().map(|&level| score(2 * level + 1)).collect());
    }
    let of_level: Vec<f32> =
        levels.starts.windows(2).map(|ends| score(ends[0] + ends[1])).collect();
    Arc::new(crate::data::take(&of_level, &levels.dense))
}

/// `values` from their median, in units of a typical deviation from it.
pub fn standard_scores(values: &[f64]) -> Scores {
    /// A wilder value counts as this many units: its fourth power must leave digits for the rest.
    const WILDEST: f64 = 1e3;
    let median = |mut values: Vec<f64>| (!values.is_empty()).then(|| quantile(&mut values, 0.5));
    let some = values.iter().copied().step_by(values.len() / 1000 + 1);
    let centre = median(some.clone().collect()).unwrap_or_default();
    // Halves, as the difference of two huge values can overflow.
    let half = |value: f64| 0.5 * value - 0.5 * centre;
    let deviations = |values: &mut dyn Iterator<Item = f64>| {
        median(values.map(|value| half(value).abs()).filter(|&size| size > 0.0).collect())
    };
    let unit = deviations(&mut some.clone()).or_else(|| deviations(&mut values.iter().copied()));
    let unit = unit.unwrap_or(1.0);
    Arc::new(values.iter().map(|&v| (half(v) / unit).clamp(-WILDEST, WILDEST) as f32).collect())
}
