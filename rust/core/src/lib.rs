//! The algorithms of corrmine, free of Python.

pub mod clusters;
pub mod error;
pub mod measures;
pub mod models;
pub mod rank;
pub mod runtime;
pub mod search;
pub mod simd;
mod spare;

pub use error::{Error, Result};
pub use runtime::Job;
