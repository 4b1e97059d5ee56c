//! How much dependent rows inflate the z² of a condition on each column.
//!
//! Without it, columns that are constant in a unit would fill every round with chance differences.

use crate::data::coded::Kind;
use crate::data::{Coded, Cover, Design, Table, sums_by_cluster};
use crate::inference::{Estimand, Layout, Weighted};
use crate::simd::plus;
use crate::{Job, Result};

/// For each column, the factor and the clusters that cause it. Empty for independent rows.
#[derive(Default)]
pub struct Inflation(Vec<(f64, f64)>);

/// For each code, a sign that splits the rows about evenly, measured from its mean.
fn halves(coded: &Coded, rows: usize) -> Vec<f64> {
    let mut below = 0;
    let signs = coded.counts.iter().enumerate().map(|(code, &count)| {
        below += count as usize;
        match coded.kind {
            Kind::Ordered { .. } => f64::from(2 * below - count as usize > rows),
            Kind::Nominal { .. } => f64::from(code % 2 == 1),
        }
    });
    let signs: Vec<f64> = signs.collect();
    let above: f64 =
        signs.iter().zip(&coded.counts).map(|(sign, &count)| sign * f64::from(count)).sum();
    signs.iter().map(|sign| sign - above / rows as f64).collect()
}

/// For each set of clusters and each of four columns, the squared sums of its weighted [`halves`] by
/// cluster, over the same by row. That is 1 for a column that ignores the clusters, and their size
/// for one that follows them.
fn clumping(columns: [&Coded; 4], design: &Design, all: &Cover) -> Vec<[f64; 4]> {
    let signs = columns.map(|coded| halves(coded, all.size()));
    let weights = design.weights.as_deref();
    let sums = sums_by_cluster(&design.clusters, all, &mut |index, _, block| {
        for ((parts, signs), coded) in block.iter_mut().zip(&signs).zip(columns) {
            let codes = parts.iter_mut().zip(&coded.codes[64 * index..]);
            codes.for_each(|(part, &code)| *part = signs[usize::from(code)]);
            let weights = weights.map_or(&[][..], |all| &all[64 * index..]);
            parts.iter_mut().zip(weights).for_each(|(part, weight)| *part *= weight);
        }
    });
    let squares: [f64; 4] = std::array::from_fn(|lane| {
        let (signs, coded) = (&signs[lane], columns[lane]);
        let by_code = |(sign, &count): (&f64, &u32)| sign * sign * f64::from(count);
        let by_row = |(weight, &code): (&f64, &u16)| (weight * signs[usize::from(code)]).powi(2);
        match weights {
            Some(weights) => weights.iter().zip(&coded.codes).map(by_row).sum(),
            None => signs.iter().zip(&coded.counts).map(by_code).sum(),
        }
    });
    let ratios = |sums: &Vec<[f64; 4]>| {
        let shared = sums.iter().fold([0.0; 4], |all, sums| plus(all, sums.map(|sum| sum * sum)));
        std::array::from_fn(|lane| shared[lane] / squares[lane].max(f64::MIN_POSITIVE))
    };
    sums.iter().map(ratios).collect()
}

impl Inflation {
    /// Moulton's factor for a split of each column in two, under the estimand that clusters most.
    pub fn of(estimands: &[Estimand], table: &Table, design: &Design, job: &Job) -> Result<Self> {
        if design.clusters.is_empty() {
            return Ok(Self::default());
        }
        let all = Cover::all(table.rows);
        let layout = Layout::new(&[&all], design);
        let mut correlations = vec![0.0f64; design.clusters.len()];
        for estimand @ Estimand { statistic, columns, .. } in estimands {
            job.check()?;
            let (features, weights) = (statistic.features(columns), estimand.weights_under(design));
            let estimate = Weighted::new(&features, weights.as_ref()).estimate(*statistic, &all);
            let Some(estimate) = estimate else { continue };
            for (most, own) in correlations.iter_mut().zip(layout.clustered(&[&estimate])) {
                *most = most.max(own.correlation);
            }
        }
        let columns: Vec<&Coded> = table.columns.iter().map(|column| column.coded).collect();
        let factors = job.map_parts(columns.chunks(4), |columns| {
            let four = std::array::from_fn(|lane| columns[lane % columns.len()]);
            let sets = clumping(four, design, &all);
            let worst = |lane: usize| {
                let each = sets.iter().zip(&correlations).zip(&design.clusters);
                let each = each.map(|((ratios, correlation), clusters)| {
                    (1.0 + correlation * (ratios[lane] - 1.0), clusters.count as f64)
                });
                each.fold((1.0, 1.0), |most, own| if own.0 > most.0 { own } else { most })
            };
            Ok(Vec::from_iter((0..columns.len()).map(worst)))
        })?;
        Ok(Self(factors.concat()))
    }

    /// The factor for a condition with this z². Were its difference real, it would have made the
    /// clusters look more unlike than they are, so its part is taken off.
    pub fn at(&self, column: usize, squared: f64) -> f64 {
        self.0.get(column).map_or(1.0, |(factor, clusters)| (factor - squared / clusters).max(1.0))
    }
}
