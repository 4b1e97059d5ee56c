//! Bindings of the subgroup search.

use corrmine_core::data::{Coded, Condition, Descriptor, Table, Test, Threshold};
use corrmine_core::runtime::reserve;
use corrmine_core::search::{self, Direction, Settings, Strategy, Task, Workload};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::call::call;
use crate::models::{self, Model};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Descriptors>()?;
    models::register(module)
}

/// The attributes of Python's `Settings`.
#[derive(FromPyObject)]
struct Options {
    strategy: String,
    top: usize,
    depth: usize,
    beam_width: usize,
    bins: usize,
    min_size: usize,
    max_size: usize,
    diverse: bool,
    sets: bool,
    min_conditions: usize,
    max_conditions: usize,
    min_score: f64,
    corr_range: Option<(f64, f64)>,
    direction: String,
}

impl From<Options> for Settings {
    fn from(options: Options) -> Self {
        Self {
            strategy: if options.strategy == "exhaustive" {
                Strategy::Exhaustive
            } else {
                Strategy::Beam
            },
            top: options.top,
            depth: options.depth,
            beam_width: options.beam_width,
            bins: options.bins,
            min_size: options.min_size,
            max_size: options.max_size,
            diverse: options.diverse,
            sets: options.sets,
            conditions: options.min_conditions..=options.max_conditions,
            min_score: options.min_score,
            value_range: options.corr_range.map(|(low, high)| low..=high),
            direction: match options.direction.as_str() {
                "higher" => Direction::Higher,
                "lower" => Direction::Lower,
                _ => Direction::Both,
            },
        }
    }
}

#[derive(FromPyObject)]
enum Column<'py> {
    Ordered(PyReadonlyArray1<'py, f64>),
    /// Each row's level, and the levels in order.
    Nominal(PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, u32>),
}

/// The descriptor columns of one table, coded.
#[pyclass(frozen, module = "corrmine._core.search")]
struct Descriptors {
    coded: Vec<Coded>,
    values: Vec<Option<Py<PyArray1<f64>>>>,
    rows: usize,
}

/// A model and the columns that may not describe its subgroups.
type Tasks = Vec<(Py<Model>, Vec<usize>)>;
/// Column, operator, levels, threshold, and the nearest value that the threshold shuts out.
type Term = (usize, &'static str, Vec<u32>, Option<f64>, Option<f64>);
/// Conditions, rows as bits, score and evidence.
type Found<'py> = (Vec<Term>, Bound<'py, PyArray1<u64>>, f64, f64);

fn term(table: &Table, Condition { column, test }: &Condition) -> Term {
    let descriptor = &table.columns[*column];
    let named = |codes: &[u16]| {
        codes.iter().map(|&code| descriptor.coded.levels()[usize::from(code)]).collect()
    };
    let (operator, levels, threshold) = match descriptor.shortest(test) {
        Test::AtLeast(Threshold(at)) => (">=", Vec::new(), Some(at)),
        Test::AtMost(Threshold(at)) => ("<=", Vec::new(), Some(at)),
        Test::In(codes) => ("in", named(&codes), None),
        Test::NotIn(codes) => ("not in", named(&codes), None),
        Test::Null => ("is null", Vec::new(), None),
        Test::NotNull => ("is not null", Vec::new(), None),
    };
    (*column, operator, levels, threshold, descriptor.first_outside(test))
}

impl Descriptors {
    /// An estimate of the memory that it takes to refine one parent.
    fn parent_bytes(&self) -> f64 {
        (self.rows * (90 + 2 * self.coded.len().min(32))) as f64
    }

    fn with_table<T>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Table) -> PyResult<T>,
    ) -> PyResult<T> {
        let borrowed: Vec<_> =
            self.values.iter().map(|v| v.as_ref().map(|v| v.bind(py).readonly())).collect();
        let mut columns = Vec::new();
        for (coded, values) in self.coded.iter().zip(&borrowed) {
            let values =
                values.as_ref().map(|values| values.as_slice()).transpose()?.unwrap_or_default();
            columns.push(Descriptor { coded, values });
        }
        work(&Table { columns, rows: self.rows })
    }
}

