//! The exact search, level by level: by beam or exhaustive.
//!
//! It knows nothing of any one model. For each parent it cuts every descriptor into a
//! [`Split`](crate::data::Split), and asks the [`Model`](crate::models::Model) to score all cuts.

mod candidate;
mod distinct;
mod diverse_beam;
mod engine;
mod exhaustive;
mod nominal;
mod ordered;
mod plain;
#[cfg(test)]
mod tests;
mod workload;

pub use engine::{Listed, Outcome, Task, search};
pub use workload::Workload;

use super::{Settings, Strategy};
