//! An unusual correlation: Fisher's z of the subgroup against the rest (Downar 2014, section 4.3).

mod counts;
mod inversions;
mod kendall;
mod lanes;
mod orders;
mod pearson;
mod spearman;
mod subset;
mod tabular;

use std::sync::OnceLock;

use fearless_simd::dispatch;
use kendall::Kendall;
use orders::Orders;
use spearman::Spearman;
use tabular::Tabular;

use super::contrast::{Contrast, Spread, Z_95};
use super::{Closeness, Fit, Model, Score, Targets, Traits, Variety};
use crate::measures::{Method, fisher};
use crate::rank::Levels;
use crate::search::{Cover, Parent, Split};
use crate::{Job, Result, simd};

/// A correlation this close to ±1 is perfect but for rounding.
const ROUNDING: f64 = 1e-12;

/// One measure of correlation, computed many subgroups at a time.
pub trait Kernel: Send + Sync + 'static {
    const METHOD: Method;
    const TRAITS: Traits;

    /// `score(size, r of the cut, r of the rest)` for every cut.
    fn each_cut(
        &self,
        parent: &Parent,
        splits: &[&Split],
        job: &Job,
        score: impl Fn(usize, f64, f64) -> Score + Sync,
    ) -> Result<Vec<Score>>;

    /// The correlation of one set of rows.
    fn jackknife(&self, cover: &Cover, job: &Job) -> Result<Jackknife>;
}

/// A correlation, and how much of it is owed to each row.
pub struct Jackknife {
    r: f64,
    /// For each row in ascending order, `r` less the correlation without that row.
    changes: Vec<f64>,
}

impl Jackknife {
    /// For `r = a / sqrt(b c)`, from `[a, b, c]` and what leaving out each row takes from them.
    fn of([a, b, c]: [f64; 3], shares: impl ExactSizeIterator<Item = [f64; 3]>) -> Self {
        let r = ratio(a, b, c);
        let mut changes = vec![0.0; shares.len()];
        dispatch!(simd::level(), _s => for (place, share) in changes.iter_mut().zip(shares) {
            *place = change(r, [a, b, c], share);
        });
        Self { r, changes }
    }
}

#[inline(always)]
fn change(r: f64, [a, b, c]: [f64; 3], [da, db, dc]: [f64; 3]) -> f64 {
    let without = ratio(a - da, b - db, c - dc);
    // A row without which a target is constant takes the whole correlation with it.
    if without.is_nan() { r } else { r - without }
}

#[inline(always)]
fn ratio(a: f64, b: f64, c: f64) -> f64 {
    let r = (a / (b * c).sqrt()).clamp(-1.0, 1.0);
    if (b > 0.0) & (c > 0.0) { r } else { f64::NAN }
}

pub struct Correlation<K> {
    kernel: K,
    targets: Targets,
    /// The spread of the whole table's correlation, on Fisher's scale.
    whole: OnceLock<Spread>,
}

pub fn pearson(targets: &Targets) -> Box<dyn Model> {
    Correlation::boxed(pearson::Pearson::new(targets), targets)
}

/// Spearman's or Kendall's measure, on the kernel that suits the targets.
pub fn ranked(method: Method, targets: &Targets, job: &Job) -> Result<Box<dyn Model>> {
    let (x, y) = job.join(|| Levels::of(&targets[0], job), || Levels::of(&targets[1], job));
    let levels = [x?, y?];
    Ok(match (method, tabular::suits(&levels)) {
        (Method::Kendall, true) => Correlation::boxed(Tabular::<true>::new(&levels), targets),
        (_, true) => Correlation::boxed(Tabular::<false>::new(&levels), targets),
        (Method::Kendall, false) => {
            Correlation::boxed(Kendall::new(Orders::new(levels, job)?, job)?, targets)
        }
        (_, false) => match Orders::new(levels, job)? {
            orders if orders.y.ties.is_empty() => {
                Correlation::boxed(Spearman::<1>::new(orders), targets)
            }
            orders => Correlation::boxed(Spearman::<2>::new(orders), targets),
        },
    })
}

fn is_perfect(r: f64) -> bool {
    1.0 - r.abs() < ROUNDING
}

impl<K: Kernel> Correlation<K> {
    fn boxed(kernel: K, targets: &Targets) -> Box<dyn Model> {
        Box::new(Self { kernel, targets: targets.clone(), whole: OnceLock::new() })
    }

    fn variance(rows: usize) -> f64 {
        fisher::variance(K::METHOD, rows as f64).unwrap_or(f64::NAN)
    }

