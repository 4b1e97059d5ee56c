//! How a measure is distributed when the columns are independent.

use std::cell::LazyCell;

use rand::prelude::*;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::concordance::Concordance;
use super::latent::{self, Upto};
use super::{Measure, Method, Side, check_lengths, exact, jackknife, nominal, tie_sum, xi};
use crate::inference::Variance;
use crate::rank::Levels;
use crate::{Error, Job, Result};

const DEFAULT_PERMUTATIONS: usize = 999;
/// For a quadratic measure, shuffles times rows squared: the default shuffles of 30,000 rows.
const MOST_SHUFFLED_PAIRS: f64 = 9e11;
/// Every arrangement is tried up to 8! of them, and fewer if the rows are many.
const MOST_ARRANGEMENTS: f64 = 40_320.5;
const MOST_ARRANGED_ROWS: f64 = 30.0 * MOST_ARRANGEMENTS;
const MOST_SPEARMAN_ROWS: usize = 14;

/// The chances of a value at most, and at least, as large as the one observed.
pub type Tails = (f64, f64);

/// What stands behind a p-value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Null {
    /// All ways to pair the values were counted.
    Exact(Tails),
    /// Seeded shuffles were counted, with the observed pairing as one of them.
    Permutation(Tails),
    Normal(Tails),
    /// The limit of a measure without a sign, for many rows.
    Asymptotic(Tails),
    /// Student's t with `n - 2` degrees of freedom, which the caller evaluates. No tail is below
    /// `least`, the chance of the observed pairing alone.
    Student {
        least: f64,
    },
    /// The F distribution of the analysis of variance.
    F(Tails),
    Undefined,
}

pub struct Test {
    pub value: f64,
    /// The complete rows.
    pub rows: usize,
    pub null: Null,
    /// The variance of Fisher's z, if it was asked for and the measure has one.
    pub variance: Option<Variance>,
}

/// A number of `permutations` asks for shuffles even where a formula holds.
pub fn test(
    measure: &Measure,
    x: &[f64],
    y: &[f64],
    permutations: Option<usize>,
    jackknife: bool,
    job: &Job,
) -> Result<Test> {
    let method = measure.method;
    if method == Method::Pearson && permutations.is_none() {
        check_lengths(x.len(), y.len())?;
        let (value, rows, variance) = match jackknife {
            true => jackknife::pearson(x, y, job)?,
            false => measure.of(x, y, job).map(|(value, rows)| (value, rows, None))?,
        };
        let null = if value.is_nan() { Null::Undefined } else { Null::Student { least: 0.0 } };
        return Ok(Test { value, rows, null, variance });
    }
    let [x, y] = measure.sides(x, y, job)?;
    test_sides(measure, [&x, &y], permutations, jackknife, job)
}

