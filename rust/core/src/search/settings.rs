//! The settings of one search.

use std::ops::RangeInclusive;

use crate::models::Score;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Both,
    Higher,
    Lower,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Beam,
    Exhaustive,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub strategy: Strategy,
    pub top: usize,
    pub depth: usize,
    pub beam_width: usize,
    pub bins: usize,
    /// The fewest rows of a subgroup, and of the rest.
    pub min_size: usize,
    pub diverse: bool,
    /// Whether a condition may name several levels.
    pub sets: bool,
    /// The searches that share the error rate, such as the pairs of a scan.
    pub searches: f64,
    // The limits below hold for results. A candidate outside them may still be refined.
    pub max_size: usize,
    pub conditions: RangeInclusive<usize>,
    pub min_score: f64,
    pub value_range: Option<RangeInclusive<f64>>,
    pub direction: Direction,
}

impl Settings {
    pub(crate) fn points_right_way(&self, score: &Score) -> bool {
        match self.direction {
            Direction::Both => true,
            Direction::Higher => score.strength > 0.0,
            Direction::Lower => score.strength < 0.0,
        }
    }

    pub(crate) fn leaves_enough(&self, size: usize, rows: usize) -> bool {
        size >= self.min_size && rows - size >= self.min_size
    }

    /// Whether a subgroup of `size` out of `rows` may be a result.
    pub(crate) fn reports(
        &self,
        score: &Score,
        size: usize,
        rows: usize,
        conditions: usize,
    ) -> bool {
        score.score >= self.min_score
            && self.leaves_enough(size, rows)
            && size <= self.max_size
            && self.conditions.contains(&conditions)
            && self.value_range.as_ref().is_none_or(|range| range.contains(&score.value))
            && self.points_right_way(score)
    }
}
