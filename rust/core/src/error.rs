//! The one error type of the core.

/// Why a computation gave no result. Messages are written for the end user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The data or the settings cannot give a result.
    #[error("{0}")]
    Invalid(String),
    /// The job is past a stated limit.
    #[error("{0}")]
    Limit(String),
    /// The caller asked the job to stop.
    #[error("cancelled")]
    Cancelled,
    /// A function supplied by the caller failed; its error travels back untouched.
    #[error("{0}")]
    Callback(Box<dyn std::error::Error + Send + Sync>),
    /// The system refused memory, for data or for the stacks of threads.
    #[error("{0}")]
    Memory(String),
    /// A fault in corrmine itself.
    #[error("internal error: {0}")]
    Internal(String),
}

pub type Result<T> = std::result::Result<T, Error>;