pub(super) fn test_sides(
    measure: &Measure,
    [x, y]: [&Side; 2],
    permutations: Option<usize>,
    jackknife: bool,
    job: &Job,
) -> Result<Test> {
    let method = measure.method;
    let (a, b) = (&x.levels, &y.levels);
    let rows = a.rows();
    let varies = a.distinct().min(b.distinct()) > 1;
    let pairs =
        (varies && method.is_concordance()).then(|| Concordance::of(a, b, job)).transpose()?;
    if varies {
        check_shuffles(method, a, b, permutations.unwrap_or(DEFAULT_PERMUTATIONS))?;
    }
    let fit = || latent::fit(method, x, y, Upto::Variance, &job.silent());
    let latent = (varies && method.is_latent()).then(fit).transpose()?;
    let value = match (&pairs, &latent) {
        (Some(pairs), _) => pairs.value(method),
        (_, Some(latent)) => latent.value,
        _ => measure.of_sides(x, y, &job.silent())?,
    };
    let trial = Trial::new(measure, x, y);
    // Cochran's rule: the limits need several rows to be off the commonest value in both columns.
    let is_sparse = || uncommon(a) * uncommon(b) < 5.0 * rows as f64;
    let fewest = LazyCell::new(|| log_arrangements(a).min(log_arrangements(b)));
    let null = if value.is_nan() {
        Null::Undefined
    } else if let Some(count) = permutations {
        trial.shuffle(count, job)?
    } else if let Some(tails) = pairs.as_ref().and_then(|pairs| exact::kendall_tails(pairs, a, b)) {
        Null::Exact(tails)
    } else if method == Method::Spearman && rows <= MOST_SPEARMAN_ROWS {
        Null::Exact(exact::spearman_tails(a, b))
    } else if method.is_signed() && a.distinct() == 2 && b.distinct() == 2 && is_sparse() {
        Null::Exact(exact::fourfold_tails(a, b))
    } else if fewest.exp() <= MOST_ARRANGEMENTS.min(MOST_ARRANGED_ROWS / rows as f64) {
        trial.enumerate(job)?
    } else if method.is_signed() && is_sparse() {
        trial.shuffle(DEFAULT_PERMUTATIONS, job)?
    } else if let Some(pairs) = pairs {
        normal(pairs.surplus() / surplus_variance(a, b).sqrt())
    } else if let Some(latent) = &latent {
        normal(latent.z)
    } else if method == Method::CramersV {
        match nominal::cramers_v_tail(value, a, b) {
            Some(tail) => Null::Asymptotic((1.0 - tail, tail)),
            None => trial.shuffle(DEFAULT_PERMUTATIONS, job)?,
        }
    } else if method == Method::Eta {
        let tail = nominal::eta_tail(value, a);
        Null::F((1.0 - tail, tail))
    } else if method == Method::Spearman {
        Null::Student { least: (-*fewest).exp() }
    } else if method == Method::Xi && !a.has_ties() && uncommon(b).powi(2) >= 20.0 * rows as f64 {
        // About uncommon² / n neighbours are both off the commonest y, and that count must be large.
        normal(value / xi::null_variance(b).sqrt())
    } else if let Some(tail) = super::limits::upper_tail(measure, [x, y], value, &job.silent())? {
        Null::Asymptotic((1.0 - tail, tail))
    } else {
        trial.shuffle(DEFAULT_PERMUTATIONS, job)?
    };
    let variance = match method {
        _ if method.is_latent() => latent.and_then(|latent| latent.variance),
        _ if !jackknife || value.is_nan() => None,
        Method::Pearson => jackknife::pearson(&x.values, &y.values, job)?.2,
        Method::Spearman | Method::Kendall => {
            Some(jackknife::of_ranks(method, value, [a, b], job)?)
        }
        _ => None,
    };
    Ok(Test { value, rows, null, variance })
}

/// A rough time for [`test`] on one thread.
pub fn nanos(measure: &Measure, rows: usize, permutations: Option<usize>) -> f64 {
    let method = measure.method;
    let has_formula =
        method == Method::Pearson || (method.is_signed() && rows > MOST_SPEARMAN_ROWS);
    let trials = permutations.unwrap_or(if has_formula { 0 } else { DEFAULT_PERMUTATIONS });
    (1.0 + trials as f64) * (200.0 + measure.nanos(rows))
}

fn check_shuffles(method: Method, x: &Levels, y: &Levels, count: usize) -> Result<()> {
    let rows = x.rows();
    let points = rows.min(x.distinct() * y.distinct()) as f64;
    if method.is_quadratic() && count as f64 * points * points > MOST_SHUFFLED_PAIRS {
        return Err(Error::Limit(format!(
            "A test of {} on {rows} rows takes at most {} permutations, and {count} were needed. \
             Use fewer, a sample of the rows, or the method distance, hoeffding or xi.",
            method.name(),
            (MOST_SHUFFLED_PAIRS / (points * points)).floor(),
        )));
    }
    Ok(())
}

fn normal(z: f64) -> Null {
    let upper = |z: f64| libm::erfc(z * std::f64::consts::FRAC_1_SQRT_2) / 2.0;
    Null::Normal((upper(-z), upper(z)))
}

/// The variance of concordant minus discordant pairs (Kendall 1970), in a form that cannot cancel.
fn surplus_variance(x: &Levels, y: &Levels) -> f64 {
    let n = x.rows() as u128;
    let share = |tuples: fn(u128) -> u128| {
        let untied = |side| (tuples(n) - tie_sum(side, tuples)) as f64;
        untied(x) * untied(y) / tuples(n) as f64
    };
    share(|t| t * (t - 1) * t.saturating_sub(2)) / 9.0 + share(|t| t * (t - 1)) / 2.0
}

