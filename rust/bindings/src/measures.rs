//! Bindings of `corrmine_core::measures`.

use corrmine_core::inference::Variance;
use corrmine_core::measures::designed::{self, Pair};
use corrmine_core::measures::significance::{self, Null, Tails, Test};
use corrmine_core::measures::{self, Column, Method, fisher};
use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::call::{call, to_python};
use crate::design::{Design, stretches};
use crate::groups::Groups;

type Floats<'py> = PyReadonlyArray1<'py, f64>;
type Array<'py, T> = Bound<'py, PyArray1<T>>;
/// Values, and what rounding them to floats left over.
type Numbers<'py> = (Floats<'py>, Option<Floats<'py>>);
/// The value and the number of complete rows in each group.
type Values<'py> = (Array<'py, f64>, Array<'py, u32>);

/// The variance of Fisher's z, and its degrees of freedom.
type Spread = (f64, f64);

/// The value, the complete rows, the name of the null distribution, its tails and the variance. For
/// "t" the tails are only lower bounds.
type Tested = (f64, usize, &'static str, Tails, Option<Spread>);

/// A rough time for a row under a design.
const DESIGNED_NANOS: f64 = 100.0;

fn column<'a>((values, residuals): &'a Numbers) -> PyResult<Column<'a>> {
    let residuals = residuals.as_ref().map(Floats::as_slice).transpose()?;
    Column::new(values.as_slice()?, residuals).map_err(to_python)
}

fn tested(Test { value, rows, null, variance }: Test) -> Tested {
    let (name, tails) = match null {
        Null::Exact(tails) => ("exact", tails),
        Null::Permutation(tails) => ("permutation", tails),
        Null::Normal(tails) => ("normal", tails),
        Null::Asymptotic(tails) => ("asymptotic", tails),
        Null::F(tails) => ("F", tails),
        Null::Student { least } => ("t", (least, least)),
        Null::Undefined => ("undefined", (f64::NAN, f64::NAN)),
    };
    (value, rows, name, tails, variance.map(|v| (v.value, v.freedom)))
}

/// A method with its settings.
#[pyclass(frozen, module = "corrmine._core.measures")]
struct Measure(measures::Measure);

#[pymethods]
impl Measure {
    #[new]
    #[pyo3(signature = (method, *, alpha=None, c=None, mic_e=false, k=None, s=None, seed=0))]
    fn new(
        method: &str,
        alpha: Option<f64>,
        c: Option<f64>,
        mic_e: bool,
        k: Option<usize>,
        s: Option<f64>,
        seed: u64,
    ) -> PyResult<Self> {
        let usual = measures::Measure::from(method.parse::<Method>().map_err(to_python)?);
        let (alpha, c) = (alpha.unwrap_or(usual.alpha), c.unwrap_or(usual.c));
        let (k, s) = (k.unwrap_or(usual.k), s.unwrap_or(usual.s));
        Ok(Self(measures::Measure { alpha, c, mic_e, k, s, seed, ..usual }))
    }

    #[getter]
    fn is_signed(&self) -> bool {
        self.0.method.is_signed()
    }

    #[getter]
    fn is_ordinal(&self) -> bool {
        self.0.method.is_ordinal()
    }

    #[getter]
    fn is_symmetric(&self) -> bool {
        self.0.is_symmetric()
    }

    /// The variance of Fisher's z for normal data: the classical one, or that at a correlation `r`.
    #[pyo3(signature = (n, r=0.0))]
    fn fisher_variance(&self, n: f64, r: f64) -> Option<f64> {
        fisher::variance_at(self.0.method, r, n)
    }

    fn pair(&self, py: Python<'_>, x: Numbers, y: Numbers, threads: usize) -> PyResult<f64> {
        let columns = [column(&x)?, column(&y)?];
        call(py, self.0.nanos(columns[0].rows()), threads, None, |job| {
            let [x, y] = self.0.floats(columns, None, job)?;
            Ok(self.0.of(&x, &y, job)?.0)
        })
    }

