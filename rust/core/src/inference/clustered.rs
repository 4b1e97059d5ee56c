//! Variances for rows that depend on each other within clusters.

use super::{Estimate, Variance};
use crate::data::{Clusters, Cover, Design, effective_size};

/// Three units can agree by chance, and say nothing of how others would vary.
const FEWEST_UNITS: usize = 4;

/// The sums over the rows that one cluster has on one side. A share is a part of the side's weight.
#[derive(Clone, Copy, Default)]
struct Part {
    influence: f64,
    squared_influence: f64,
    share: f64,
    squared_share: f64,
}

impl Part {
    #[inline(always)]
    fn add(&mut self, other: Self) {
        self.influence += other.influence;
        self.squared_influence += other.squared_influence;
        self.share += other.share;
        self.squared_share += other.squared_share;
    }

    /// Whether the side has no other cluster. Its influences then sum to 0, and tell nothing.
    fn is_alone(&self) -> bool {
        self.share > 1.0 - 1e-6
    }

    /// The cluster's influence on the estimate. An estimate leans towards each cluster by that
    /// cluster's share, and hides as much of its variance (Bell and McCaffrey 2002).
    fn change(&self) -> f64 {
        if self.is_alone() { 0.0 } else { self.influence / (1.0 - self.share).sqrt() }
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
    pub fn of(sides: &[(&Estimate, &Cover)], clusters: &Clusters, design: &Design) -> Self {
        let mut parts = vec![[Part::default(); 2]; clusters.count];
        let (mut alike, mut pairs, mut spread, mut squared_weights) = (0.0, 0.0, 0.0, 0.0);
        let (mut units, mut squared_shares) = ([0; 2], 0.0);
        // Each side's variance if the clusters were all alike, and the freedom that this leaves.
        let mut expected = Vec::new();
        for (side, (estimate, rows)) in sides.iter().enumerate() {
            let (own, total) = (rows.gather(&clusters.of), design.total_weight(rows));
            let weights = design.weights.as_ref().map(|weights| rows.gather(weights));
            // Neighbours in one cluster are summed in registers, or each would wait on memory.
            let mut run = Part::default();
            for (place, (&cluster, &influence)) in own.iter().zip(&estimate.influence).enumerate() {
                let share = weights.as_ref().map_or(1.0, |weights| weights[place]);
                let (squared_influence, squared_share) = (influence * influence, share * share);
                run.add(Part { influence, squared_influence, share, squared_share });
                if own.get(place + 1) != Some(&cluster) {
                    parts[cluster as usize][side].add(std::mem::take(&mut run));
                }
            }
            let (scale, mut own_shares) = (total * total, 0.0);
            for part in parts.iter_mut().map(|part| &mut part[side]).filter(|part| part.share > 0.0)
            {
                units[side] += 1;
                spread += part.squared_influence * scale;
                squared_weights += part.squared_share;
                let own_pairs = part.share * part.share - part.squared_share;
                part.share /= total;
                own_shares += part.squared_share / scale;
                if own_pairs > 0.0 && !part.is_alone() {
                    alike += (part.change().powi(2) - part.squared_influence) * scale;
                    pairs += own_pairs;
                }
            }
            squared_shares += own_shares;
            let size = effective_size(parts.iter().map(|part| part[side].share));
            expected.push(Variance { value: size.recip(), freedom: (size - 1.0).max(1.0) });
        }
        parts.retain(|[a, b]| a.share + b.share > 0.0);
        let changes: Vec<f64> = parts.iter().map(|[a, b]| a.change() - b.change()).collect();
        let freedom = expected.into_iter().reduce(Variance::plus).map_or(1.0, |sum| sum.freedom);
        let robust = Variance {
            value: changes.iter().map(|change| change * change).sum(),
            freedom: freedom.min(Variance::jackknife(&changes).freedom),
        };
        let correlation = alike / pairs / (spread / squared_weights);
        let correlation = if correlation > 0.0 { correlation.min(1.0) } else { 0.0 };
        let shared: f64 = parts.iter().map(|[a, b]| (a.share - b.share).powi(2)).sum();
        let effect = 1.0 + correlation * (shared / squared_shares - 1.0);
        let independent: f64 = parts.iter().flatten().map(|part| part.squared_influence).sum();
        // Three standard errors of a variance.
        let chance = 1.0 + 3.0 * (2.0 / freedom).sqrt();
        let exceeds_model = robust.value > effect.max(1.0) * independent * chance;
        Self { robust, effect, correlation, units, stated: clusters.stated, exceeds_model }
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
pub fn under_design(
    sides: &[(&Estimate, &Cover)],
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
