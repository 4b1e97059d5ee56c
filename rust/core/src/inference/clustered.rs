//! Variances for rows that depend on each other within clusters.

use super::{Estimated, Variance};
use crate::data::{Blocks, Cover, Design, sums_by_cluster};
use crate::simd;

/// Three units can agree by chance, and say nothing of how others would vary.
const FEWEST_UNITS: usize = 4;

/// How the rows of one side fall into one set of clusters. A share is a part of the side's weight.
struct Spread {
    shares: Vec<f64>,
    /// The factor on each cluster's influence. An estimate leans towards a cluster by its share, and
    /// hides as much of its variance (Bell and McCaffrey 2002). It is 0 for a side's only cluster,
    /// whose influences sum to 0 and tell nothing.
    leans: Vec<f64>,
    /// 1 for a cluster with several rows, else 0.
    has_pairs: Vec<f64>,
    weight: f64,
    /// The sum of the rows' squared weights, and of their products over the pairs in a cluster.
    squared_weights: f64,
    pairs: f64,
}

impl Spread {
    /// From each cluster's sum of weights, and of their squares.
    fn of(sums: &[[f64; 2]], weight: f64) -> Self {
        let [mut shares, mut leans, mut has_pairs] = [(); 3].map(|()| vec![0.0; sums.len()]);
        let (squared_weights, pairs) = simd::dispatch!(|_| {
            let (mut squared_weights, mut pairs, scale) = (0f64, 0f64, weight.recip());
            let each = shares.iter_mut().zip(&mut leans).zip(&mut has_pairs).zip(sums);
            for (((share, lean), has_pairs), &[sum, squares]) in each {
                *share = sum * scale;
                *lean = if *share > 1.0 - 1e-6 { 0.0 } else { (1.0 - *share).sqrt().recip() };
                *has_pairs = f64::from(sum * sum > squares);
                squared_weights = squared_weights.algebraic_add(squares);
                pairs = pairs.algebraic_add(sum * sum - squares);
            }
            (squared_weights, pairs)
        });
        let pairs = if leans.contains(&0.0) { 0.0 } else { pairs };
        Self { shares, leans, has_pairs, weight, squared_weights, pairs }
    }

    /// The products of influences over the pairs of rows in a cluster, given each cluster's sum of
    /// influences and the `squares` of all rows' own.
    fn alike(&self, sums: &[f64], squares: f64) -> f64 {
        let alike = simd::dispatch!(|_| {
            let each = sums.iter().zip(&self.leans).zip(&self.has_pairs);
            let mut alike = 0f64;
            for ((sum, lean), has_pairs) in each {
                alike = alike.algebraic_add((sum * (1.0 + has_pairs * (lean - 1.0))).powi(2));
            }
            alike
        });
        if self.pairs > 0.0 { alike - squares } else { 0.0 }
    }
}

/// The same for all sides, with what follows from it whatever is estimated.
struct Overlap {
    sides: Vec<Spread>,
    /// The clusters with a row on each side, and on either.
    units: [usize; 2],
    in_use: usize,
    /// What the number of clusters leaves, were they all alike.
    freedom: f64,
    /// The factor on the variance if the rows of a cluster were copies of each other.
    greatest_effect: f64,
}

impl Overlap {
    fn of(sides: Vec<Spread>) -> Self {
        let (first, last) = (&sides[0].shares, &sides[sides.len() - 1].shares);
        let count = |a, b| simd::sum_pairs(a, b, |a, b| f64::from(a + b > 0.0)) as usize;
        let other = f64::from(sides.len() > 1);
        let shared = simd::sum_pairs(first, last, |a, b| (a - other * b).powi(2));
        let by_row: f64 = sides.iter().map(|side| side.squared_weights / side.weight.powi(2)).sum();
        let expected = sides.iter().map(|side| {
            let value = simd::sum(&side.shares, |share| share * share);
            Variance { value, freedom: (value.recip() - 1.0).max(1.0) }
        });
        Self {
            units: [0, 1]
                .map(|side| sides.get(side).map_or(0, |own| count(&own.shares, &own.shares))),
            in_use: count(first, last),
            freedom: expected.reduce(Variance::plus).map_or(1.0, |sum| sum.freedom),
            greatest_effect: shared / by_row,
            sides,
        }
    }
}

/// One set of rows, or two that are compared, under a design. Many estimates can share it.
pub struct Layout<'a> {
    pub rows: Vec<&'a Cover>,
    pub design: &'a Design,
    /// For each of the design's sets of clusters.
    overlaps: Vec<Overlap>,
}

