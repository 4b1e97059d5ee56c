//! Holding descriptors fixed: taking their effect on each target's mean out of its scores.
//!
//! An ordered column is cut into as many cells as its rows can tell apart, by binary segmentation.
//! What is left inside a cell cannot be detected in a mean, and moves a correlation by its square.

use std::ops::Range;
use std::sync::Arc;

use super::Scope;
use super::fitter::Fitter;
use super::histogram::{each_histogram, histogram, minus, running, total};
use super::influence::Influence;
use crate::data::descriptor::Kind;
use crate::data::{Coded, Description};
use crate::inference::{Estimand, Powers, Scores, Statistic, powers};
use crate::{Job, Result};

/// Two cells differ from this z² on. The best cut of an idle column reaches it once in 200 times.
const DIFFERENT: f64 = 16.0;
/// The fewest rows that are cut off as a cell, and the weight in rows of the common variance in a
/// cell's own.
const FEW_ROWS: f64 = 10.0;
/// Descriptors that add up to a target would leave nothing of it. So they are held only while this
/// share of its variance is left.
const LEAST_LEFT: f64 = 0.1;

/// The scores of an estimand, with some descriptors held fixed.
#[derive(Clone)]
pub struct Held {
    statistic: Statistic,
    pub columns: [Scores; 2],
    /// Whether anything was taken out.
    pub moved: bool,
    /// The share of each column's variance that is left.
    left: [f64; 2],
}

/// The greatest z² of a difference between two sets of rows, in the mean of a score or its square.
fn difference(a: &Powers, b: &Powers) -> f64 {
    let squared = |(sum, squares): (usize, usize)| {
        let variance = |n: f64, sum: f64, squares: f64| squares / n - (sum / n).powi(2);
        let common = variance(a[0] + b[0], a[sum] + b[sum], a[squares] + b[squares]);
        let error =
            |side: &Powers| variance(side[0], side[sum], side[squares]).max(common) / side[0];
        let varies = common > 1e-10 * (a[squares] + b[squares]) / (a[0] + b[0]);
        if varies { (a[sum] / a[0] - b[sum] / b[0]).powi(2) / (error(a) + error(b)) } else { 0.0 }
    };
    [(1, 3), (2, 4), (3, 6), (4, 7)].map(squared).into_iter().fold(0.0, f64::max)
}

/// The runs of codes within which the scores are alike. One run means that the column is idle.
fn cells(column: &Coded, bins: &[Powers]) -> Vec<Range<usize>> {
    let (all, null) = (total(bins), bins.len() - 1);
    let apart = |bin: &Powers| match bin[0] > 0.0 && bin[0] < all[0] {
        true => difference(bin, &minus(all, *bin)),
        false => 0.0,
    };
    let mut cells = Vec::new();
    if let Kind::Nominal { .. } = column.kind {
        let levels = bins.iter().filter(|bin| bin[0] > 0.0).count() as f64;
        // The greatest of four z² has a mean of at most 2.5, and a variance of at most 4.
        let (sum, most) = bins.iter().map(apart).fold((0.0, 0.0), |(s, m), z| (s + z, z.max(m)));
        if most > DIFFERENT + 2.0 * (levels / 32.0).ln() || sum > 2.5 * levels + 8.0 * levels.sqrt()
        {
            cells.extend((0..bins.len()).map(|code| code..code + 1));
        }
    } else {
        let (before, mut open) = (running(bins.iter().copied()), vec![0..null; 1]);
        while let Some(run) = open.pop() {
            let gain = |cut: usize| {
                let (a, b) =
                    (minus(before[cut], before[run.start]), minus(before[run.end], before[cut]));
                (bins[cut][0] > 0.0 && a[0].min(b[0]) >= FEW_ROWS)
                    .then(|| (difference(&a, &b), cut))
            };
            match (run.start + 1..run.end).filter_map(gain).max_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((gain, cut)) if gain > DIFFERENT => {
                    open.extend([run.start..cut, cut..run.end])
                }
                _ => cells.push(run),
            }
        }
        match cells.len() > 1 || apart(&bins[null]) > DIFFERENT {
            true => cells.push(null..null + 1),
            false => cells.clear(),
        }
    }
    cells
}

impl Held {
    /// With nothing held.
    pub fn new(estimand: &Estimand) -> Self {
        let Estimand { statistic, columns, .. } = estimand.clone();
        Self { statistic, columns, moved: false, left: [1.0; 2] }
    }

    /// A difference in a mean is what that model looks for, so nothing is held for it.
    fn applies(&self) -> bool {
        self.statistic != Statistic::Mean
    }

