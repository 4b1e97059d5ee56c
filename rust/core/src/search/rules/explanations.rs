//! How much of a difference is left under each plain explanation of it.

use super::held::Held;
use crate::data::coded::{add_where, histogram};
use crate::data::{Cover, Design};
use crate::inference::{Contrast, Estimand, Estimated, Layout, Scores, Statistic, Weighted};
use crate::search::findings::Kind;
use crate::{Job, simd};

/// Explanations account for a difference if they leave less than this share. On simulated tables
/// artefacts keep at most 0.1 under one of them, and real effects at least 0.55 under each.
pub const LEAST_SHARE: f64 = 0.25;
/// The sides span different ranges of a target from this χ² on: 1% on two degrees of freedom.
const OTHER_RANGE: f64 = 9.2;

pub struct Verdict {
    /// The difference as it stands.
    pub plain: Contrast,
    /// The logarithm of its p-value, as it stands or with the rule's columns held fixed, whichever
    /// is larger; 0 if an explanation accounts for it.
    pub ln_p: f64,
    /// The same with both sides weighted to one range of a target.
    pub ln_p_in_range: f64,
    /// The kind of the explanation that leaves least, if one applies.
    pub kind: Option<Kind>,
    /// Whether that accounts for the difference.
    pub explained: bool,
}

/// `None` where the estimand is undefined on a side.
pub fn examine(
    estimand: &Estimand,
    held: &Held,
    sides: [&Cover; 2],
    design: &Design,
    job: &Job,
) -> Option<Verdict> {
    let statistic = estimand.statistic;
    let features = statistic.features(&estimand.columns);
    let layout = &Layout::new(&sides, design);
    let plain = contrast(estimand, &features, layout, job)?;

    // Each explanation that applies, with the difference that it leaves, if any is defined.
    let mut left: Vec<(Kind, Option<Contrast>)> = Vec::new();
    for (target, scores) in &estimand.ranges {
        if let Some(mut weights) = overlap_weights(scores, sides) {
            if let Some(own) = estimand.weights_under(design) {
                weights.iter_mut().zip(own.iter()).for_each(|(weight, own)| *weight *= own);
            }
            let weights = weights.into();
            let weighted = Weighted::new(&features, Some(&weights));
            let both = weighted.both(statistic, sides, job);
            let contrast = both.map(|[a, b]| Contrast::of([&a, &b], layout, 0.0));
            left.push((Kind::Range(*target), contrast));
        }
    }
    // Sides that share no range of one target cannot be parts of one curve if the other's is the same.
    if left.len() < estimand.ranges.len() {
        left.retain(|(_, contrast)| contrast.is_some());
    }
    if held.moved {
        left.push((
            Kind::Shift,
            contrast(estimand, &statistic.features(&held.columns), layout, job),
        ));
    }

    // A range and a shift each take their part of what the other leaves.
    let least = |shift: bool| {
        let tests = left.iter().filter(|(kind, _)| (*kind == Kind::Shift) == shift);
        tests.map(|(_, left)| share(left, &plain).max(0.0)).fold(1.0, f64::min)
    };
    let is_shift = |(kind, left): &(Kind, Option<Contrast>)| left.filter(|_| *kind == Kind::Shift);
    let explained = least(true) * least(false) < LEAST_SHARE
        || (statistic == Statistic::Correlation
            && left.iter().filter_map(is_shift).any(|held| is_identity(&plain, &held)));
    let smaller = sides[0].size().min(sides[1].size()) as f64;
    let tail = |mut contrast: Contrast| {
        // In a few rows the normal tail is too light. These make z² the likelihood ratio, under
        // normal theory, of a correlation and of a slope.
        let (gap, z) = (contrast.difference(), contrast.difference() / contrast.error);
        let share = match statistic {
            Statistic::Mean if estimand.free_noise => 1.0,
            Statistic::Mean => return contrast.with_pooled_noise(sides).ln_tail(),
            Statistic::Slope => (z * z / smaller).ln_1p() / (z * z / smaller),
            _ => gap.sinh().powi(2).ln_1p() / (gap * gap),
        };
        contrast.error /= share.sqrt();
        contrast.ln_tail()
    };
    let largest = |shift: bool| {
        let tests = left.iter().filter(|(kind, _)| (*kind == Kind::Shift) == shift);
        let tests = tests.filter_map(|(_, left)| *left).chain([plain]);
        if explained { 0.0 } else { tests.map(tail).fold(f64::NEG_INFINITY, f64::max) }
    };
    // To be named, an explanation should leave little, and be known to.
    let doubt = |left: &Option<Contrast>| {
        left.map_or(f64::MAX, |c| (c.difference().abs() + c.error) / plain.difference().abs())
    };
    // Where a range accounts for it, that says more than a shift, which moves the range as well.
    let rank = |(kind, left): &(Kind, _)| match (kind, doubt(left)) {
        (Kind::Range(_), doubt) if doubt < LEAST_SHARE => doubt - 1.0,
        (_, doubt) => doubt,
    };
    Some(Verdict {
        plain,
        ln_p: largest(true),
        ln_p_in_range: largest(false),
        kind: left.iter().min_by(|a, b| rank(a).total_cmp(&rank(b))).map(|(kind, _)| *kind),
        explained,
    })
}

