//! Correlation clusters and their equations.
