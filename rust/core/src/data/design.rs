//! How the rows of a table were collected, which decides every estimate and its variance.

use std::sync::Arc;

use super::{Blocks, Cover, bits};
use crate::simd::{self, plus};

/// Sets of rows that may depend on each other: the visits of a patient, or a stretch of a series.
#[derive(Clone)]
pub struct Clusters {
    /// The cluster of each row, below `count`.
    pub of: Arc<[u32]>,
    pub count: usize,
    /// Whether the user named them as units. Others count only as far as the data show a need.
    pub stated: bool,
}

impl Clusters {
    pub fn new(of: Vec<u32>, stated: bool) -> Self {
        let count = of.iter().max().map_or(0, |&last| last as usize + 1);
        Self { of: of.into(), count, stated }
    }

    /// The same clusters, without a number for those that have no row.
    pub fn renumbered(&self) -> Self {
        Self::new(crate::rank::Levels::from_codes(self.of.to_vec(), self.count).dense, self.stated)
    }
}

/// A few numbers for each of the rows in one word of a cover.
type Numbers<const N: usize> = [[f64; 64]; N];

/// For each of several sets of clusters, each cluster's sums of a few numbers over its part of
/// `rows`. `fill(index, word, block)` gives the numbers of the rows in each word that has any.
pub fn sums_by_cluster<const N: usize>(
    sets: &[Clusters],
    rows: &Cover,
    fill: &mut dyn FnMut(usize, u64, &mut Numbers<N>),
) -> Vec<Vec<[f64; N]>> {
    let mut sums = Vec::from_iter(sets.iter().map(|set| vec![[0.0; N]; set.count]));
    let sets = Vec::from_iter(sets.iter().map(|set| Blocks::new(&set.of)));
    simd::dispatch!(|_| {
        let mut block = [[0.0; 64]; N];
        for (index, word) in rows.filled_words().take_while(|_| !sets.is_empty()) {
            fill(index, word, &mut block);
            for (set, sums) in sets.iter().zip(&mut sums) {
                add_block(sums, set.at(index), word, &block);
            }
        }
    });
    sums
}

#[inline(always)]
fn add_block<const N: usize>(sums: &mut [[f64; N]], of: &[u32; 64], word: u64, block: &Numbers<N>) {
    // A stretch of one cluster is summed in vectors, or each row would wait on the one before.
    if of[0] == of[63] && of.iter().fold(0, |odd, own| odd | (own ^ of[0])) == 0 {
        for (sum, numbers) in sums[of[0] as usize].iter_mut().zip(block) {
            let mut own = 0f64;
            for (bit, &number) in numbers.iter().enumerate() {
                own = own.algebraic_add(f64::from_bits(
                    number.to_bits() & (word >> bit & 1).wrapping_neg(),
                ));
            }
            *sum += own;
        }
    } else {
        for bit in bits(word, 0) {
            let sum = &mut sums[of[bit % 64] as usize];
            *sum = plus(*sum, std::array::from_fn(|number| block[number][bit % 64]));
        }
    }
}

/// A column that is held fixed.
#[derive(Clone)]
pub struct Covariate {
    /// Numbers, or labels coded 0, 1, 2, ...
    pub values: Vec<f64>,
    pub is_label: bool,
}

#[derive(Clone, Default)]
pub struct Design {
    /// Each way in which the rows depend on each other.
    pub clusters: Vec<Clusters>,
    /// Sampling weights, on any scale.
    pub weights: Option<Arc<[f64]>>,
    pub covariates: Arc<Vec<Covariate>>,
    /// Whether covariates act along straight lines alone.
    pub linear: bool,
}

pub fn take<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}

impl Design {
    /// Whether the estimates, and not only their variances, differ from those of a plain sample.
    pub fn moves_estimates(&self) -> bool {
        self.weights.is_some() || !self.covariates.is_empty()
    }

    pub fn is_plain(&self) -> bool {
        self.clusters.is_empty() && !self.moves_estimates()
    }

    /// The design of these rows, in this order.
    pub fn take(&self, rows: &[u32]) -> Self {
        let clusters = |all: &Clusters| Clusters { of: take(&all.of, rows).into(), ..*all };
        let covariate = |all: &Covariate| Covariate { values: take(&all.values, rows), ..*all };
        Self {
            clusters: self.clusters.iter().map(clusters).collect(),
            weights: self.weights.as_ref().map(|weights| take(weights, rows).into()),
            covariates: Arc::new(self.covariates.iter().map(covariate).collect()),
            linear: self.linear,
        }
    }

    #[inline(always)]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    pub fn total_weight(&self, rows: &Cover) -> f64 {
        let sum = |weights: &Arc<[f64]>| simd::sum(&rows.gather(weights), |weight| weight);
        self.weights.as_ref().map_or(rows.size() as f64, sum)
    }

    /// Each row's part of the whole weight.
    pub fn shares(&self, rows: usize) -> Vec<f64> {
        match &self.weights {
            Some(weights) => shares_of(weights.to_vec()),
            None => vec![1.0 / rows as f64; rows],
        }
    }
}

/// The same weights, summing to 1.
pub fn shares_of(mut weights: Vec<f64>) -> Vec<f64> {
    let scale = simd::sum(&weights, |weight| weight).recip();
    weights.iter_mut().for_each(|weight| *weight *= scale);
    weights
}

/// How many rows of equal weight give a mean as precise as rows of these weights do (Kish 1965).
pub fn effective_size(weights: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, squares) = weights.into_iter().fold((0.0, 0.0), |(a, b), w| (a + w, b + w * w));
    sum * sum / squares
}
