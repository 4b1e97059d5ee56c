//! Scored candidates, and the context in which they are chosen.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::Settings;
use crate::data::{Condition, Cover, Description, Table};
use crate::models::{Model, Score, Variety};
use crate::rank::key_of;
use crate::{Job, Result};

/// A description whose refinements are scored.
#[derive(Default)]
pub struct Node {
    pub description: Description,
    pub shape: u64,
    /// Its strength, if it could be a result itself.
    pub strength: Option<f64>,
}

/// A parent and one more condition.
#[derive(Clone)]
pub struct Candidate {
    pub parent: Arc<Node>,
    pub added: Condition,
    pub score: Score,
    pub size: usize,
    /// The number of conditions and their shape, once merged.
    pub conditions: usize,
    pub shape: u64,
}

impl Candidate {
    pub fn new(parent: &Arc<Node>, added: Condition, score: Score, size: usize) -> Self {
        let (conditions, shape) = if parent.description.mentions(added.column) {
            let merged = parent.description.and(&added);
            (merged.conditions().len(), merged.shape())
        } else {
            (parent.description.conditions().len() + 1, parent.shape.wrapping_add(added.shape()))
        };
        Self { parent: parent.clone(), added, score, size, conditions, shape }
    }

    pub fn description(&self) -> Description {
        self.parent.description.and(&self.added)
    }
}

/// What choosing among candidates needs to know.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub table: &'a Table<'a>,
    pub model: &'a dyn Model,
    pub settings: &'a Settings,
    /// The number of conditions to choose from at each step.
    pub choices: f64,
}

impl Context<'_> {
    pub fn reports(&self, candidate: &Candidate) -> bool {
        let Candidate { score, size, conditions, .. } = candidate;
        self.settings.reports(score, *size, self.table.rows, *conditions)
    }

    pub fn cover(&self, candidate: &Candidate, job: &Job) -> Result<Cover> {
        job.check()?;
        Ok(self.table.cover(&candidate.description()))
    }

    /// Whether the model can be believed on these rows and on the rest.
    pub fn admits(&self, candidate: &Candidate, cover: &Cover, job: &Job) -> bool {
        self.model.admits(
            cover,
            Variety::asked_of(&candidate.score, self.settings.diverse, self.settings.min_size),
            job,
        )
    }

    /// The gain in squared strength that chance seldom gives the last of this many conditions.
    /// From the third on it has more tries, as the beam holds variants of what came before.
    pub fn chance_gain(&self, conditions: usize) -> f64 {
        (2.0 * self.choices.ln() - 1.5).max(3.84) + if conditions > 2 { 3.0 } else { 0.0 }
    }

    /// What a description of this many conditions must pay from its squared strength.
    pub fn price(&self, conditions: usize) -> f64 {
        2.0 * crate::search::multiplicity::of_steps(self.choices, conditions)
    }

    /// The strength, less what chance gives each condition after the first. Shuffled searches
    /// are compared on this, so that a short finding is not drowned by the long ones of noise.
    pub fn evidence(&self, candidate: &Candidate) -> f64 {
        let free: f64 = (2..=candidate.conditions).map(|count| self.chance_gain(count)).sum();
        (candidate.score.strength.powi(2) - free).max(0.0).sqrt()
    }
}

/// Indices by falling tier and priority; ties go to fewer conditions, then to the lower index.
#[derive(Default)]
pub struct Queue(BinaryHeap<Entry>);

type Entry = (u8, u64, Reverse<(u8, u32)>);

impl Queue {
    pub fn new(candidates: &[Candidate], rank: impl Fn(&Candidate) -> (u8, f64)) -> Self {
        let entries = candidates.iter().enumerate().map(|(i, c)| Self::entry(i, c, rank(c)));
        Self(entries.collect())
    }

    fn entry(index: usize, candidate: &Candidate, rank: (u8, f64)) -> Entry {
        (rank.0, key_of(rank.1), Reverse((candidate.conditions as u8, index as u32)))
    }

    pub fn push(&mut self, index: usize, candidate: &Candidate, rank: (u8, f64)) {
        self.0.push(Self::entry(index, candidate, rank));
    }

    pub fn pop(&mut self) -> Option<usize> {
        self.0.pop().map(|(_, _, Reverse((_, index)))| index as usize)
    }
}

/// Refining a candidate that points the wrong way pays least where it does so most strongly.
pub fn beam_priority(candidate: &Candidate, settings: &Settings) -> f64 {
    let score = candidate.score.score;
    if settings.points_right_way(&candidate.score) { score } else { -score.abs() }
}