pub fn contrast(
    estimand: &Estimand,
    features: &[Scores; 2],
    layout: &Layout,
    job: &Job,
) -> Option<Contrast> {
    let (sides, design) = ([layout.rows[0], layout.rows[1]], layout.design);
    let (totals, weights) =
        (sides.map(|side| design.total_weight(side)), estimand.weights_under(design));
    let weighted = Weighted::new(features, weights.as_ref());
    let [a, b] = weighted.both(estimand.statistic, sides, job)?;
    let whole = totals[0].powi(2) * a.variance().value + totals[1].powi(2) * b.variance().value;
    let whole = whole / (totals[0] + totals[1]).powi(2);
    Some(Contrast::of([&a, &b], layout, whole))
}

/// The share of the `plain` difference that is `left`: on the scale of the test or as it is
/// reported, whichever is less. Between 0.99 and 0.999 there is a wide gap on Fisher's scale only.
fn share(left: &Option<Contrast>, plain: &Contrast) -> f64 {
    let gap = |contrast: &Contrast| contrast.values[0] - contrast.values[1];
    left.map_or(0.0, |left| (left.difference() / plain.difference()).min(gap(&left) / gap(plain)))
}

/// Whether one side is nearly a line only because the rule pins down a third term of an identity, as
/// with age, experience and years of schooling. Holding that term takes most of the other side's
/// scatter too.
fn is_identity(plain: &Contrast, held: &Contrast) -> bool {
    /// The share of variance off the line, at a correlation of 0.98.
    const TIGHT: f64 = 0.04;
    let scatter = |contrast: &Contrast, side: usize| 1.0 - contrast.values[side].powi(2);
    let loose = usize::from(scatter(plain, 1) > scatter(plain, 0));
    scatter(plain, 1 - loose) < TIGHT && scatter(held, loose) < scatter(plain, loose) / 2.0
}

/// Whether `held`, which has a further descriptor held fixed, accounts for the `plain` difference.
/// It does where the subgroup is only an unusual mixture, say of two species: where little is left,
/// or less than half and no more than chance gives once in a hundred times.
pub fn is_mixture(
    estimand: &Estimand,
    held: &Held,
    plain: &Contrast,
    sides: [&Cover; 2],
    design: &Design,
    job: &Job,
) -> bool {
    // Whether it is left is a matter of these rows, so their dependence does not enter.
    let design = Design { clusters: Vec::new(), ..design.clone() };
    let features = estimand.statistic.features(&held.columns);
    let left = contrast(estimand, &features, &Layout::new(&sides, &design), job);
    let is_clear =
        |left: Contrast| left.difference().powi(2) > 6.6 * left.variances.iter().sum::<f64>();
    share(&left, plain) < if left.is_some_and(is_clear) { LEAST_SHARE } else { 0.5 }
}

