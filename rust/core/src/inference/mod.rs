//! From estimates to variances, tests and intervals.
//!
//! A model gives an [`Estimate`] on each side of a subgroup, with each row's influence on it, and
//! [`Contrast`] does the rest. A model with no such form takes a [`NullCalibration`].

mod calibration;
mod clustered;
mod contrast;
mod estimand;
pub mod proportions;
pub(crate) mod ratio;
mod scores;
mod selection;
pub mod tails;
mod variance;
mod weighted;

pub use calibration::{FEWEST, NullCalibration};
pub use clustered::{Clustered, Layout};
pub use contrast::{Contrast, Estimator, Inference};
pub use estimand::{Estimand, Powers, Scores, Statistic};
pub use scores::{normal_scores, standard_scores};
pub use selection::conditional_interval;
pub use variance::{Estimate, Estimated, Variance};
pub use weighted::{Weighted, sum_and_squares};