impl<'a> Layout<'a> {
    pub fn new(rows: &[&'a Cover], design: &'a Design) -> Self {
        let mut sets = Vec::from_iter(design.clusters.iter().map(|_| Vec::new()));
        for side in rows.iter().take_while(|_| !design.clusters.is_empty()) {
            let sums: Vec<Vec<[f64; 2]>> = match design.weights.as_deref().map(Blocks::new) {
                Some(weights) => sums_by_cluster(&design.clusters, side, &mut |index, _, block| {
                    *block = [*weights.at(index), weights.at(index).map(|weight| weight * weight)];
                }),
                None => {
                    let sizes = sums_by_cluster(&design.clusters, side, &mut |_, _, [block]| {
                        block.fill(1.0)
                    });
                    sizes.iter().map(|set| set.iter().map(|&[size]| [size; 2]).collect()).collect()
                }
            };
            let weight = design.total_weight(side);
            sets.iter_mut().zip(sums).for_each(|(set, sums)| set.push(Spread::of(&sums, weight)));
        }
        Self { rows: rows.to_vec(), design, overlaps: sets.into_iter().map(Overlap::of).collect() }
    }

    /// What each set of clusters does to the one estimate, or to the first of two less the second.
    pub fn clustered(&self, estimates: &[&dyn Estimated]) -> Vec<Clustered> {
        if self.overlaps.is_empty() {
            return Vec::new();
        }
        let sums = |(estimate, rows): (&&dyn Estimated, &&Cover)| {
            let mut place = 0;
            let sums = sums_by_cluster(&self.design.clusters, rows, &mut |index, word, [block]| {
                estimate.influences(index, word, place, block);
                place += word.count_ones() as usize;
            });
            (sums, estimate.squares())
        };
        let sides = Vec::from_iter(estimates.iter().zip(&self.rows).map(sums));
        let each = self.overlaps.iter().zip(&self.design.clusters).enumerate();
        each.map(|(set, (overlap, clusters))| {
            let sides = sides.iter().map(|(sums, squares)| (sums[set].as_flattened(), *squares));
            Clustered::of(overlap, &Vec::from_iter(sides), clusters.stated)
        })
        .collect()
    }

    /// The variance of the same, and the clusters that decide it: those under which it is the least
    /// certain.
    pub fn variance(
        &self,
        estimates: &[&dyn Estimated],
        independent: Variance,
    ) -> (Variance, Option<Clustered>) {
        let doubt = |clustered: &Clustered| {
            // Student's quantile by its first term, at the z of 4 that a search asks for (Fisher 1925).
            let Variance { value, freedom } = clustered.widen(independent);
            let doubt = value * (1.0 + 17.0 / 4.0 / freedom).powi(2);
            if clustered.has_too_few_units() { f64::INFINITY } else { doubt }
        };
        let worst =
            self.clustered(estimates).into_iter().max_by(|a, b| doubt(a).total_cmp(&doubt(b)));
        (worst.map_or(independent, |clustered| clustered.widen(independent)), worst)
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
    /// Each side has its clusters' sums of influences, and the sum of its rows' squared influences.
    fn of(overlap: &Overlap, sides: &[(&[f64], f64)], stated: bool) -> Self {
        let Overlap { units, in_use, freedom, greatest_effect, .. } = *overlap;
        let [mut alike, mut pairs, mut spread, mut squared_weights, mut independent] = [0.0; 5];
        let mut changes = vec![0.0; sides[0].0.len()];
        for ((own, &(sums, squares)), sign) in overlap.sides.iter().zip(sides).zip([1.0, -1.0]) {
            let scale = own.weight * own.weight;
            (alike, pairs) = (alike + own.alike(sums, squares) * scale, pairs + own.pairs);
            (spread, independent) = (spread + squares * scale, independent + squares);
            squared_weights += own.squared_weights;
            for ((change, sum), lean) in changes.iter_mut().zip(sums).zip(&own.leans) {
                *change += sign * sum * lean;
            }
        }
        let robust = Variance {
            value: simd::sum(&changes, |change| change * change),
            freedom: freedom.min(Variance::of_some(&changes, in_use).freedom),
        };
        let correlation = alike / pairs / (spread / squared_weights);
        let correlation = if correlation > 0.0 { correlation.min(1.0) } else { 0.0 };
        let effect = 1.0 + correlation * (greatest_effect - 1.0);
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
