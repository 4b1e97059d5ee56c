//! Model classes for the subgroup search.
