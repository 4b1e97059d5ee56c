//! One measure, or its test, for all pairs of columns, each of which is ranked once.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::pearson::pivot;
use super::significance::{self, Test};
use super::{Column, Measure, Method, Side, check_lengths, gram, has_nan, keep_complete, wide};
use crate::rank::Levels;
use crate::runtime::reserve;
use crate::{Error, Job, Result, simd};

const MOST_COLUMNS: usize = 30_000;

/// A column ranked by itself.
enum Ranked<'a> {
    Whole(Side<'a>),
    /// The values, the level of each that is present, and the number of levels.
    Gapped(Cow<'a, [f64]>, Vec<u32>, usize),
}

impl<'a> Ranked<'a> {
    fn of(column: &Column<'a>, method: Method, job: &Job) -> Result<Self> {
        let values = column.values();
        if !has_nan(&values) {
            method.check_rows(values.len())?;
            return Ok(Self::Whole(Side::of(values, job)?));
        }
        let present = keep_complete(&values, &values, &values);
        method.check_rows(present.len())?;
        let levels = Levels::of(&present, job)?;
        let mut dense = levels.dense.iter().copied();
        let code = |value: &f64| if value.is_nan() { 0 } else { dense.next().unwrap_or(0) };
        let codes = values.iter().map(code).collect();
        Ok(Self::Gapped(values, codes, levels.distinct()))
    }

    fn parts(&self) -> (&[f64], &[u32], usize) {
        match self {
            Self::Whole(side) => (&side.values, &side.levels.dense, side.levels.distinct()),
            Self::Gapped(values, codes, bound) => (values, codes, *bound),
        }
    }

    /// This column at the rows it shares with `other`. Its levels are renumbered, not sorted again.
    fn beside(&self, other: &Self, method: Method) -> Side<'static> {
        let ((values, codes, bound), others) = (self.parts(), other.parts().0);
        let levels = Levels::from_codes(keep_complete(codes, values, others), bound);
        let values =
            if method.is_ordinal() { Vec::new() } else { keep_complete(values, values, others) };
        Side { values: values.into(), levels }
    }

    /// `work` on the rows that this column shares with `other`.
    fn with<T>(&self, other: &Self, method: Method, work: impl Fn(&Side, &Side) -> T) -> T {
        match (self, other) {
            (Self::Whole(x), Self::Whole(y)) => work(x, y),
            (x, y) => work(&x.beside(y, method), &y.beside(x, method)),
        }
    }

    /// Every column, or none if the measure needs no ranks.
    fn all(measure: &Measure, columns: &[Column<'a>], job: &Job) -> Result<Vec<Self>> {
        let (width, rows) = (columns.len(), columns.first().map_or(0, Column::rows));
        columns.iter().try_for_each(|column| check_lengths(rows, column.rows()))?;
        if measure.method == Method::Pearson || rows == 0 {
            return Ok(Vec::new());
        }
        let at_once = job.threads().min(width) as f64;
        reserve(20.0 * (width * rows) as f64 + at_once * measure.bytes(rows))?;
        let part = &measure.job_for_part(rows, job);
        job.map(width, |i| Self::of(&columns[i], measure.method, part))
    }
}

/// Refuses more columns than a matrix takes or than memory holds, before the matrix is made.
pub fn check_width(width: usize) -> Result<()> {
    if width <= MOST_COLUMNS {
        return reserve(8.0 * width.pow(2) as f64);
    }
    Err(Error::Limit(format!("A matrix takes at most {MOST_COLUMNS} columns, and got {width}.")))
}

/// Fills `out`, a square of zeros, row by row. Entry (i, j) takes column i as x and column j as y.
pub fn matrix(measure: &Measure, columns: &[Column], out: &mut [f64], job: &Job) -> Result<()> {
    let (width, method) = (columns.len(), measure.method);
    let rows = columns.first().map_or(0, Column::rows);
    let ranked = Ranked::all(measure, columns, job)?;
    if rows == 0 {
        out.fill(f64::NAN);
        return Ok(());
    }
    let part = &measure.job_for_part(rows, job);

    let has_products = matches!(method, Method::Pearson | Method::Spearman);
    if has_products && products(columns, &ranked, out, job)? {
        return Ok(());
    }

    let contiguous = vec![OnceLock::new(); width];
    let values = |i: usize| contiguous[i].get_or_init(|| columns[i].values());
    let pair = |i: usize, j: usize| {
        if !(columns[i].is_plain() && columns[j].is_plain()) {
            let [x, y] = measure.floats([columns[i], columns[j]], None, part)?;
            return Ok(measure.of(&x, &y, part)?.0);
        }
        match ranked.get(i).zip(ranked.get(j)) {
            None => Ok(measure.of(values(i), values(j), part)?.0),
            Some((x, y)) => x.with(y, method, |x, y| measure.of_sides(x, y, part)),
        }
    };
    let first = |i: usize| if measure.is_symmetric() { i } else { 0 };
    job.plan((0..width).map(|i| (width - first(i)) as u64).sum());
    job.map_parts(out.chunks_exact_mut(width).enumerate(), |(i, line)| {
        for (j, value) in line.iter_mut().enumerate().skip(first(i)) {
            if !has_products || value.is_nan() {
                job.check()?;
                *value = pair(i, j)?;
            }
        }
        job.advance((width - first(i)) as u64);
        Ok(())
    })?;
    if measure.is_symmetric() { mirror(out, width, job) } else { Ok(()) }
}

/// [`significance::test`] for some `pairs` of the columns.
pub fn tests(
    measure: &Measure,
    columns: &[Column],
    pairs: &[[usize; 2]],
    permutations: Option<usize>,
    jackknife: bool,
    job: &Job,
) -> Result<Vec<Test>> {
    let ranked = Ranked::all(measure, columns, job)?;
    job.plan(pairs.len() as u64);
    job.map(pairs.len(), |index| {
        let [i, j] = pairs[index];
        let part = &if pairs.len() < 2 * job.threads() { job.silent() } else { job.task() };
        let test = match ranked.get(i).zip(ranked.get(j)) {
            Some((x, y)) if columns[i].is_plain() && columns[j].is_plain() => {
                x.with(y, measure.method, |x, y| {
                    significance::test_sides(measure, [x, y], permutations, jackknife, part)
                })
            }
            _ => {
                let [x, y] = measure.floats([columns[i], columns[j]], None, part)?;
                significance::test(measure, &x, &y, permutations, jackknife, part)
            }
        };
        job.advance(1);
        test
    })
}

/// Pearson's r of the values, or of the midranks where there are any, for all complete columns.
/// Returns whether that has finished the matrix.
fn products(columns: &[Column], ranked: &[Ranked], out: &mut [f64], job: &Job) -> Result<bool> {
    let rows = columns[0].rows();
    let shifts: Vec<f64> =
        columns.iter().map(|column| pivot(rows, |row| column.get(row))).collect();
    let fill = |i: usize, first: usize, block: &mut [f64]| {
        simd::dispatch!(|_| match ranked.get(i) {
            _ if !columns[i].is_plain() => block.fill(f64::NAN),
            None => columns[i].copy_shifted(first, shifts[i], block),
            Some(Ranked::Gapped(..)) => block.fill(f64::NAN),
            Some(Ranked::Whole(Side { levels, .. })) => {
                for (out, &level) in block.iter_mut().zip(&levels.dense[first..]) {
                    *out = levels.centred_rank(level) as f64;
                }
            }
        })
    };
    if wide::suits(columns.len(), rows) {
        return Ok(!wide::correlations(columns.len(), rows, fill, out, job)?);
    }
    gram::correlations(columns.len(), rows, fill, out, job).map(|()| false)
}

/// Copies the upper triangle to the lower, in bands so that the reads stay in the cache.
fn mirror(out: &mut [f64], width: usize, job: &Job) -> Result<()> {
    const BAND: usize = 16;
    for band in (0..width).step_by(BAND) {
        job.check()?;
        for j in 0..width.min(band + BAND) {
            for i in band.max(j + 1)..width.min(band + BAND) {
                out[i * width + j] = out[j * width + i];
            }
        }
    }
    Ok(())
}
