//! The subgroup search.
