//! The algorithms of corrmine, free of Python.

pub mod adjust;
pub mod clusters;
pub mod data;
pub mod delimited;
pub mod dependence;
pub mod error;
pub mod inference;
pub mod measures;
pub mod models;
pub mod profile;
pub mod pursuit;
pub mod rank;
pub mod runtime;
pub mod search;
pub mod simd;
pub mod streaming;

pub use error::{Error, Result};
pub use runtime::Job;
