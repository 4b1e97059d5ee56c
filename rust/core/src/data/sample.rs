//! The rows that a model is fitted to.

use std::sync::Arc;

use rand::Rng;
use rand::seq::SliceRandom;

use super::{Design, take};
use crate::rank::Levels;

/// Clusters change places with this many others of about their size, so few rows are used twice.
const STRATUM: usize = 16;

/// The target columns. No value is NaN; classes are coded 0, 1, 2, ...
pub type Targets = Arc<Vec<Vec<f64>>>;

#[derive(Clone)]
pub struct Sample {
    pub targets: Targets,
    pub design: Design,
    /// Seeds whatever is drawn at random from these rows.
    pub seed: u64,
}

impl Sample {
    /// Independent rows.
    pub fn new(targets: Vec<Vec<f64>>, seed: u64) -> Self {
        Self { targets: Arc::new(targets), design: Design::default(), seed }
    }

    pub fn rows(&self) -> usize {
        self.targets[0].len()
    }

    /// These rows, in this order.
    pub fn take(&self, rows: &[u32]) -> Self {
        let targets = self.targets.iter().map(|column| take(column, rows)).collect();
        Self { targets: Arc::new(targets), design: self.design.take(rows), seed: self.seed }
    }

    /// The sample with its rows shuffled. Where rows depend on each other, the largest clusters move
    /// whole: each takes the rows of another, and goes round them again if they are too few.
    pub fn shuffled(&self, random: &mut impl Rng) -> Self {
        let mut order: Vec<u32> = (0..self.rows() as u32).collect();
        let Some(clusters) = self.design.clusters.iter().min_by_key(|c| c.count) else {
            order.shuffle(random);
            return self.take(&order);
        };
        let levels = Levels::from_codes(clusters.of.to_vec(), clusters.count);
        let rows = |ends: &[u32]| &levels.order()[ends[0] as usize..ends[1] as usize];
        let mut members: Vec<&[u32]> = levels.starts.windows(2).map(rows).collect();
        members.shuffle(random);
        members.sort_by_key(|rows| rows.len());
        for takers in members.chunks(members.len().div_ceil(members.len().div_ceil(STRATUM))) {
            let mut givers = takers.to_vec();
            givers.shuffle(random);
            for (taker, giver) in takers.iter().zip(givers) {
                taker
                    .iter()
                    .zip(giver.iter().cycle())
                    .for_each(|(&to, &from)| order[to as usize] = from);
            }
        }
        let mut shuffled = self.take(&order);
        shuffled.design.clusters.clone_from(&self.design.clusters);
        shuffled
    }
}
