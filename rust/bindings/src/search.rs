//! Bindings of the subgroup search.

use corrmine_core::data::{Coded, Condition, Descriptor, Digits, Table, Test, Threshold};
use corrmine_core::dependence;
use corrmine_core::runtime::reserve;
use corrmine_core::search::exact::Workload;
use corrmine_core::search::{self, Direction, Kind, Settings, Standing, Strategy};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::call::call;
use crate::design::{self, Design, Floats};
use crate::models::{self, Fit, Model};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Descriptors>()?;
    module.add_function(wrap_pyfunction!(order, module)?)?;
    crate::profile::register(module)?;
    crate::screen::register(module)?;
    models::register(module)
}

/// The places of the first `top` findings in a result, from each one's kind, `reversal`,
/// `p_adjusted` and score.
#[pyfunction]
fn order(findings: Vec<(String, bool, f64, f64)>, top: usize) -> Vec<usize> {
    let standing = |(kind, reversal, p_adjusted, score): (String, _, _, _)| Standing {
        artefact: matches!(&kind[..], "range" | "shift"),
        reversal,
        p_adjusted,
        score,
    };
    search::order(&findings.into_iter().map(standing).collect::<Vec<_>>(), top)
}

/// The attributes of Python's `Settings`.
#[derive(FromPyObject)]
pub struct Options {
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
    searches: f64,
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
            searches: options.searches,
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
    FewLevels(PyReadonlyArray1<'py, u8>, PyReadonlyArray1<'py, u32>),
}

impl Column<'_> {
    /// The work of coding it, which needs no Python.
    fn coder(&self) -> PyResult<Box<dyn Fn() -> Coded + Sync + '_>> {
        Ok(match self {
            Self::Ordered(values) => {
                let values = values.as_slice()?;
                Box::new(move || Coded::ordered(values))
            }
            Self::Nominal(levels, order) => {
                let (levels, order) = (levels.as_slice()?, order.as_slice()?);
                Box::new(move || Coded::nominal(levels, order))
            }
            Self::FewLevels(levels, order) => {
                let (levels, order) = (levels.as_slice()?, order.as_slice()?);
                Box::new(move || Coded::nominal(levels, order))
            }
        })
    }
}

/// The descriptor columns of one table, coded.
#[pyclass(frozen, module = "corrmine._core.search")]
pub struct Descriptors {
    coded: Vec<Coded>,
    values: Vec<Option<Py<PyArray1<f64>>>>,
    digits: Vec<Digits>,
    rows: usize,
}

/// A model and the columns that may not describe its subgroups.
type Tasks = Vec<(Py<Model>, Vec<usize>)>;
/// Column, operator, levels, threshold, and the nearest value that the threshold shuts out.
type Term = (usize, &'static str, Vec<u32>, Option<f64>, Option<f64>);
/// Conditions, rows as bits, fit, kind, `p_adjusted`, evidence, the target whose range differs,
/// and whether it is a Simpson's paradox.
type Found<'py> = (
    Vec<Term>,
    Bound<'py, PyArray1<u64>>,
    Fit,
    Option<&'static str>,
    f64,
    f64,
    Option<usize>,
    bool,
);

/// The name of a kind, and the target whose range differs.
pub fn named(kind: Option<Kind>) -> (Option<&'static str>, Option<usize>) {
    match kind {
        None => (None, None),
        Some(Kind::Relation) => (Some("relation"), None),
        Some(Kind::Trend) => (Some("trend"), None),
        Some(Kind::Range(target)) => (Some("range"), Some(target)),
        Some(Kind::Shift) => (Some("shift"), None),
    }
}

