//! From estimates to variances, tests and intervals.
//!
//! A model gives an [`Estimate`] on each side of a subgroup, with each row's influence on it, and
//! [`Contrast`] does the rest. A model with no such form takes a [`NullCalibration`].

mod calibration;
mod contrast;
pub mod proportions;
pub mod tails;
mod variance;

pub use calibration::{FEWEST, NullCalibration};
pub use contrast::{Contrast, Estimator, Inference};
pub use variance::{Estimate, Variance};