#[pymethods]
impl Descriptors {
    #[new]
    fn new(py: Python<'_>, columns: Vec<Column>, rows: usize, threads: usize) -> PyResult<Self> {
        let (mut slices, mut values) = (Vec::new(), Vec::new());
        for column in &columns {
            match column {
                Column::Ordered(array) => {
                    slices.push((array.as_slice()?, None));
                    values.push(Some(array.as_unbound().clone_ref(py)));
                }
                Column::Nominal(levels, order) => {
                    slices.push((&[], Some((levels.as_slice()?, order.as_slice()?))));
                    values.push(None);
                }
            }
        }
        let coded = call(py, 20.0 * (rows * slices.len()) as f64, threads, None, |job| {
            reserve(2.0 * (rows * slices.len()) as f64)?;
            job.map(slices.len(), |index| match slices[index] {
                (_, Some((levels, order))) => Ok(Coded::nominal(levels, order)),
                (values, None) => Ok(Coded::ordered(values)),
            })
        })?;
        Ok(Self { coded, values, rows })
    }

    /// Choices at each step, candidates, and nanoseconds on one core.
    fn workload(
        &self,
        py: Python<'_>,
        model: &Model,
        excluded: Vec<usize>,
        settings: Options,
    ) -> PyResult<(f64, f64, f64)> {
        self.with_table(py, |table| {
            let work =
                Workload::of(table, &excluded, &model.problem.model.traits(), &settings.into());
            Ok((work.choices, work.candidates, work.nanos))
        })
    }

    /// For each task, its findings and the number of candidates scored.
    fn search<'py>(
        &self,
        py: Python<'py>,
        tasks: Tasks,
        settings: Options,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Vec<(Vec<Found<'py>>, u64)>> {
        let tasks: Vec<_> = tasks
            .iter()
            .map(|(model, excluded)| Task { model: model.get().problem.model.as_ref(), excluded })
            .collect();
        self.with_table(py, |table| {
            let (outcomes, terms) = call(py, f64::INFINITY, threads, progress.as_ref(), |job| {
                // Several threads share each parent of a long table.
                reserve(self.parent_bytes() * threads.div_ceil(4) as f64)?;
                let outcomes = search::search(table, &tasks, &settings.into(), job)?;
                let findings: Vec<_> =
                    outcomes.iter().flat_map(|outcome| &outcome.findings).collect();
                let terms = job.map(findings.len(), |index| {
                    Ok(findings[index]
                        .description
                        .conditions()
                        .iter()
                        .map(|c| term(table, c))
                        .collect())
                })?;
                Ok((outcomes, terms))
            })?;
            let mut terms = terms.into_iter();
            let mut found = |finding: search::Finding| {
                let words = PyArray1::from_slice(py, finding.cover.words());
                (terms.next().unwrap_or_default(), words, finding.score.score, finding.evidence)
            };
            Ok(outcomes
                .into_iter()
                .map(|o| (o.findings.into_iter().map(&mut found).collect(), o.evaluated))
                .collect())
        })
    }

    /// The greatest evidence over all tasks in each of the shuffles numbered `start..stop`.
    fn shuffle(
        &self,
        py: Python<'_>,
        tasks: Tasks,
        settings: Options,
        shuffles: (u64, u64),
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Vec<f64>> {
        let problems: Vec<_> =
            tasks.iter().map(|(model, excluded)| (&model.get().problem, &excluded[..])).collect();
        let models: f64 = tasks.iter().map(|(model, _)| model.get().bytes).sum();
        let at_once = (shuffles.1 - shuffles.0).min(threads as u64) as f64;
        self.with_table(py, |table| {
            call(py, f64::INFINITY, threads, progress.as_ref(), |job| {
                reserve((models + self.parent_bytes()) * at_once)?;
                search::shuffled_maxima(
                    table,
                    &problems,
                    &settings.into(),
                    shuffles.0..shuffles.1,
                    job,
                )
            })
        })
    }
}