const BUCKETS: usize = 512;

/// Each row's bucket, of some that are narrow near 0 and reach to any score. Those of the other rows
/// come first, then those of the first side, then those of the second.
fn buckets(scores: &[f32], sides: [&Cover; 2]) -> Vec<u16> {
    /// Adding this rounds a float to a whole number in its low bits. Unlike a cast, it vectorises.
    const WHOLE: f32 = (1 << 23) as f32;
    const MIDDLE: f32 = (BUCKETS - 1) as f32 / 2.0;
    let mut codes = vec![0; scores.len()];
    simd::dispatch!(|_| for (code, score) in codes.iter_mut().zip(scores) {
        let bucket = MIDDLE + MIDDLE * score / (1.0 + score.abs()) + WHOLE;
        *code = bucket.to_bits() as u16 % BUCKETS as u16;
    });
    add_where(&mut codes, sides[0], BUCKETS as u16);
    add_where(&mut codes, sides[1], 2 * BUCKETS as u16);
    codes
}

/// The weight of each row that gives both sides one distribution of `scores` (the matching weights
/// of Li and Greene 2013). `None` if they have one as it is.
fn overlap_weights(scores: &Scores, sides: [&Cover; 2]) -> Option<Vec<f32>> {
    let (sizes, codes) = (sides.map(|side| side.size() as f64), buckets(scores, sides));
    let counts = histogram(&codes, 3 * BUCKETS);
    let shares = [0, 1].map(|side| {
        let counts = counts[(1 + side) * BUCKETS..][..BUCKETS].iter();
        counts.map(|&count| f64::from(count) / sizes[side]).collect::<Vec<_>>()
    });
    let mixed: Vec<f64> = shares[0].iter().zip(&shares[1]).map(|(a, b)| (a + b) / 2.0).collect();
    let mut below = 0.0;
    let midranks = mixed.iter().map(|share| {
        below += share;
        below - share / 2.0
    });
    let midranks: Vec<f64> = midranks.collect();

    // Lepage's test: the ranks differ in their mean, or in their distance from the middle.
    let squared = |power: i32| {
        let mean = |shares: &[f64], power: i32| -> f64 {
            shares.iter().zip(&midranks).map(|(share, u)| share * (u - 0.5).powi(power)).sum()
        };
        let variance = mean(&mixed, 2 * power) - mean(&mixed, power).powi(2);
        let gap = mean(&shares[0], power) - mean(&shares[1], power);
        gap * gap / (variance.max(1e-12) * (sizes[0].recip() + sizes[1].recip()))
    };
    if squared(1) + squared(2) < OTHER_RANGE {
        return None;
    }

    // As many bins as the smaller side has rows in each.
    let count = sizes[0].min(sizes[1]).sqrt().clamp(4.0, 128.0) as usize;
    let bin = |bucket: usize| ((midranks[bucket] * count as f64) as usize).min(count - 1);
    let mut binned = vec![[0.0; 2]; count];
    (0..BUCKETS).for_each(|b| (0..2).for_each(|side| binned[bin(b)][side] += shares[side][b]));
    let mut weights = [0.0; 4 * BUCKETS];
    for (code, weight) in weights[BUCKETS..3 * BUCKETS].iter_mut().enumerate() {
        let (bin, side) = (binned[bin(code % BUCKETS)], code / BUCKETS);
        *weight = (bin[0].min(bin[1]) / bin[side].max(f64::MIN_POSITIVE)) as f32;
    }
    Some(codes.iter().map(|&code| weights[usize::from(code) % (4 * BUCKETS)]).collect())
}
