//! What both the models and the search stand on: targets, descriptors, and sets of rows.

pub(crate) mod coded;
mod condition;
mod cover;
mod descriptor;
mod design;
mod sample;
mod split;

pub use coded::Coded;
pub use condition::{Condition, Description, Test, Threshold};
pub use cover::{Blocks, Cover, bits};
pub use descriptor::{Descriptor, Digits, Table};
pub use design::{Clusters, Covariate, Design, effective_size, shares_of, sums_by_cluster, take};
pub use sample::{Sample, Targets};
pub use split::{Cut, Parent, Slots, Split};