fn found(py: Python<'_>, finding: search::Finding, terms: Vec<Term>) -> Found<'_> {
    let search::Finding { cover, fit, kind, p_adjusted, evidence, reversal, .. } = finding;
    let (kind, about) = named(kind);
    let (words, fit) = (PyArray1::from_slice(py, cover.words()), Fit::of(fit, cover.size()));
    (terms, words, fit, kind, p_adjusted, evidence, about, reversal)
}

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
    pub fn parent_bytes(&self) -> f64 {
        (self.rows * (90 + 2 * self.coded.len().min(32))) as f64
    }

    pub fn with_table<T>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Table) -> PyResult<T>,
    ) -> PyResult<T> {
        let borrowed: Vec<_> =
            self.values.iter().map(|v| v.as_ref().map(|v| v.bind(py).readonly())).collect();
        let mut columns = Vec::new();
        for ((coded, values), &digits) in self.coded.iter().zip(&borrowed).zip(&self.digits) {
            let values =
                values.as_ref().map(|values| values.as_slice()).transpose()?.unwrap_or_default();
            columns.push(Descriptor { coded, values, digits });
        }
        work(&Table { columns, rows: self.rows })
    }
}

#[pymethods]
impl Descriptors {
    /// `precisions` has 64 or 32 for a column whose thresholds may be any float of so many bits,
    /// and 0 for one whose thresholds must be its own values.
    #[new]
    fn new(
        py: Python<'_>,
        columns: Vec<Column>,
        precisions: Vec<u32>,
        rows: usize,
        threads: usize,
    ) -> PyResult<Self> {
        let digits = precisions.into_iter().map(|bits| match bits {
            64 => Digits::Double,
            32 => Digits::Single,
            _ => Digits::None,
        });
        let values = columns.iter().map(|column| match column {
            Column::Ordered(array) => Some(array.as_unbound().clone_ref(py)),
            _ => None,
        });
        let coders = columns.iter().map(Column::coder).collect::<PyResult<Vec<_>>>()?;
        let coded = call(py, 20.0 * (rows * coders.len()) as f64, threads, None, |job| {
            reserve(2.0 * (rows * coders.len()) as f64)?;
            job.map(coders.len(), |index| Ok(coders[index]()))
        })?;
        Ok(Self { coded, values: values.collect(), digits: digits.collect(), rows })
    }

    /// The ways in which the rows depend on each other, besides the first that `known` has.
    fn dependence<'py>(
        &self,
        py: Python<'py>,
        targets: Vec<Floats>,
        known: Design,
        threads: usize,
    ) -> PyResult<Vec<design::Found<'py>>> {
        let (targets, known) = (design::slices(&targets)?, known.read()?.clusters);
        self.with_table(py, |table| {
            let found = call(py, f64::INFINITY, threads, None, |job| {
                reserve(self.parent_bytes())?;
                dependence::find(table, &targets, known.first(), job)
            })?;
            Ok(found.into_iter().map(|found| design::found(py, found)).collect())
        })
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

    /// For each task: its findings, the number of candidates scored, and the rows set aside as the
    /// targets are equal in them.
    fn search<'py>(
        &self,
        py: Python<'py>,
        tasks: Tasks,
        settings: Options,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Vec<(Vec<Found<'py>>, u64, usize)>> {
        let questions: Vec<_> =
            tasks.iter().map(|(model, excluded)| model.get().problem.question(excluded)).collect();
        self.with_table(py, |table| {
            let (answers, terms) = call(py, f64::INFINITY, threads, progress.as_ref(), |job| {
                // Several threads share each parent of a long table.
                reserve(self.parent_bytes() * threads.div_ceil(4) as f64)?;
                let answers = search::find(table, &questions, &settings.into(), job)?;
                let findings: Vec<_> = answers.iter().flat_map(|answer| &answer.findings).collect();
                let terms = job.map(findings.len(), |index| {
                    let conditions = findings[index].description.conditions();
                    Ok(conditions.iter().map(|condition| term(table, condition)).collect())
                })?;
                Ok((answers, terms))
            })?;
            let mut terms = terms.into_iter();
            let answer = |answer: search::Answer| {
                let findings = answer.findings.into_iter().zip(&mut terms);
                let findings = findings.map(|(finding, terms)| found(py, finding, terms)).collect();
                (findings, answer.evaluated, answer.equal_rows)
            };
            Ok(answers.into_iter().map(answer).collect())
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
