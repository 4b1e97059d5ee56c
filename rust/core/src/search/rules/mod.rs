//! The default search: rules that are fitted to each row's influence.
//!
//! | File | Job |
//! |---|---|
//! | `influence`, `histogram`, `terms` | The score test, and the best condition on one column |
//! | `inflation` | What dependent rows add to the price of a column |
//! | `fitter`, `pairs`, `thresholds` | Growing a rule, its starts, and its final thresholds |
//! | `held`, `explanations`, `artefacts` | Telling a change of relation from a shift or a range |
//! | `judge`, `peeling` | One rule's verdict, and the rounds of the search |
//! | `drivers` | The same verdicts for whole columns |

mod artefacts;
mod drivers;
mod explanations;
mod fitter;
mod held;
mod histogram;
mod inflation;
mod influence;
mod judge;
mod pairs;
mod peeling;
mod terms;
mod thresholds;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use drivers::{Driver, Term, drivers};
pub use explanations::LEAST_SHARE;
use held::Held;
pub use inflation::Inflation;
use influence::ScoreTest;
pub use judge::Judged;
use judge::{Discount, Subject};
use peeling::{Gate, Peeling};
pub use terms::LARGEST_SET;
pub use thresholds::{CONFIDENCE, SLACK};

use super::{Direction, Settings, multiplicity};
use crate::data::{Coded, Cover, Description, Descriptor, Design, Table};
use crate::inference::Estimand;
use crate::rank::spread_rows;
use crate::{Job, Result};

/// A longer table is first searched on this many of its rows, where a difference in correlation of
/// 0.2 in a twentieth of them has a z of 6. All rows then show what is smaller or weaker.
const SAMPLE_ROWS: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq)]
enum Effort {
    Full,
    /// After a sample has had a full search: only what is too small or too weak to show there.
    Sweep,
}

/// The rows and columns that are searched, and the limits on a rule.
#[derive(Clone)]
pub struct Scope<'a> {
    pub table: &'a Table<'a>,
    pub columns: &'a [usize],
    pub settings: Settings,
    pub design: &'a Design,
    pub inflation: Arc<Inflation>,
    /// The logarithm of the number of searches that share the error rate.
    pub ln_searches: f64,
    /// Whether two effects that merely add up are reported apart.
    pub separates_effects: bool,
    pub active: Cover,
    pub rows: Arc<Vec<u32>>,
    /// The conditions that have been scored so far.
    pub evaluated: Arc<AtomicU64>,
}

impl<'a> Scope<'a> {
    /// The same search on other rows.
    pub fn on(&self, active: Cover) -> Self {
        Self { rows: Arc::new(active.rows()), active, ..self.clone() }
    }

    pub fn evaluated(&self) -> u64 {
        self.evaluated.load(Relaxed)
    }

    fn count(&self, candidates: usize) {
        self.evaluated.fetch_add(candidates as u64, Relaxed);
    }

    /// The same rows, free of the user's limits on what is reported.
    fn unlimited(&self) -> Self {
        let (depth, conditions, direction) = (3, 1..=3, Direction::Both);
        let limits = Settings { depth, conditions, direction, sets: true, ..self.settings.clone() };
        let settings = Settings { max_size: usize::MAX, min_size: 10, ..limits };
        Self { settings, separates_effects: false, ..self.clone() }
    }

    fn coded(&self, column: usize) -> &'a Coded {
        self.table.columns[column].coded
    }

    fn cover(&self, rule: &Description) -> Cover {
        self.table.cover_within(rule, &self.active)
    }

    fn rows_of(&self, rule: &Description) -> Arc<Vec<u32>> {
        if rule.conditions().is_empty() {
            self.rows.clone()
        } else {
            self.cover(rule).rows().into()
        }
    }

    fn price(&self, rule: &Description) -> f64 {
        multiplicity::price(self.table, self.columns.len(), rule)
    }

    /// What dependent rows add to the price of a rule with this z².
    fn surcharge(&self, rule: &Description, squared: f64) -> f64 {
        if self.design.clusters.is_empty() {
            return 0.0;
        }
        let alone = |column: usize| self.price(&rule.only_column(column));
        rule.columns().into_iter().map(|c| (self.inflation.at(c, squared) - 1.0) * alone(c)).sum()
    }

    /// The logarithm of the tries behind a test with both sides weighted to one range. The search
    /// does not choose by that test, so it has one try for each artefact that is judged: a few a
    /// column.
    fn tries_in_range(&self) -> f64 {
        (2.0 * self.columns.len() as f64).ln() + self.ln_searches
    }

    /// The most conditions of a rule.
    fn longest(&self) -> usize {
        self.settings.depth.min(*self.settings.conditions.end())
    }

    /// Only the smaller side is described, so that the union of two effects cannot pose as one.
    /// A direction may ask for the larger.
    fn score_test(&self, free_noise: bool) -> ScoreTest {
        let (rows, Settings { min_size, max_size, direction, .. }) =
            (self.rows.len(), &self.settings);
        let (sign, most) = match direction {
            Direction::Both => (0.0, rows / 2),
            Direction::Higher => (1.0, rows),
            Direction::Lower => (-1.0, rows),
        };
        let most = most.min(*max_size).min(rows.saturating_sub(*min_size));
        ScoreTest { rows: rows as f64, sizes: *min_size as f64..=most as f64, sign, free_noise }
    }
}

