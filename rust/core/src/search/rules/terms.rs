//! The best tests to put to one column, read off its histogram.

use std::ops::Range;

use super::histogram::{Histogram, minus, plus, running, total};
use super::influence::{ScoreTest, Sums};
use crate::data::coded::Kind;
use crate::data::{Coded, Test, Threshold};
use crate::search::multiplicity;

/// A longer list of levels describes nothing to a reader.
pub const LARGEST_SET: usize = 32;

/// What a rule asks of one column.
pub struct Term {
    pub tests: Vec<Test>,
    /// Of the whole rule with this term.
    pub sums: Sums,
    /// That rule's z², less the price of the term.
    pub worth: f64,
}

/// The buckets of an ordered column that hold rows, with the sums before each.
pub struct Buckets<const N: usize> {
    pub codes: Vec<usize>,
    pub before: Histogram<N>,
}

impl<const N: usize> Buckets<N> {
    /// `bins` ends with that of the nulls.
    pub fn new(bins: &[[f64; N]]) -> Self {
        let codes: Vec<usize> = (0..bins.len() - 1).filter(|&code| bins[code][0] > 0.0).collect();
        Self { before: running(codes.iter().map(|&code| bins[code])), codes }
    }

    pub fn count(&self) -> usize {
        self.codes.len()
    }

    #[inline(always)]
    pub fn sums(&self, run: &Range<usize>) -> [f64; N] {
        minus(self.before[run.end], self.before[run.start])
    }

    /// Every run that reaches one end.
    pub fn half_lines(&self) -> impl Iterator<Item = Range<usize>> {
        (1..self.count()).flat_map(|cut| [0..cut, cut..self.count()])
    }

    /// The thresholds that pick out `run`.
    pub fn tests(&self, edges: &[f64], run: &Range<usize>) -> Vec<Test> {
        let low = (run.start > 0).then(|| edges[self.codes[run.start] - 1]);
        let high = (run.end < self.count()).then(|| edges[self.codes[run.end - 1]].next_down());
        let low = low.map(|at| Test::AtLeast(Threshold(at)));
        low.into_iter().chain(high.map(|at| Test::AtMost(Threshold(at)))).collect()
    }
}

/// Which kinds of term are open.
#[derive(Clone, Copy)]
pub struct Forms {
    pub intervals: bool,
    pub sets: bool,
}

/// `inflation` multiplies every price.
pub fn best(
    coded: &Coded,
    bins: &[Sums],
    test: &ScoreTest,
    forms: Forms,
    inflation: f64,
) -> Option<Term> {
    let term = |tests: Vec<Test>, sums: Sums| Term {
        worth: test.squared(sums) - 2.0 * inflation * multiplicity::of_tests(coded, &tests),
        tests,
        sums,
    };
    let mut terms = Vec::new();
    let (values, nulls) = (&bins[..bins.len() - 1], bins[bins.len() - 1]);
    match &coded.kind {
        Kind::Ordered { edges } => {
            let buckets = Buckets::new(bins);
            let half_line = strongest(&buckets, buckets.half_lines(), test, 0.0);
            let mut runs = Vec::from_iter(half_line.clone());
            if forms.intervals {
                let dearer = multiplicity::of_cuts(coded, 2) - multiplicity::of_cuts(coded, 1);
                let bar = half_line.map_or(0.0, |run| test.squared(buckets.sums(&run)));
                runs.extend(interval(&buckets, test, bar + 2.0 * inflation * dearer));
            }
            terms.extend(runs.iter().map(|run| term(buckets.tests(edges, run), buckets.sums(run))));
        }
        Kind::Nominal { .. } => {
            let set =
                level_set(coded, &values[..coded.levels().len()], test, forms.sets, inflation);
            terms.extend(set.map(|(levels, sums)| term(vec![Test::In(levels.into())], sums)));
        }
    }
    if nulls[0] > 0.0 {
        terms.extend([term(vec![Test::Null], nulls), term(vec![Test::NotNull], total(values))]);
    }
    terms.retain(|term| test.allows(term.sums));
    terms.into_iter().reduce(|best, term| if term.worth > best.worth { term } else { best })
}

