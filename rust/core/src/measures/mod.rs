//! Correlation measures of two columns.
