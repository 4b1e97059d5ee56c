//! The rows that a model is fitted to.

use std::sync::Arc;

/// The target columns. No value is NaN; classes are coded 0, 1, 2, ...
pub type Targets = Arc<Vec<Vec<f64>>>;

/// How the rows were collected, which decides the variance of every estimate.
#[derive(Clone, Default)]
pub struct Design {
    /// The unit of each row, numbered from 0. Rows of one unit may depend on each other.
    pub groups: Option<Arc<[u32]>>,
}

impl Design {
    /// The design of these rows, in this order.
    pub fn gather(&self, rows: &[u32]) -> Self {
        Self { groups: self.groups.as_ref().map(|groups| gather(groups, rows).into()) }
    }
}

fn gather<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}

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

    /// The same sample with its rows in another order.
    pub fn permuted(&self, order: &[u32]) -> Self {
        let targets = self.targets.iter().map(|column| gather(column, order)).collect();
        Self { targets: Arc::new(targets), design: self.design.gather(order), seed: self.seed }
    }
}
