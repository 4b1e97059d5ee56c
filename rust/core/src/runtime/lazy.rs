//! A value that is made on first use, by work that may fail or go parallel.

use std::sync::OnceLock;

use crate::Result;

pub struct Lazy<T>(OnceLock<T>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Lazy<T> {
    /// Two threads may both make it. Were one to wait, rayon could hand the maker a task that waits.
    pub fn get(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        match self.0.get() {
            Some(value) => Ok(value),
            None => make().map(|value| self.0.get_or_init(|| value)),
        }
    }
}
