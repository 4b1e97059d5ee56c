//! The test of a subgroup against the rest, from what the sums say of each.

use crate::data::{Clusters, Coded, Cover, Design};
use crate::inference::tails::Z_95;
use crate::inference::{Contrast, Estimate, Layout, Variance};
use crate::search::multiplicity::{self, INTERVAL_SHARE};

/// An estimate on one side.
pub struct Side {
    pub value: f64,
    pub tested: f64,
    /// For independent rows.
    pub variance: Variance,
    /// Each cluster's weight on this side and its influence; empty for independent rows.
    pub clusters: Vec<[f64; 2]>,
}

pub struct Comparison {
    pub contrast: Contrast,
    /// Half the width of the 95% interval of each side's own estimate.
    pub margins: [f64; 2],
}

impl Comparison {
    /// `pooled` is the variance of the difference, were both sides like the whole table.
    pub fn of(sides: [Side; 2], pooled: f64) -> Self {
        // The part that a cluster has on one side stands in for its rows.
        let (mut of, mut weights, mut ends) = (Vec::new(), Vec::new(), vec![0]);
        let estimates = sides.each_ref().map(|side| {
            let parts = (0..).zip(&side.clusters).filter(|(_, [weight, _])| *weight > 0.0);
            of.extend(parts.clone().map(|(cluster, _): (u32, _)| cluster));
            weights.extend(parts.clone().map(|(_, [weight, _])| *weight));
            ends.push(of.len());
            Estimate::new(side.value, parts.map(|(_, [_, influence])| *influence).collect())
        });
        let covers =
            [0, 1].map(|i| Cover::from_fn(of.len(), |row| (ends[i]..ends[i + 1]).contains(&row)));
        let clusters = Vec::from_iter((!of.is_empty()).then(|| Clusters::new(of, true)));
        let design = Design { clusters, weights: Some(weights.into()), ..Design::default() };
        let variances = sides.each_ref().map(|side| side.variance);
        let independent = variances[0].plus(variances[1]);
        let (own, clustered) = Layout::new(&covers.each_ref(), &design)
            .variance(&[&estimates[0], &estimates[1]], independent);
        let pooled = pooled * (own.value / independent.value).max(1.0);
        let values = sides.each_ref().map(|side| [side.value, side.tested]);
        let margin = |side: usize| {
            let layout = Layout::new(&[&covers[side]], &design);
            Z_95 * layout.variance(&[&estimates[side]], variances[side]).0.as_known(0.95).sqrt()
        };
        Self {
            contrast: Contrast::of_variances(values, variances, own, pooled, clustered),
            margins: [margin(0), margin(1)],
        }
    }
}

/// The logarithm of the tries behind a rule out of `columns`. Each term has the levels of its
/// column and those that it names; or no levels, and the number of its thresholds.
pub fn ln_tries(columns: usize, terms: &[(usize, usize)]) -> f64 {
    /// As many cuts as a search in memory has in a column, with none pooling their shares.
    const CUTS: f64 = 255.0;
    let of_term = |&(levels, named): &(usize, usize)| match (levels, named) {
        (0, 0 | 1) => (CUTS / (1.0 - INTERVAL_SHARE)).ln(),
        (0, _) => (CUTS * CUTS / 2.0 / INTERVAL_SHARE).ln(),
        _ => multiplicity::of_levels(
            &Coded::nominal::<u32>(&[], &Vec::from_iter(0..levels as u32)),
            named,
        ),
    };
    multiplicity::of_columns(columns, terms.len())
        + multiplicity::of_sides(terms.len())
        + terms.iter().map(of_term).sum::<f64>()
}
