//! The one wrapper around every call into the core.

use corrmine_core::{Error, Job};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError};
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(corrmine.errors, CorrmineError);
import_exception!(corrmine.errors, InputError);
import_exception!(corrmine.errors, LimitError);

/// Work estimated below this many nanoseconds is not worth waking another thread for.
const SMALL_WORK: f64 = 100_000.0;

/// Runs `work` without the GIL, and turns its errors into Python's.
///
/// `nanos` is a rough estimate of the time on one thread. Small work stays on the calling thread.
/// Other work goes to a pool while this thread calls `progress(done, total)` and watches for
/// Ctrl-C, which Python reports to the main thread alone.
pub fn call<T: Send>(
    py: Python<'_>,
    nanos: f64,
    threads: usize,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(&Job) -> corrmine_core::Result<T> + Send,
) -> PyResult<T> {
    let mut interruption = None;
    let poll = |done, total| {
        let polled = Python::attach(|py| {
            py.check_signals()?;
            progress.map(|report| report.call1(py, (done, total))).transpose().map(drop)
        });
        interruption = polled.err();
        interruption.is_none()
    };
    let result = py.detach(|| {
        if nanos < SMALL_WORK { Job::run_here(work) } else { Job::supervise(threads, work, poll) }
    });
    interruption.map_or_else(|| result.map_err(to_python), Err)
}

pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::Invalid(message) => InputError::new_err(message),
        Error::Limit(message) => LimitError::new_err(message),
        Error::Memory(message) => PyMemoryError::new_err(message),
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        Error::Callback(error) => match error.downcast::<PyErr>() {
            Ok(raised) => *raised,
            Err(other) => CorrmineError::new_err(other.to_string()),
        },
        Error::Internal(_) => CorrmineError::new_err(error.to_string()),
    }
}