/// The run with the greatest z², if that is above `bar`.
#[inline(always)]
fn strongest(
    buckets: &Buckets<4>,
    runs: impl Iterator<Item = Range<usize>>,
    test: &ScoreTest,
    mut bar: f64,
) -> Option<Range<usize>> {
    let mut best = None;
    runs.for_each(|run| {
        let sums = buckets.sums(&run);
        if test.may_exceed(sums, bar) && test.squared(sums) > bar {
            (bar, best) = (test.squared(sums), Some(run));
        }
    });
    best
}

/// The best run that reaches neither end. A grid whose steps are a third of the width comes within
/// three quarters of its z² (Rivera and Walther 2013), and each end is then moved in turn.
fn interval(buckets: &Buckets<4>, test: &ScoreTest, bar: f64) -> Option<Range<usize>> {
    let last = buckets.count().saturating_sub(1);
    let widths = std::iter::successors(Some(1usize), |width| Some(width + width.div_ceil(3)));
    let grid = widths.take_while(|&width| width < last).flat_map(|width| {
        (1..last + 1 - width).step_by(width.div_ceil(3)).map(move |start| start..start + width)
    });
    let mut run = strongest(buckets, grid, test, 0.7 * bar)?;
    loop {
        let Range { start, end } = run;
        let moves = (1..end).map(|to| to..end).chain((start + 1..=last).map(|to| start..to));
        let reached = test.squared(buckets.sums(&run));
        match strongest(buckets, moves, test, reached) {
            Some(better) => run = better,
            None => return (reached > bar).then_some(run),
        }
    }
}

/// The best single level, or the best run from either end of the levels by mean influence.
fn level_set(
    coded: &Coded,
    bins: &[Sums],
    test: &ScoreTest,
    sets: bool,
    inflation: f64,
) -> Option<(Vec<u16>, Sums)> {
    /// Means are shrunk by this many rows without influence, so that a few stray rows do not lead.
    const SHRINKAGE: f64 = 10.0;
    let of = |level: u16| bins[usize::from(level)];
    let mut levels: Vec<u16> = (0..bins.len() as u16).filter(|&level| of(level)[0] > 0.0).collect();
    let mean = |level: u16| of(level)[1] / (of(level)[0] + SHRINKAGE);
    levels.sort_by(|&a, &b| mean(a).total_cmp(&mean(b)));
    let (count, cheapest) = (levels.len(), 2.0 * multiplicity::of_levels(coded, 1));
    let mut best: Option<(f64, Range<usize>, Sums)> = None;
    let mut consider = |run: Range<usize>, sums: Sums| {
        let bar = best.as_ref().map_or(f64::NEG_INFINITY, |best| best.0);
        if test.allows(sums) && test.may_exceed(sums, bar + cheapest) {
            let worth =
                test.squared(sums) - 2.0 * inflation * multiplicity::of_levels(coded, run.len());
            if worth > bar {
                best = Some((worth, run, sums));
            }
        }
    };
    let (all, mut below) = (total(bins), [0.0; 4]);
    for (place, &level) in levels.iter().enumerate().filter(|_| count > 1) {
        consider(place..place + 1, of(level));
        for (run, sums) in [(0..place, below), (place..count, minus(all, below))] {
            let listed = run.len().min(count - run.len());
            if (2..count).contains(&run.len())
                && listed <= LARGEST_SET
                && (sets || run.len() + 1 == bins.len())
            {
                consider(run, sums);
            }
        }
        below = plus(below, of(level));
    }
    let (_, run, sums) = best?;
    levels[run.clone()].sort_unstable();
    Some((levels[run].to_vec(), sums))
}