    /// A perfect correlation has an infinite z. It counts as half a swap of neighbours short of
    /// perfect, or as far short as rounding reaches.
    fn tempered(r: f64, rows: usize) -> f64 {
        if !is_perfect(r) {
            return r;
        }
        let n = rows as f64;
        let gap = match K::METHOD {
            Method::Spearman => 6.0 / (n * (n * n - 1.0)),
            Method::Kendall => 2.0 / (n * (n - 1.0)),
            _ => 0.0,
        };
        (1.0 - gap.max(ROUNDING)).copysign(r)
    }

    fn compare(&self, size: usize, inside: f64, rest: f64) -> Score {
        let others = self.targets[0].len() - size;
        let variance = Self::variance(size) + Self::variance(others);
        let perfect = [inside, rest].map(is_perfect);
        if variance.is_infinite() || (perfect == [true; 2] && inside * rest > 0.0) {
            return Score::UNDEFINED;
        }
        let (a, b) = (Self::tempered(inside, size), Self::tempered(rest, others));
        // atanh a - atanh b in one logarithm, and such that mirror images get the very same score.
        let (up, down) = ((1.0 + a) * (1.0 - b), (1.0 - a) * (1.0 + b));
        let difference = if up > down { 0.5 * (up / down).ln() } else { -0.5 * (down / up).ln() };
        Score {
            closeness: [Closeness::of(inside, perfect[0]), Closeness::of(rest, perfect[1])],
            ..Score::of_z(difference / variance.sqrt(), inside)
        }
    }

    /// The larger of the jackknife's variance and the normal theory's, on Fisher's scale.
    fn spread(jackknife: &Jackknife) -> Spread {
        let rows = jackknife.changes.len();
        let slope = 1.0 / (1.0 - Self::tempered(jackknife.r, rows).powi(2));
        Spread::jackknife(&jackknife.changes).scaled(slope).at_least(Self::variance(rows))
    }

    fn whole(&self, job: &Job) -> Result<Spread> {
        if let Some(&spread) = self.whole.get() {
            return Ok(spread);
        }
        let jackknife = self.kernel.jackknife(&Cover::all(self.targets[0].len()), job)?;
        Ok(*self.whole.get_or_init(|| Self::spread(&jackknife)))
    }
}

impl<K: Kernel> Model for Correlation<K> {
    fn traits(&self) -> Traits {
        K::TRAITS
    }

    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>> {
        self.kernel
            .each_cut(parent, splits, job, |size, inside, rest| self.compare(size, inside, rest))
    }

    fn fit(&self, cover: &Cover, job: &Job) -> Result<Fit> {
        let side = |cover: &Cover| {
            let jackknife = self.kernel.jackknife(cover, job)?;
            Ok::<_, crate::Error>((
                jackknife.r,
                Self::tempered(jackknife.r, cover.size()),
                Self::spread(&jackknife),
            ))
        };
        let rest = cover.complement();
        let (inside, outside) = (side(cover)?, side(&rest)?);
        let score = self.compare(cover.size(), inside.0, outside.0);
        let difference =
            if score.score.is_nan() { f64::NAN } else { inside.1.atanh() - outside.1.atanh() };
        let pooled = self.whole(job)?.pooled(cover.size(), rest.size());
        let Contrast { p_value, margin } = Contrast::of(difference, [inside.2, outside.2], pooled);
        // Zou's interval, with both variances raised to the caution of the test.
        let caution = (margin / Z_95).powi(2) / (inside.2.variance + outside.2.variance);
        let interval = fisher::zou_interval(
            inside.1,
            inside.2.variance * caution,
            outside.1,
            outside.2.variance * caution,
            0.95,
        );
        let z = if score.is_perfect() { f64::NAN } else { score.strength };
        let numbers = [("corr", inside.0), ("corr_complement", outside.0), ("z", z)];
        Ok(Fit::of_numbers(score.score, &numbers, p_value, Some(interval)))
    }

    fn admits(&self, cover: &Cover, variety: Variety, _: &Job) -> bool {
        variety.is_in(&self.targets, cover)
    }

    fn separates_effects(&self) -> bool {
        true
    }

    fn influence(&self, job: &Job) -> Option<Vec<f64>> {
        let jackknife = self.kernel.jackknife(&Cover::all(self.targets[0].len()), job).ok()?;
        self.whole.get_or_init(|| Self::spread(&jackknife));
        Some(jackknife.changes)
    }
}
