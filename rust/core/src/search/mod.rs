//! The subgroup search: Exceptional Model Mining over conjunctions of conditions.
//!
//! [`find`] fits rules to the influence values of a model that has them, in `rules`. Other models,
//! and the plain list, take the search that scores every candidate exactly, in `exact`.

pub mod exact;
mod find;
mod findings;
pub(crate) mod multiplicity;
mod problem;
pub mod rules;
pub mod screen;
mod settings;
mod tautology;

pub use find::{Answer, Question, drivers, find};
pub use findings::{Finding, Kind, Standing, adjusted, evidence, order, widened};
pub use problem::{Problem, shuffled_maxima};
pub use rules::{Driver, Term};
pub use settings::{Direction, Settings, Strategy};
