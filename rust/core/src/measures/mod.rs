//! Correlation measures of two columns.

mod column;
mod concordance;
pub mod designed;
mod distance;
mod exact;
pub mod fisher;
mod gram;
mod groups;
mod hoeffding;
mod hsic;
mod jackknife;
mod joint;
mod keys;
mod latent;
mod limits;
mod matrix;
mod method;
mod mic;
mod nominal;
mod pearson;
mod rdc;
pub mod significance;
mod spearman;
mod sweep;
#[cfg(test)]
mod twins;
pub mod weighted;
mod wide;
mod xi;

use std::borrow::Cow;

pub use column::Column;
use concordance::Concordance;
pub use groups::{by_group, by_key};
pub use keys::{Key, first_rows, group};
pub use matrix::{check_width, matrix, tests};
pub use method::{Measure, Method};

use crate::rank::Levels;
use crate::runtime::reserve;
use crate::{Error, Job, Result};

/// Rows in one parallel task of a linear pass.
const CHUNK: usize = 1 << 16;

/// `method` with its default settings, over the rows where neither value is NaN. The result is NaN
/// where the measure is undefined.
pub fn correlate(method: Method, x: &[f64], y: &[f64], job: &Job) -> Result<f64> {
    Ok(Measure::from(method).of(x, y, job)?.0)
}

impl Measure {
    /// The value over the rows where neither column is NaN, and the number of those rows.
    pub fn of(&self, x: &[f64], y: &[f64], job: &Job) -> Result<(f64, usize)> {
        if self.method == Method::Pearson {
            check_lengths(x.len(), y.len())?;
            return pearson::pearson(x, y, job);
        }
        if self.method == Method::Eta {
            let [x, y] = self.complete(x, y, job)?;
            return Ok((nominal::eta(&Levels::of(&x, job)?, &y, job)?, y.len()));
        }
        let [x, y] = self.sides(x, y, job)?;
        Ok((self.of_sides(&x, &y, job)?, x.levels.rows()))
    }

    /// Both columns without the rows where either is NaN.
    fn complete<'a>(&self, x: &'a [f64], y: &'a [f64], job: &Job) -> Result<[Cow<'a, [f64]>; 2]> {
        check_lengths(x.len(), y.len())?;
        reserve(self.bytes(x.len()))?;
        let [x, y] = match job.join(|| has_nan(x), || has_nan(y)) {
            (false, false) => [x.into(), y.into()],
            _ => [x, y].map(|values| Cow::from(keep_complete(values, x, y))),
        };
        self.method.check_rows(x.len())?;
        Ok([x, y])
    }

    /// The same, ranked.
    fn sides<'a>(&self, x: &'a [f64], y: &'a [f64], job: &Job) -> Result<[Side<'a>; 2]> {
        let [x, y] = self.complete(x, y, job)?;
        let (x, y) = job.join(|| Side::of(x, job), || Side::of(y, job));
        Ok([x?, y?])
    }

    /// The job for one of many pairs, which spreads over the threads only if it is large.
    fn job_for_part(&self, rows: usize, job: &Job) -> Job {
        if self.nanos(rows) > 1e6 { job.silent() } else { job.task() }
    }

    fn of_sides(&self, x: &Side, y: &Side, job: &Job) -> Result<f64> {
        let (a, b) = (&x.levels, &y.levels);
        if a.distinct() < 2 || b.distinct() < 2 {
            return Ok(f64::NAN);
        }
        match self.method {
            Method::Pearson => Ok(pearson::pearson(&x.values, &y.values, job)?.0),
            Method::Spearman => spearman::spearman(a, b, job),
            Method::Hoeffding => hoeffding::hoeffding(a, b, job),
            Method::Distance => distance::distance(x, y, job),
            Method::Mic => mic::mic(a, b, self, job),
            Method::Hsic => hsic::hsic(x, y, job),
            Method::Rdc => rdc::rdc(a, b, self, job),
            Method::Xi => xi::xi(a, b, job),
            Method::CramersV => nominal::cramers_v(a, b, job),
            Method::Eta => nominal::eta(a, &y.values, job),
            method if method.is_latent() => {
                Ok(latent::fit(method, x, y, latent::Upto::Value, job)?.value)
            }
            method => Ok(Concordance::of(a, b, job)?.value(method)),
        }
    }
}

/// One column of a pair, ranked, with no value missing.
struct Side<'a> {
    /// May be left empty for a measure that only needs the order.
    values: Cow<'a, [f64]>,
    levels: Levels,
}

impl<'a> Side<'a> {
    fn of(values: Cow<'a, [f64]>, job: &Job) -> Result<Self> {
        Ok(Self { levels: Levels::of(&values, job)?, values })
    }

    /// The value of each level, scaled to about 1 and measured from the median so that products
    /// neither overflow nor cancel. `None` if one is infinite.
    fn level_values(&self, job: &Job) -> Result<Option<Vec<f64>>> {
        let Levels { dense, starts, .. } = &self.levels;
        let mut values = vec![0.0; self.levels.distinct()];
        for (levels, rows) in dense.chunks(CHUNK).zip(self.values.chunks(CHUNK)) {
            job.check()?;
            levels.iter().zip(rows).for_each(|(&level, &value)| values[level as usize] = value);
        }
        let (low, high) = (values[0], values[values.len() - 1]);
        let scale = pearson::unit_scale(low, high);
        let median = values[starts.partition_point(|&start| start as usize <= dense.len() / 2) - 1];
        values.iter_mut().for_each(|value| *value = *value * scale - median * scale);
        Ok((low.is_finite() && high.is_finite()).then_some(values))
    }
}

fn check_lengths(x: usize, y: usize) -> Result<()> {
    if x == y {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "The columns must have the same length, but have {x} and {y} rows."
    )))
}

fn has_nan(values: &[f64]) -> bool {
    crate::simd::dispatch!(|_| {
        values.iter().fold(0u64, |found, value| found | u64::from(value.is_nan())) != 0
    })
}

/// The entries of `items` at the rows where neither `x` nor `y` is NaN.
fn keep_complete<T: Copy + Default>(items: &[T], x: &[f64], y: &[f64]) -> Vec<T> {
    let mut kept = vec![T::default(); items.len()];
    let mut count = 0;
    for ((&item, x), y) in items.iter().zip(x).zip(y) {
        kept[count] = item;
        count += usize::from(!x.is_nan() & !y.is_nan());
    }
    kept.truncate(count);
    kept
}

/// The sum of `term(t)` over the sizes `t` of a column's ties, where `term(1)` is 0.
fn tie_sum(side: &Levels, term: impl Fn(u128) -> u128) -> u128 {
    if side.has_ties() { side.counts().map(|count| term(count.into())).sum() } else { 0 }
}
