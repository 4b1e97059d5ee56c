//! A measure of rows that are weighted, adjusted for covariates or dependent, and its variance.

use super::{Column, Measure, Method, fisher, weighted};
use crate::adjust::{Adjusted, standardise};
use crate::data::{Covariate, Cover, Design, effective_size};
use crate::inference::{Estimate, Estimated, Layout, Variance};
use crate::rank::Levels;
use crate::runtime::reserve;
use crate::{Job, Result};

/// The nearest that a correlation comes to ±1 in a test, for Fisher's z to be finite.
pub(super) const ALMOST_PERFECT: f64 = 1.0 - 1e-12;

pub struct Scores {
    pub columns: Vec<Vec<f64>>,
    /// The degrees of freedom that the covariates took, and whether they act along lines alone.
    pub lost: usize,
    pub is_linear: bool,
}

/// Ranks, or standardised values, less what the covariates explain.
/// A measure of ranks also takes the ranks of its covariates.
pub fn scores(
    columns: [&[f64]; 2],
    levels: Option<[&Levels; 2]>,
    design: &Design,
    shares: &[f64],
    job: &Job,
) -> Result<Scores> {
    let score = |side: usize| {
        let Some(levels) = levels else {
            let mut values = columns[side].to_vec();
            standardise(&mut values, shares);
            return values;
        };
        let mut ranks = weighted::ranks(levels[side], shares);
        let varies = f64::from(levels[side].distinct() > 1);
        ranks.iter_mut().for_each(|rank| *rank = (*rank - 0.5) * varies);
        ranks
    };
    let scores = <[Vec<f64>; 2]>::from(job.join(|| score(0), || score(1))).into();
    if design.covariates.is_empty() {
        return Ok(Scores { columns: scores, lost: 0, is_linear: true });
    }
    let covariates = job.map(design.covariates.len(), |index| match &design.covariates[index] {
        Covariate { values, is_label: false } if levels.is_some() => Ok(Covariate {
            values: weighted::ranks(&Levels::of(values, job)?, shares),
            is_label: false,
        }),
        other => Ok(other.clone()),
    })?;
    let adjusted = Adjusted::of(scores, covariates, shares, design.linear, job)?;
    let Adjusted { residuals, lost, basis } = adjusted;
    Ok(Scores { columns: residuals, lost, is_linear: basis.is_linear() })
}

pub fn ranked([x, y]: [&[f64]; 2], job: &Job) -> Result<[Levels; 2]> {
    let (x, y) = job.join(|| Levels::of(x, job), || Levels::of(y, job));
    Ok([x?, y?])
}

/// Pearson's, Spearman's or Kendall's correlation of complete rows, tested as Fisher's z, and the
/// rows that it is worth. For a measure of ranks, `levels` may stand in for the columns.
pub fn estimate(
    method: Method,
    columns: [&[f64]; 2],
    levels: Option<[&Levels; 2]>,
    design: &Design,
    job: &Job,
) -> Result<(Estimate, f64)> {
    let rows = levels.map_or(columns[0].len(), |levels| levels[0].rows());
    if rows < 2 {
        return Ok((Estimate::new(f64::NAN, vec![f64::NAN; rows]), rows as f64));
    }
    reserve(96.0 * rows as f64)?;
    let own =
        (method.is_ordinal() && levels.is_none()).then(|| ranked(columns, job)).transpose()?;
    let levels =
        own.as_ref().map(<[Levels; 2]>::each_ref).or(levels).filter(|_| method.is_ordinal());
    let shares = design.shares(rows);
    let (mut estimate, lost) = match (method, levels) {
        (Method::Kendall, Some(levels)) if design.covariates.is_empty() => {
            (weighted::kendall(levels, &shares), 0)
        }
        _ => {
            let Scores { columns: scores, lost, .. } =
                scores(columns, levels, design, &shares, job)?;
            let scores = [&scores[0][..], &scores[1]];
            job.check()?;
            let estimate = match (method, levels) {
                (Method::Kendall, _) => weighted::kendall(ranked(scores, job)?.each_ref(), &shares),
                (_, Some(levels)) => weighted::spearman(levels, scores, &shares),
                (_, None) => weighted::pearson(scores[0], scores[1], &shares),
            };
            (estimate, lost)
        }
    };
    let kept = 1.0 - lost as f64 / rows as f64;
    if lost > 0 {
        let scale = kept.sqrt().recip();
        estimate.influence.iter_mut().for_each(|influence| *influence *= scale);
    }
    let worth = match design.weights {
        Some(_) => effective_size(shares) * kept,
        None => (rows - lost) as f64,
    };
    let r = estimate.value.clamp(-ALMOST_PERFECT, ALMOST_PERFECT);
    Ok((estimate.as_fisher_z(r, fisher::variance(method, worth).unwrap_or(f64::NAN)), worth))
}

