//! How far rows depend on each other along an order, and the clusters that take this in.

use super::Order;
use super::runs::{known_codes, quantiles, target_key};
use super::screen::{MANY, Suspect};
use super::signal::{Signal, standard};
use crate::data::coded::Kind;
use crate::data::{Clusters, Table};
use crate::rank::Levels;
use crate::simd::{self, dot, sum, sum_pairs};
use crate::{Job, Result};

/// The part of the variance that may be lost in pairs of rows on two sides of a cut.
const LOST: f64 = 0.07;
/// Up to this part is lost to get [`MANY`] blocks. At the z of 4 that a search asks for, Student's
/// test on ten blocks costs as much as twice the variance, and on thirty as a third more.
const MOST_LOST: f64 = 0.2;
/// Dependence that reaches further still leaves too few blocks for any claim along the order.
const FEWEST_BLOCKS: usize = 8;
/// The part of the variance by which neighbours must be more alike than rows a 16th of the order
/// apart. A straight trend alone gives 6/256.
const BEYOND_TREND: f64 = 0.04;
/// The place of a row that has none.
const NOWHERE: u32 = u32::MAX;

/// The rows in an order. Those with equal values share a place.
pub struct Lineup {
    places: Vec<u32>,
    sizes: Vec<f64>,
}

pub struct Reach {
    /// The places that make a cluster.
    pub block: usize,
    /// The factor on the variance of the mean product of the scores.
    pub effect: f64,
    /// Whether rows at one place account for all of that but what may be lost.
    pub is_from_ties: bool,
}

/// The bits of `place`, with a zero after each.
fn spread_bits(place: u8) -> u32 {
    (0..8).map(|bit| u32::from(place >> bit & 1) << (2 * bit)).sum()
}

impl Lineup {
    pub fn of_levels(levels: Levels) -> Self {
        Self { sizes: levels.counts().map(f64::from).collect(), places: levels.dense }
    }

    pub fn of_clusters(clusters: &Clusters) -> Self {
        Self::of_levels(Levels::from_codes(clusters.of.to_vec(), clusters.count))
    }

    pub fn of(
        &Suspect { order, has_units, .. }: &Suspect,
        table: &Table,
        signals: &[Signal],
        job: &Job,
    ) -> Result<Self> {
        let rows = table.rows;
        let codes = |column: usize| {
            table.columns[column].coded.codes[..rows].iter().map(|&c| usize::from(c))
        };
        let (levels, columns) = match order {
            Order::Position => {
                return Ok(Self { places: (0..rows as u32).collect(), sizes: vec![1.0; rows] });
            }
            Order::Targets => {
                let keys: Vec<f64> =
                    (0..rows).map(|row| (target_key(signals, row) >> 11) as f64).collect();
                (Levels::of(&keys, job)?, vec![])
            }
            Order::Column(column) => {
                let descriptor = table.columns[column];
                let levels = match descriptor.coded.kind {
                    Kind::Nominal { .. } => Levels::from_codes(
                        codes(column).map(|c| c as u32).collect(),
                        descriptor.coded.counts.len(),
                    ),
                    Kind::Ordered { .. } if !descriptor.coded.has_nulls() => {
                        Levels::of(descriptor.values, job)?
                    }
                    Kind::Ordered { .. } => Levels::of(
                        &Vec::from_iter(descriptor.values.iter().map(|v| v.min(f64::INFINITY))),
                        job,
                    )?,
                };
                (levels, vec![column])
            }
            // Along a Z-shaped curve, rows that are near each other are so in both columns (Morton 1966).
            Order::Pair(a, b) => {
                let [first, second] = [a, b].map(|c| {
                    Vec::from_iter(quantiles(table.columns[c].coded).into_iter().map(spread_bits))
                });
                let keys = codes(a).zip(codes(b)).map(|(a, b)| first[a] << 1 | second[b]);
                (Levels::from_codes(keys.collect(), 1 << 16), vec![a, b])
            }
        };
        let mut lineup = Self::of_levels(levels);
        // A missing value is no place. Nor is one that a tenth of the rows share, unless as a unit.
        let crowd = if has_units { f64::INFINITY } else { rows as f64 / 10.0 };
        let mut is_void: Vec<bool> = lineup.sizes.iter().map(|&size| size > crowd).collect();
        for column in columns.into_iter().filter(|&column| table.columns[column].coded.has_nulls())
        {
            let known = known_codes(table.columns[column].coded);
            codes(column)
                .zip(&lineup.places)
                .for_each(|(code, &place)| is_void[place as usize] |= code >= known);
        }
        if is_void.contains(&true) {
            lineup
                .places
                .iter_mut()
                .filter(|place| is_void[**place as usize])
                .for_each(|place| *place = NOWHERE);
            lineup
                .sizes
                .iter_mut()
                .zip(is_void)
                .filter(|entry| entry.1)
                .for_each(|entry| *entry.0 = 0.0);
        }
        Ok(lineup)
    }

