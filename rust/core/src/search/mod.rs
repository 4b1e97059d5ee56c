//! The subgroup search: Exceptional Model Mining over conjunctions of conditions.
//!
//! The search knows nothing of any one model. For each parent it cuts every descriptor into a
//! [`Split`], and asks a [`Model`](crate::models::Model) to score all cuts at once.

mod candidate;
mod condition;
mod cover;
mod descriptor;
mod diverse_beam;
mod diverse_list;
mod engine;
mod exhaustive;
mod nominal;
mod ordered;
mod plain;
mod settings;
mod split;
mod workload;

pub use condition::{Condition, Description, Test, Threshold};
pub use cover::{Cover, bits};
pub use descriptor::{Coded, Descriptor, Table};
pub use engine::{Finding, Outcome, Task, search};
pub use settings::{Direction, Settings, Strategy};
pub use split::{Cut, Parent, Slots, Split};
pub use workload::Workload;
