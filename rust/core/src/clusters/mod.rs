//! Correlation clustering: finding the sets of rows that lie on a line, plane or hyperplane.
//!
//! Every algorithm here only labels rows. The equations of a cluster come from its rows afterwards.

pub mod copac;
mod dbscan;
pub mod four_c;
mod kernels;
pub mod lmclus;
pub mod mixture;
mod moments;
pub mod orclus;
mod quadratic;
mod root;
mod table;
#[cfg(test)]
mod tests;
mod tree;

pub use quadratic::{Quadratic, nearest};
pub use root::covariance_root;
pub use table::Table;

/// The label of a row that is in no cluster.
pub const NOISE: i32 = -1;

type Rng = rand_xoshiro::Xoshiro256PlusPlus;

/// At most `most` of `0..count`, drawn without replacement, in ascending order.
fn sample(rng: &mut Rng, count: usize, most: usize) -> Vec<usize> {
    let mut chosen = rand::seq::index::sample(rng, count, most.min(count)).into_vec();
    chosen.sort_unstable();
    chosen
}

/// A generator of its own for each of `count` tasks, so that threads cannot change the draws.
fn forks(rng: &mut Rng, count: usize) -> Vec<Rng> {
    (0..count).map(|_| rand::SeedableRng::from_rng(rng)).collect()
}