/// The descriptors that move the mean or the spread of a score.
pub fn movers(estimand: &Estimand, scope: &Scope, job: &Job) -> Result<Vec<usize>> {
    Held::movers(estimand, scope, job)
}

/// What the rules must say, besides the claims.
pub struct Wanted<'a> {
    pub most_claims: usize,
    /// Rules from an exact search, which compete with those that are fitted.
    pub given: &'a [Description],
    /// Whether to look for findings of the kinds `range` and `shift`.
    pub artefacts: bool,
}

/// The claims, the artefacts and the runners-up. Each claim and artefact has passed `gate`.
pub fn search(
    scope: Scope,
    estimands: Vec<Estimand>,
    wanted: &Wanted,
    gate: Gate,
    job: &Job,
) -> Result<[Vec<Judged>; 3]> {
    let subject = |estimand| Subject { estimand, boxes: None, discounts: Vec::new(), movers: None };
    let subjects: Vec<Subject> = estimands.into_iter().map(subject).collect();
    let mut peeling = Peeling::new(scope.clone(), subjects, wanted.most_claims, job);
    let mut artefacts = Vec::new();
    if scope.rows.len() > 2 * SAMPLE_ROWS {
        let claims;
        [claims, artefacts] = search_sample(&scope, &mut peeling.subjects, wanted, job)?;
        peeling.confirm(&claims, gate)?;
        peeling.run(wanted.given, Effort::Sweep, gate)?;
    } else {
        peeling.run(wanted.given, Effort::Full, gate)?;
        if wanted.artefacts {
            artefacts = peeling.artefacts()?;
        }
    }
    peeling.refit(gate)?;
    let artefacts = peeling.distinct(artefacts, gate)?;
    peeling.runners_up.sort_by(|a, b| a.ln_bound().total_cmp(&b.ln_bound()));
    Ok([peeling.claims, artefacts, peeling.runners_up])
}

/// The claims and the artefacts in a sample of the rows. `subjects` learn what it has explained.
fn search_sample(
    scope: &Scope,
    subjects: &mut [Subject],
    wanted: &Wanted,
    job: &Job,
) -> Result<[Vec<Judged>; 2]> {
    let places: Vec<u32> =
        spread_rows(scope.rows.len(), SAMPLE_ROWS).map(|p| scope.rows[p]).collect();
    let rows = Cover::from_rows(&places, scope.table.rows).rows();
    let columns = &scope.table.columns;
    let gathered = job.map(columns.len(), |column| Ok(columns[column].gather(&rows)))?;
    let columns = gathered.iter().zip(columns);
    let columns = columns.map(|((coded, values), all)| Descriptor { coded, values, ..*all });
    let table = Table { columns: columns.collect(), rows: rows.len() };
    let scaled = |size: usize| (size as f64 * rows.len() as f64 / scope.rows.len() as f64) as usize;
    let Settings { min_size, max_size, .. } = scope.settings;
    let (min_size, max_size) = (scaled(min_size).max(min_size.min(20)), scaled(max_size));
    let settings = Settings { min_size, max_size, ..scope.settings.clone() };
    let mut design = scope.design.take(&rows);
    design.clusters.iter_mut().for_each(|clusters| *clusters = clusters.renumbered());
    let sample = Scope { table: &table, settings, design: &design, ..scope.clone() };
    let few =
        |subject: &Subject| Subject { estimand: subject.estimand.gather(&rows), ..subject.clone() };
    let few: Vec<Subject> = subjects.iter().map(few).collect();
    let estimands: Vec<Estimand> = few.iter().map(|subject| subject.estimand.clone()).collect();
    let inflation = Inflation::of(&estimands, &table, &design, job)?.into();
    let sample = Scope { inflation, ..sample.on(Cover::all(rows.len())) };
    let mut peeling = Peeling::new(sample, few, wanted.most_claims, job);
    peeling.run(&[], Effort::Full, &mut |_| Ok(true))?;
    let artefacts = if wanted.artefacts { peeling.artefacts()? } else { Vec::new() };
    for (subject, learned) in subjects.iter_mut().zip(peeling.subjects) {
        (subject.boxes, subject.movers) = (learned.boxes, learned.movers);
        subject.discounts = learned.discounts;
        subject.discounts.retain(|discount| matches!(discount, Discount::Column(_)));
    }
    // What just fails to stand out here may well do so in all rows.
    let close = |judged: &Judged| !judged.explained && judged.ln_bound() < 0.0;
    peeling.claims.extend(peeling.runners_up.into_iter().filter(close));
    Ok([peeling.claims, artefacts.into_iter().filter(Judged::stands_out).collect()])
}