/// The variance of Fisher's z of an [`estimate`]. It is at least that of normal, independent rows.
pub fn variance(estimate: &Estimate, design: &Design) -> Variance {
    let independent = estimate.variance();
    if design.clusters.is_empty() {
        return independent;
    }
    let rows = Cover::all(estimate.influence.len());
    let (variance, _) = Layout::new(&[&rows], design).variance(&[estimate], independent);
    Variance { value: variance.value.max(estimate.least_variance), ..variance }
}

/// The rows that count for a pair: those with both values, every covariate and some weight.
pub struct Pair {
    pub columns: [Vec<f64>; 2],
    pub design: Design,
}

impl Pair {
    /// Among `rows`, or among all.
    pub fn of(
        measure: &Measure,
        columns: [Column; 2],
        rows: Option<&[u32]>,
        design: &Design,
        job: &Job,
    ) -> Result<Self> {
        super::check_lengths(columns[0].rows(), columns[1].rows())?;
        let counts = |&row: &u32| {
            let row = row as usize;
            design.weight(row) > 0.0
                && !columns.iter().any(|column| column.get(row).is_nan())
                && !design.covariates.iter().any(|covariate| covariate.values[row].is_nan())
        };
        let rows: Vec<u32> = match rows {
            Some(rows) => rows.iter().copied().filter(counts).collect(),
            None => (0..columns[0].rows() as u32).filter(counts).collect(),
        };
        measure.method.check_rows(rows.len())?;
        let columns = measure.floats(columns, Some(&rows), job)?.map(|column| column.into_owned());
        Ok(Self { columns, design: design.take(&rows) })
    }

    pub fn rows(&self) -> usize {
        self.columns[0].len()
    }

    pub fn slices(&self) -> [&[f64]; 2] {
        [&self.columns[0], &self.columns[1]]
    }

    /// The measure. One that has no [`estimate`] is taken of the residuals, and takes no weights.
    pub fn value(&self, measure: &Measure, job: &Job) -> Result<f64> {
        let method = measure.method;
        if fisher::variance(method, 0.0).is_some() {
            return Ok(estimate(method, self.slices(), None, &self.design, job)?.0.value);
        }
        if self.rows() < 2 {
            return Ok(f64::NAN);
        }
        let levels = method.is_ordinal().then(|| ranked(self.slices(), job)).transpose()?;
        let (levels, shares) =
            (levels.as_ref().map(<[Levels; 2]>::each_ref), self.design.shares(self.rows()));
        let scores = scores(self.slices(), levels, &self.design, &shares, job)?.columns;
        Ok(measure.of(&scores[0], &scores[1], job)?.0)
    }
}

/// The value and the number of complete rows for each of `pairs` of the columns, in each of the
/// `groups` or in the whole table.
pub fn values(
    measure: &Measure,
    columns: &[Column],
    pairs: &[[usize; 2]],
    groups: Option<&Levels>,
    design: &Design,
    job: &Job,
) -> Result<(Vec<f64>, Vec<u32>)> {
    let count = groups.map_or(1, Levels::distinct);
    let tasks = pairs.len() * count;
    job.plan(tasks as u64);
    let values = job.map(tasks, |task| {
        let own = if tasks == 1 { job.silent() } else { job.task() };
        let rows = groups.map(|groups| {
            &groups.order()
                [groups.starts[task % count] as usize..groups.starts[task % count + 1] as usize]
        });
        let pair = Pair::of(measure, pairs[task / count].map(|c| columns[c]), rows, design, &own)?;
        let value = pair.value(measure, &own)?;
        job.advance(1);
        Ok((value, pair.rows() as u32))
    })?;
    Ok(values.into_iter().unzip())
}
