//! Tables that are read in batches: sums that add up across them, and the tests of those sums.

mod comparison;
mod sums;

pub use comparison::{Comparison, Side, ln_tries};
pub use sums::{MOMENTS, Rows, SIDE_MOMENTS, add_moments, add_pairs, add_sides, draws, places};