    /// Holds `column` fixed, unless less than `least_left` of a variance would be left.
    fn hold(&mut self, column: &Coded, rows: &[u32], least_left: f64, job: &Job) -> Result<bool> {
        let bins = histogram(column, rows, |row| powers(&self.columns, row), job)?;
        let cells: Vec<_> =
            cells(column, &bins).into_iter().map(|run| (total(&bins[run.clone()]), run)).collect();
        let (all, mut left) = (total(&bins), self.left);
        let squares = |sums: &Powers, i: usize| {
            (sums[3 + i] - sums[1 + i].powi(2) / sums[0].max(1.0)).max(0.0)
        };
        let within = [0, 1].map(|i| cells.iter().map(|(sums, _)| squares(sums, i)).sum::<f64>());
        (0..2).for_each(|i| left[i] *= within[i] / squares(&all, i));
        if cells.is_empty() || left.iter().any(|&left| left < least_left) {
            return Ok(false);
        }
        for (i, scores) in self.columns.iter_mut().enumerate() {
            let mut lines = vec![(0.0, 0.0); bins.len()];
            for (sums, run) in &cells {
                // A cell's own mean has taken one row's worth of its variance.
                let freedom = (sums[0] - 1.0).max(0.0);
                let variance = match self.statistic {
                    Statistic::Slope => 1.0,
                    _ => (squares(sums, i) + FEW_ROWS * within[i] / all[0]) / (freedom + FEW_ROWS),
                };
                let scale = (sums[0] / freedom / variance).sqrt();
                if scale.is_finite() {
                    lines[run.clone()].fill(((sums[1 + i] / sums[0]) as f32, scale as f32));
                }
            }
            let residual = |(score, &code): (&f32, &u16)| {
                let (mean, scale) = lines[usize::from(code)];
                (score - mean) * scale
            };
            *scores = Arc::new(scores.iter().zip(&column.codes).map(residual).collect());
        }
        (self.left, self.moved) = (left, true);
        Ok(true)
    }

    /// With the columns of `rule` held: each alone, in the rule's own cells, and in the cells of
    /// the `boxes` that name one of them.
    pub fn for_rule(
        estimand: &Estimand,
        rule: &Description,
        boxes: &[Description],
        scope: &Scope,
        job: &Job,
    ) -> Result<Self> {
        let (mut held, columns) = (Self::new(estimand), rule.columns());
        if !held.applies() {
            return Ok(held);
        }
        let touching = boxes.iter().filter(|b| columns.iter().any(|&column| b.mentions(column)));
        let crossed: Vec<Coded> = touching.chain([rule]).map(|b| scope.table.cells(b)).collect();
        let (own, others) = (columns.iter().map(|&column| scope.coded(column)), crossed.iter());
        let mut open: Vec<&Coded> = own.chain(others).collect();
        // Columns that go together disturb each other's means, so those that moved get two turns.
        for _ in 0..2 {
            let mut moved = Vec::new();
            for column in open {
                if held.hold(column, &scope.rows, 0.0, job)? {
                    moved.push(column);
                }
            }
            open = if moved.len() > 1 { moved } else { Vec::new() };
        }
        Ok(held)
    }

    /// The descriptors that move a score's mean or spread, strongest first.
    pub fn movers(estimand: &Estimand, scope: &Scope, job: &Job) -> Result<Vec<usize>> {
        let columns = if Self::new(estimand).applies() { scope.columns } else { &[] };
        let coded: Vec<&Coded> = columns.iter().map(|&column| scope.coded(column)).collect();
        let numbers = |row| powers(&estimand.columns, row);
        let strengths = each_histogram(&coded, &scope.rows, numbers, job, |place, bins| {
            let between = |sums: Powers| (sums[1].powi(2) + sums[2].powi(2)) / sums[0].max(1.0);
            let cells = cells(coded[place], &bins);
            let strength: f64 = cells.iter().map(|run| between(total(&bins[run.clone()]))).sum();
            (!cells.is_empty()).then_some((strength, columns[place]))
        })?;
        let mut movers: Vec<_> = strengths.into_iter().flatten().collect();
        movers.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(movers.into_iter().map(|(_, column)| column).collect())
    }

    /// With all `movers` and `boxes` held, as far as they leave something of the targets.
    pub fn for_all(
        estimand: &Estimand,
        movers: &[usize],
        boxes: &[Description],
        scope: &Scope,
        job: &Job,
    ) -> Result<Self> {
        let mut held = Self::new(estimand);
        for &column in movers {
            held.hold(scope.coded(column), &scope.rows, LEAST_LEFT, job)?;
        }
        for rule in boxes {
            held.hold(&scope.table.cells(rule), &scope.rows, LEAST_LEFT, job)?;
        }
        Ok(held)
    }

    /// Finds and holds boxes of several `movers`, in which a mean is not the sum of their effects.
    pub fn hold_boxes(
        &mut self,
        movers: &[usize],
        scope: &Scope,
        job: &Job,
    ) -> Result<Vec<Description>> {
        /// A box that explains a smaller share of a variance moves no correlation by 0.01.
        const LEAST_SHARE: f64 = 0.005;
        let (mut boxes, scope) = (Vec::new(), &scope.unlimited());
        for target in [0, 1, 0, 1].into_iter().filter(|_| movers.len() > 1) {
            let mean = Estimand::mean(self.columns[target].clone());
            let Some(influence) = Influence::of(&mean, &mean.columns, scope) else {
                continue;
            };
            let bar = DIFFERENT.max(LEAST_SHARE * scope.rows.len() as f64);
            let proposals = Fitter::new(scope, &influence, job).propose(movers, true)?;
            let found = proposals.into_iter().find(|p| p.worth > bar && p.rule.columns().len() > 1);
            if let Some(found) = found {
                self.hold(&scope.table.cells(&found.rule), &scope.rows, 0.0, job)?;
                boxes.push(found.rule);
            } else if target == 1 && boxes.is_empty() {
                break;
            }
        }
        Ok(boxes)
    }
}
