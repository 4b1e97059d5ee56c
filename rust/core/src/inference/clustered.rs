//! Variances for rows that depend on each other within clusters.

use super::{Estimated, Variance};
use crate::data::{Clusters, Cover, Design};
use crate::simd;

/// Three units can agree by chance, and say nothing of how others would vary.
const FEWEST_UNITS: usize = 4;

/// Sums over the clusters of one side. A share is a part of the side's weight.
#[derive(Default)]
struct Totals {
    units: f64,
    /// Of the rows' squared influences and squared weights.
    influence: f64,
    weights: f64,
    /// Of the clusters' squared shares.
    shares: f64,
    /// Of the products of influences, and of weights, over the pairs of rows in a cluster.
    alike: f64,
    pairs: f64,
}

impl Totals {
    /// `parts` has each cluster's sums of the influence, the weight and their squares. Its influence
    /// on the estimate and its share take the place of the first two.
    fn of(parts: &mut [[f64; 4]], total: f64) -> Self {
        let (mut all, scale) = (Self::default(), total.recip());
        simd::dispatch!(|_| for part in parts {
            let [influence, weight, squared_influence, squared_weight] = *part;
            let share = weight * scale;
            // The influences of a side's only cluster sum to 0, and tell nothing.
            let has_others = share <= 1.0 - 1e-6;
            // An estimate leans towards each cluster by that cluster's share, and hides as much of
            // its variance (Bell and McCaffrey 2002).
            let change = if has_others { influence / (1.0 - share).sqrt() } else { 0.0 };
            let pairs = weight * weight - squared_weight;
            let counts = f64::from(has_others & (pairs > 0.0));
            let squared_influence = if weight > 0.0 { squared_influence } else { 0.0 };
            all.units = all.units.algebraic_add(f64::from(weight > 0.0));
            all.influence = all.influence.algebraic_add(squared_influence);
            all.weights = all.weights.algebraic_add(squared_weight);
            all.shares = all.shares.algebraic_add(share * share);
            all.alike = all.alike.algebraic_add(counts * (change * change - squared_influence));
            all.pairs = all.pairs.algebraic_add(counts * pairs);
            *part = [change, share, 0.0, 0.0];
        });
        all
    }
}

/// What one set of clusters does to an estimate, or to the difference of two.
#[derive(Clone, Copy, Debug)]
pub struct Clustered {
    /// The cluster-robust variance.
    pub robust: Variance,
    /// The factor on the variance if all pairs of rows in a cluster correlate alike (Moulton 1986).
    /// It is known even for a side of few clusters, which may look calm by chance.
    pub effect: f64,
    /// That correlation.
    pub correlation: f64,
    /// The clusters with a row on each side.
    pub units: [usize; 2],
    pub stated: bool,
    /// Whether the robust variance is more than that factor and chance account for, as when a
    /// subgroup follows the classes within schools.
    exceeds_model: bool,
}

impl Clustered {
    /// Of one estimate on its rows, or of the first of two less the second.
    pub fn of<E: Estimated>(sides: &[(&E, &Cover)], clusters: &Clusters, design: &Design) -> Self {
        let weights = design.weights.as_deref();
        let each = sides.iter().map(|&(estimate, rows)| {
            let parts = clusters.sums(
                rows,
                #[inline(always)]
                |place, row| {
                    let influence = estimate.influence(place, row);
                    let weight = weights.map_or(1.0, |weights| weights[row]);
                    [influence, weight, influence * influence, weight * weight]
                },
            );
            (parts, design.total_weight(rows))
        });
        Self::of_parts(each.collect(), clusters.stated)
    }

