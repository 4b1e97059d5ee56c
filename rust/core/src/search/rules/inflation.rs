//! How much dependent rows inflate the z² of a condition on each column.
//!
//! Without it, columns that are constant in a unit would fill every round with chance differences.

use crate::data::descriptor::Kind;
use crate::data::{Coded, Cover, Design, Table};
use crate::inference::{Clustered, Estimand, Weighted};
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

impl Inflation {
    /// Moulton's factor for a split of each column in two, under the estimand that clusters most.
    pub fn of(estimands: &[Estimand], table: &Table, design: &Design, job: &Job) -> Result<Self> {
        if design.clusters.is_empty() {
            return Ok(Self::default());
        }
        let all = Cover::all(table.rows);
        let mut correlations = vec![0.0f64; design.clusters.len()];
        for estimand @ Estimand { statistic, columns, .. } in estimands {
            job.check()?;
            let (features, weights) = (statistic.features(columns), estimand.weights_under(design));
            let estimate = Weighted::new(&features, weights.as_ref()).estimate(*statistic, &all);
            let Some(estimate) = estimate else { continue };
            for (most, clusters) in correlations.iter_mut().zip(&design.clusters) {
                *most = most.max(Clustered::of(&[(&estimate, &all)], clusters, design).correlation);
            }
        }
        let factors = job.map(table.columns.len(), |column| {
            let coded = table.columns[column].coded;
            let signs = halves(coded, table.rows);
            let each = design.clusters.iter().zip(&correlations).filter(|entry| *entry.1 > 0.0);
            let each = each.map(|(clusters, correlation)| {
                let (mut sums, mut squares) = (vec![0.0; clusters.count], f64::MIN_POSITIVE);
                for (row, (&cluster, &code)) in clusters.of.iter().zip(&coded.codes).enumerate() {
                    let part = design.weight(row) * signs[usize::from(code)];
                    sums[cluster as usize] += part;
                    squares += part * part;
                }
                let shared = crate::simd::sum(&sums, |sum| sum * sum);
                (1.0 + correlation * (shared / squares - 1.0), clusters.count as f64)
            });
            Ok(each.fold((1.0, 1.0), |most, own| if own.0 > most.0 { own } else { most }))
        })?;
        Ok(Self(factors))
    }

    /// The factor for a condition with this z². Were its difference real, it would have made the
    /// clusters look more unlike than they are, so its part is taken off.
    pub fn at(&self, column: usize, squared: f64) -> f64 {
        self.0.get(column).map_or(1.0, |(factor, clusters)| (factor - squared / clusters).max(1.0))
    }
}