    fn sums(&self, scores: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.sizes.len()];
        for (&place, score) in self.places.iter().zip(scores) {
            if let Some(sum) = sums.get_mut(place as usize) {
                *sum += score;
            }
        }
        sums
    }

    /// The scores less the mean of their place. Every row has one.
    pub fn within(&self, scores: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let within = |scores: &Vec<f64>| {
            let mut means = self.sums(scores);
            means.iter_mut().zip(&self.sizes).for_each(|(mean, size)| *mean /= size);
            scores
                .iter()
                .zip(&self.places)
                .map(|(score, &place)| score - means[place as usize])
                .collect()
        };
        scores.iter().map(within).collect()
    }

    /// Takes a straight trend along the order out of the `sums`.
    fn detrend(&self, sums: &mut [f64]) {
        simd::dispatch!(|_| {
            let [mut rows, mut at, mut squares, mut total, mut products] = [0.0f64; 5];
            for (place, (size, sum)) in self.sizes.iter().zip(&*sums).enumerate() {
                let place = f64::from(place as i32);
                (rows, at) = (rows.algebraic_add(*size), at.algebraic_add(size * place));
                squares = squares.algebraic_add(size * place * place);
                (total, products) =
                    (total.algebraic_add(*sum), products.algebraic_add(sum * place));
            }
            let slope = (products - at * total / rows) / (squares - at * at / rows).max(1.0);
            let (mean, centre) = (total / rows, at / rows);
            for (place, (size, sum)) in self.sizes.iter().zip(sums).enumerate() {
                *sum -= size * (mean + slope * (f64::from(place as i32) - centre));
            }
        });
    }

    /// The correlation of two rows of one place, if it is three standard errors above 0.
    fn tie_correlation(&self, scores: &[f64], sums: &[f64]) -> f64 {
        let pairs = sum(&self.sizes, |size| size * (size - 1.0));
        if pairs == 0.0 {
            return 0.0;
        }
        let squares = simd::dispatch!(|_| {
            let mut squares = 0.0f64;
            for (score, &place) in scores.iter().zip(&self.places) {
                squares = squares.algebraic_add(f64::from(place != NOWHERE) * score * score);
            }
            squares
        });
        let correlation = (sum(sums, |sum| sum * sum) - squares) / pairs;
        if correlation > 3.0 * (2.0 / pairs).sqrt() { correlation.min(1.0) } else { 0.0 }
    }

    /// The dependence of the product of one or two `scores`, by Bartlett's (1946) formula: its
    /// autocorrelation is the product of theirs.
    ///
    /// In a known `series` any autocorrelation counts; elsewhere a smooth trend does not. Known
    /// `units` may also differ in the product alone, as when each has a slope of its own.
    pub fn reach(&self, scores: &[Vec<f64>], series: bool, units: bool) -> Reach {
        let (rows, count) = (self.places.len() as f64, self.sizes.len());
        let mut sums: Vec<Vec<f64>> = scores.iter().map(|scores| self.sums(scores)).collect();
        if count >= MANY {
            sums.iter_mut().for_each(|sums| self.detrend(sums));
        }
        let mut tied: f64 =
            scores.iter().zip(&sums).map(|(s, sums)| self.tie_correlation(s, sums)).product();
        let tied_pairs = sum(&self.sizes, |size| size * (size - 1.0));
        if let ([x, y], true) = (scores, units && tied_pairs > 0.0) {
            let products = standard(x.iter().zip(y).map(|(x, y)| x * y).collect());
            tied = tied.max(self.tie_correlation(&products, &self.sums(&products)));
        }
        let mut effect = 1.0 + tied * tied_pairs / rows;

        let of_ties = effect;

        let noise = (count as f64).sqrt().recip();
        let lagged = |values: &[f64], lag: usize| dot(&values[lag..], &values[..count - lag]);
        let is_rough = |sums: &Vec<f64>| {
            let step = |lag: usize| {
                sum_pairs(&sums[lag..], &sums[..count - lag], |a, b| (a - b).powi(2))
                    / (2 * (count - lag)) as f64
            };
            let (near, far) = (step(1), step((count / 16).max(4)));
            near < far * (1.0 - 3.0 * noise)
                && far - near > BEYOND_TREND * lagged(sums, 0) / count as f64
        };
        let mut moment = 0.0;
        if count >= MANY && (series || sums.iter().all(is_rough)) {
            let squares: Vec<f64> = sums.iter().map(|sums| lagged(sums, 0)).collect();
            let (mut lag, is_one_each) = (1, self.sizes.iter().all(|&size| size == 1.0));
            while lag < count / 4 {
                let products: Vec<f64> = sums.iter().map(|sums| lagged(sums, lag)).collect();
                if products
                    .iter()
                    .zip(&squares)
                    .any(|(product, squares)| *product <= noise * squares)
                {
                    break;
                }
                // Lags grow by a quarter, and each stands for those up to the next.
                let width = lag.div_ceil(4);
                let pairs =
                    if is_one_each { (count - lag) as f64 } else { lagged(&self.sizes, lag) };
                let part = 2.0 * pairs / rows * products.iter().map(|p| p / pairs).product::<f64>();
                effect += part * width as f64;
                moment += part * (width * lag) as f64;
                lag += width;
            }
        }
        // The usual length of a block, where too little is seen to choose by (Hall, Horowitz and Jing 1995).
        let least = if series { (count as f64).cbrt() } else { 1.0 };
        let [wanted, shortest] = [LOST, MOST_LOST].map(|lost| moment / effect / lost);
        let block = wanted.min(shortest.max((count / MANY) as f64)).max(least).ceil() as usize;
        let is_from_ties = of_ties >= (1.0 - MOST_LOST) * effect;
        Reach { block: block.min(count / FEWEST_BLOCKS).max(1), effect, is_from_ties }
    }

    /// Runs of about `block` places. A row without a place is a cluster of its own.
    pub fn clusters(&self, block: usize) -> Clusters {
        let (places, count) = (self.sizes.len() as u64, (self.sizes.len() / block) as u64);
        let mut next = count as u32;
        let cluster = |&place: &u32| match place {
            NOWHERE => crate::rank::take_next(&mut next) as u32,
            _ => (u64::from(place) * count / places) as u32,
        };
        Clusters::new(self.places.iter().map(cluster).collect(), false)
    }
}
