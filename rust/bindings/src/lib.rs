//! The extension `corrmine._core`: one submodule for each part of the product.

#[cfg(target_os = "linux")]
mod allocator;
mod call;
mod clusters;
mod design;
mod groups;
mod measures;
mod models;
mod profile;
mod pursuit;
mod screen;
mod search;
mod streaming;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

/// The cores that this process may use, given its affinity and its container's quota.
#[pyfunction]
fn usable_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Of a CSV file: whether a cell starts as 01067 does, and whether any text may need tidying.
#[pyfunction]
fn oddities(bytes: PyReadonlyArray1<u8>, separator: u8, threads: usize) -> PyResult<[bool; 2]> {
    let (py, bytes) = (bytes.py(), bytes.as_slice()?);
    call::call(py, 0.2 * bytes.len() as f64, threads, None, |job| {
        corrmine_core::delimited::oddities(bytes, separator, job)
    })
}

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    #[cfg(target_os = "linux")]
    allocator::keep_freed_blocks();
    let py = module.py();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(usable_cores, module)?)?;
    module.add_function(wrap_pyfunction!(pursuit::sparse_sums, module)?)?;
    module.add_function(wrap_pyfunction!(oddities, module)?)?;
    let parts: [(&str, Register); 4] = [
        ("clusters", clusters::register),
        ("measures", measures::register),
        ("search", search::register),
        ("streaming", streaming::register),
    ];
    for (name, register) in parts {
        let full_name = format!("corrmine._core.{name}");
        let part = PyModule::new(py, &full_name)?;
        register(&part)?;
        module.add(name, &part)?;
        py.import("sys")?.getattr("modules")?.set_item(full_name, part)?;
    }
    Ok(())
}