    fn test(
        &self,
        x: Numbers,
        y: Numbers,
        permutations: Option<usize>,
        jackknife: bool,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Tested> {
        let (py, columns) = (x.0.py(), [column(&x)?, column(&y)?]);
        let nanos = significance::nanos(&self.0, columns[0].rows(), permutations);
        call(py, nanos, threads, progress.as_ref(), |job| {
            let [x, y] = self.0.floats(columns, None, job)?;
            significance::test(&self.0, &x, &y, permutations, jackknife, job).map(tested)
        })
    }

    /// As `test`, for some `pairs` of the columns.
    fn tests(
        &self,
        columns: Vec<Numbers>,
        pairs: Vec<[usize; 2]>,
        permutations: Option<usize>,
        jackknife: bool,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Vec<Tested>> {
        let py = columns[0].0.py();
        let columns = columns.iter().map(column).collect::<PyResult<Vec<_>>>()?;
        let rows = columns[0].rows();
        let nanos = significance::nanos(&self.0, rows, permutations) + 4.0 * rows as f64;
        let tests = call(py, nanos * pairs.len() as f64, threads, progress.as_ref(), |job| {
            measures::tests(&self.0, &columns, &pairs, permutations, jackknife, job)
        })?;
        Ok(tests.into_iter().map(tested).collect())
    }

    /// Under a design: the value, the complete rows, the rows that they are worth, and the variance.
    fn estimate(
        &self,
        py: Python<'_>,
        x: Numbers,
        y: Numbers,
        design: Design,
        threads: usize,
    ) -> PyResult<(f64, usize, f64, Spread)> {
        let (columns, design) = ([column(&x)?, column(&y)?], design.read()?);
        call(py, DESIGNED_NANOS * columns[0].rows() as f64, threads, None, |job| {
            let pair = Pair::of(&self.0, columns, None, &design, job)?;
            let (estimate, worth) =
                designed::estimate(self.0.method, pair.slices(), None, &pair.design, job)?;
            let Variance { value, freedom } = designed::variance(&estimate, &pair.design);
            Ok((estimate.value, pair.rows(), worth, (value, freedom)))
        })
    }

    /// Under a design: the values of some `pairs` of the columns, each in all groups of rows.
    fn designed<'py>(
        &self,
        columns: Vec<Numbers<'py>>,
        pairs: Vec<[usize; 2]>,
        groups: Option<&Groups>,
        design: Design,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Values<'py>> {
        let (py, design) = (columns[0].0.py(), design.read()?);
        let columns = columns.iter().map(column).collect::<PyResult<Vec<_>>>()?;
        let rows = columns[0].rows();
        let nanos = (DESIGNED_NANOS * rows as f64 + self.0.nanos(rows)) * pairs.len() as f64;
        let groups = groups.map(|groups| &groups.levels);
        let (values, counts) = call(py, nanos, threads, progress.as_ref(), |job| {
            designed::values(&self.0, &columns, &pairs, groups, &design, job)
        })?;
        Ok((values.into_pyarray(py), counts.into_pyarray(py)))
    }

    fn matrix<'py>(
        &self,
        py: Python<'py>,
        columns: Vec<Numbers>,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Array<'py, f64>> {
        let columns = columns.iter().map(column).collect::<PyResult<Vec<_>>>()?;
        self.all_pairs(py, &columns, threads, progress)
    }

    /// As `matrix`, for a table that is stored row by row.
    fn matrix_of_rows<'py>(
        &self,
        py: Python<'py>,
        table: Floats,
        width: usize,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Array<'py, f64>> {
        let table = table.as_slice()?;
        let columns: Vec<_> = (0..width).map(|i| Column::of_rows(table, width, i)).collect();
        self.all_pairs(py, &columns, threads, progress)
    }

    fn by_group<'py>(
        &self,
        pair: (Numbers, Numbers),
        sizes: PyReadonlyArray1<'py, u32>,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Values<'py>> {
        let py = sizes.py();
        let columns = [column(&pair.0)?, column(&pair.1)?];
        let sizes = sizes.as_slice()?;
        let nanos = self.0.nanos(columns[0].rows()) + 200.0 * sizes.len() as f64;
        let (values, counts) = call(py, nanos, threads, progress.as_ref(), |job| {
            measures::by_group(&self.0, columns, None, sizes, job)
        })?;
        Ok((values.into_pyarray(py), counts.into_pyarray(py)))
    }

    fn by_key<'py>(
        &self,
        py: Python<'py>,
        pair: (Numbers, Numbers),
        groups: &Groups,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Values<'py>> {
        let columns = [column(&pair.0)?, column(&pair.1)?];
        let nanos = self.0.nanos(columns[0].rows()) + 200.0 * groups.levels.distinct() as f64;
        let (values, counts) = call(py, nanos, threads, progress.as_ref(), |job| {
            measures::by_key(&self.0, columns, &groups.levels, job)
        })?;
        Ok((values.into_pyarray(py), counts.into_pyarray(py)))
    }
}

impl Measure {
    fn all_pairs<'py>(
        &self,
        py: Python<'py>,
        columns: &[Column],
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Array<'py, f64>> {
        measures::check_width(columns.len()).map_err(to_python)?;
        let rows = columns.first().map_or(0, Column::rows);
        let nanos = (10.0 + self.0.nanos(rows)) * columns.len().pow(2) as f64 / 2.0;
        // NumPy asks for huge pages, so a wide matrix takes far fewer page faults.
        let matrix = PyArray1::zeros(py, columns.len().pow(2), false);
        let mut borrowed = matrix.readwrite();
        let out = borrowed.as_slice_mut()?;
        call(py, nanos, threads, progress.as_ref(), |job| {
            measures::matrix(&self.0, columns, out, job)
        })?;
        Ok(matrix)
    }
}

#[pyfunction]
fn fisher_interval(r: f64, variance: Spread, confidence: f64) -> (f64, f64) {
    fisher::interval(r, known(variance, confidence), confidence)
}

#[pyfunction]
fn zou_interval(r1: f64, first: Spread, r2: f64, second: Spread, confidence: f64) -> (f64, f64) {
    fisher::zou_interval(r1, known(first, confidence), r2, known(second, confidence), confidence)
}

fn known((value, freedom): Spread, confidence: f64) -> f64 {
    Variance { value, freedom }.as_known(confidence)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("METHODS", Method::ALL.map(|entry| entry.1))?;
    module.add_class::<Groups>()?;
    module.add_class::<Measure>()?;
    module.add_function(wrap_pyfunction!(stretches, module)?)?;
    module.add_function(wrap_pyfunction!(fisher_interval, module)?)?;
    module.add_function(wrap_pyfunction!(zou_interval, module)?)
}