/// The logarithm of the number of different orders of a column's values.
fn log_arrangements(side: &Levels) -> f64 {
    let log_factorial = |n: u32| libm::lgamma(f64::from(n) + 1.0);
    let ties = || side.counts().filter(|&count| count > 1).map(log_factorial).sum::<f64>();
    log_factorial(side.rows() as u32) - if side.has_ties() { ties() } else { 0.0 }
}

/// The number of rows that do not hold the commonest value.
fn uncommon(side: &Levels) -> f64 {
    let most = if side.has_ties() { side.counts().max().unwrap_or(0) } else { 1 };
    side.rows() as f64 - f64::from(most)
}

/// The measure on other pairings of the same values.
struct Trial<'a> {
    measure: Measure,
    sides: [&'a Side<'a>; 2],
}

impl<'a> Trial<'a> {
    fn new(measure: &Measure, x: &'a Side, y: &'a Side) -> Self {
        // The concordance measures share a numerator, and so a test.
        let method =
            if measure.method.is_concordance() { Method::KendallA } else { measure.method };
        Self { measure: Measure { method, ..*measure }, sides: [x, y] }
    }

    /// The statistic with the rows of side `moved` taken in the given order.
    fn statistic(&self, moved: usize, rows: &[u32], job: &Job) -> Result<f64> {
        let (side, method) = (self.sides[moved], self.measure.method);
        let valued = if method.is_ordinal() { &[] } else { rows };
        let values = valued.iter().map(|&row| side.values[row as usize]).collect();
        let side = Side { values, levels: side.levels.permuted(rows) };
        let mut sides: [&Side; 2] = self.sides;
        sides[moved] = &side;
        if method.is_latent() {
            return Ok(latent::fit(method, sides[0], sides[1], Upto::Score, job)?.z);
        }
        let value = self.measure.of_sides(sides[0], sides[1], job)?;
        // The root would magnify rounding errors near zero.
        Ok(if method == Method::Distance { value * value } else { value })
    }

    fn tails(&self, values: &[f64], added: usize, job: &Job) -> Result<Tails> {
        // Pairings that are equally extreme must count as such, whatever the order of their sums.
        let slack = if self.measure.method == Method::Rdc { 1e-9 } else { 1e-12 };
        let unmoved: Vec<u32> = (0..self.sides[0].levels.rows() as u32).collect();
        let observed = self.statistic(1, &unmoved, &job.silent())?;
        let share = |sign: f64| {
            let count = values.iter().filter(|&value| sign * (value - observed) >= -slack).count();
            (count + added) as f64 / (values.len() + added) as f64
        };
        Ok((share(-1.0), share(1.0)))
    }

    fn shuffle(&self, count: usize, job: &Job) -> Result<Null> {
        let rows = self.sides[1].levels.rows();
        let base = Xoshiro256PlusPlus::seed_from_u64(self.measure.seed).next_u64();
        job.plan(count as u64);
        let values = job.map(count, |trial| {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(base.wrapping_add(trial as u64));
            let mut order: Vec<u32> = (0..rows as u32).collect();
            order.shuffle(&mut random);
            let value = self.statistic(1, &order, &job.task());
            job.advance(1);
            value
        })?;
        Ok(Null::Permutation(self.tails(&values, 1, job)?))
    }

    /// Tries each order of the column that has fewer.
    fn enumerate(&self, job: &Job) -> Result<Null> {
        let [x, y] = self.sides.map(|side| log_arrangements(&side.levels));
        let moved = usize::from(y <= x);
        let levels = &self.sides[moved].levels;
        let level = |row: u32| levels.dense[row as usize];
        let mut rows = levels.order().to_vec();
        let mut orders = rows.clone();
        // The next arrangement in lexicographic order, until the levels only fall.
        while let Some(turn) = rows.windows(2).rposition(|pair| level(pair[0]) < level(pair[1])) {
            let above = rows.iter().rposition(|&row| level(row) > level(rows[turn]));
            rows.swap(turn, above.unwrap_or(turn));
            rows[turn + 1..].reverse();
            orders.extend(&rows);
        }
        let batches: Vec<&[u32]> = orders.chunks(64 * rows.len()).collect();
        let values = job.map(batches.len(), |batch| {
            let job = &job.task();
            let orders = batches[batch].chunks(rows.len());
            orders.map(|order| self.statistic(moved, order, job)).collect::<Result<Vec<_>>>()
        })?;
        Ok(Null::Exact(self.tails(&values.concat(), 0, job)?))
    }
}