    /// From each side's sums by cluster, and its whole weight.
    fn of_parts(mut sides: Vec<(Vec<[f64; 4]>, f64)>, stated: bool) -> Self {
        let (mut alike, mut pairs, mut spread, mut squared_weights) = (0.0, 0.0, 0.0, 0.0);
        let (mut units, mut squared_shares, mut independent) = ([0; 2], 0.0, 0.0);
        // Each side's variance if the clusters were all alike, and the freedom that this leaves.
        let mut expected = Vec::new();
        for (side, (parts, total)) in sides.iter_mut().enumerate() {
            let (own, scale) = (Totals::of(parts, *total), *total * *total);
            units[side] = own.units as usize;
            (alike, pairs) = (alike + own.alike * scale, pairs + own.pairs);
            (spread, independent) = (spread + own.influence * scale, independent + own.influence);
            squared_weights += own.weights;
            squared_shares += own.weights / scale;
            let freedom = (own.shares.recip() - 1.0).max(1.0);
            expected.push(Variance { value: own.shares, freedom });
        }
        let (first, second) = (&sides[0].0, sides.get(1).map_or(&[][..], |side| &side.0));
        let (mut changes, mut count, mut shared) = (vec![0.0; first.len()], 0, 0.0);
        for (cluster, a) in first.iter().enumerate() {
            let b = second.get(cluster).unwrap_or(&[0.0; 4]);
            changes[count] = a[0] - b[0];
            count += usize::from(a[1] + b[1] > 0.0);
            shared += (a[1] - b[1]).powi(2);
        }
        let changes = &changes[..count];
        let freedom = expected.into_iter().reduce(Variance::plus).map_or(1.0, |sum| sum.freedom);
        let robust = Variance {
            value: simd::sum(changes, |change| change * change),
            freedom: freedom.min(Variance::jackknife(changes).freedom),
        };
        let correlation = alike / pairs / (spread / squared_weights);
        let correlation = if correlation > 0.0 { correlation.min(1.0) } else { 0.0 };
        let effect = 1.0 + correlation * (shared / squared_shares - 1.0);
        // Three standard errors of a variance.
        let chance = 1.0 + 3.0 * (2.0 / freedom).sqrt();
        let exceeds_model = robust.value > effect.max(1.0) * independent * chance;
        Self { robust, effect, correlation, units, stated, exceeds_model }
    }

    pub fn has_too_few_units(&self) -> bool {
        self.stated && self.units.iter().any(|units| (1..FEWEST_UNITS).contains(units))
    }

    /// The part of the variance that is left to the robust estimate. Clusters that were not stated
    /// take the part that they cause: none where a subgroup cuts across them, however few they are.
    fn part(&self) -> f64 {
        if self.stated || self.exceeds_model { 1.0 } else { 1.0 - self.effect.max(1.0).recip() }
    }

    /// The degrees of freedom that the number of clusters leaves.
    pub fn freedom(&self) -> f64 {
        self.robust.freedom / self.part().powi(2)
    }

    /// The variance to go by, given that for independent rows.
    pub fn widen(&self, independent: Variance) -> Variance {
        let (part, modelled) = (self.part(), self.effect.max(1.0) * independent.value);
        let mixed = (1.0 - part) * modelled + part * self.robust.value;
        let value = if self.stated { self.robust.value } else { mixed.max(modelled) };
        Variance { value, freedom: independent.freedom.min(self.freedom()) }
    }
}

/// The variance of one estimate, or of the first of two less the second, and the clusters that
/// decide it: those under which it is the least certain.
pub fn under_design<E: Estimated>(
    sides: &[(&E, &Cover)],
    independent: Variance,
    design: &Design,
) -> (Variance, Option<Clustered>) {
    // Student's quantile by its first term, at the z of 4 that a search asks for (Fisher 1925).
    let doubt = |variance: Variance| variance.value * (1.0 + 17.0 / 4.0 / variance.freedom).powi(2);
    let each = design.clusters.iter().map(|clusters| {
        let clustered = Clustered::of(sides, clusters, design);
        (clustered.widen(independent), Some(clustered))
    });
    let rank = |(variance, clustered): &(Variance, Option<Clustered>)| match clustered {
        Some(clustered) if clustered.has_too_few_units() => f64::INFINITY,
        _ => doubt(*variance),
    };
    each.max_by(|a, b| rank(a).total_cmp(&rank(b))).unwrap_or((independent, None))
}
