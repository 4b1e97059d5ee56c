//! The subgroup search: Exceptional Model Mining over conjunctions of conditions.
//!
//! The search knows nothing of any one model. For each parent it cuts every descriptor into a
//! [`Split`](crate::data::Split), and asks a [`Model`](crate::models::Model) to score all cuts at once.

mod candidate;
mod diverse_beam;
mod diverse_list;
mod engine;
mod exhaustive;
mod nominal;
mod ordered;
mod plain;
mod problem;
mod settings;
mod workload;

pub use engine::{Finding, Outcome, Task, search};
pub use problem::{Problem, shuffled_maxima};
pub use settings::{Direction, Settings, Strategy};
pub use workload::Workload;
