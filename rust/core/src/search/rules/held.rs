//! Holding descriptors fixed: taking their effect on each target's mean out of its scores.
//!
//! An ordered column is cut into as many cells as its rows can tell apart, by binary segmentation.
//! What is left inside a cell cannot be detected in a mean, and moves a correlation by its square.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{f32x4, prelude::*};

use super::fitter::Fitter;
use super::histogram::{CHUNK, each_powers, minus, plus, running, total};
use super::influence::Influence;
use super::{Effort, Scope};
use crate::data::coded::Kind;
use crate::data::{Coded, Description};
use crate::inference::{Estimand, Powers, Scores, Statistic};
use crate::{Job, Result, simd};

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

/// The greatest z² of a difference between two sets of rows: in the mean of a score, of its square,
/// or of the second score's distance from their common line. That last shows parallel lines, which
/// lie close together and yet weaken a strong correlation.
#[inline(always)]
fn difference(a: &Powers, b: &Powers) -> f64 {
    let [rows, u, v, uu, _, uv, ..] = plus(*a, *b);
    let slope = (uv - u * v / rows) / (uu - u * u / rows);
    let features = |&[rows, u, v, uu, vv, uv, u4, v4]: &Powers| {
        let (distance, squared) = (v - slope * u, vv - 2.0 * slope * uv + slope * slope * uu);
        (rows.recip(), [u, v, uu, vv, distance], [uu, vv, u4, v4, squared])
    };
    let ((own, sums, squares), (other, other_sums, other_squares)) = (features(a), features(b));
    let (whole, mut most) = (rows.recip(), 0.0);
    for i in 0..sums.len() {
        let variance = |share: f64, sum: f64, squares: f64| squares * share - (sum * share).powi(2);
        let size = (squares[i] + other_squares[i]).max(uu) * whole;
        let common = variance(whole, sums[i] + other_sums[i], squares[i] + other_squares[i]);
        let error = variance(own, sums[i], squares[i]).max(common) * own
            + variance(other, other_sums[i], other_squares[i]).max(common) * other;
        let gap = (sums[i] * own - other_sums[i] * other).powi(2);
        if common > 1e-10 * size && gap > most * error {
            most = gap / error;
        }
    }
    most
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
        // The greatest of five z² has a mean of at most 2.8, and a variance of about 4.
        let (sum, most) = bins.iter().map(apart).fold((0.0, 0.0), |(s, m), z| (s + z, z.max(m)));
        if most > DIFFERENT + 2.0 * (levels / 32.0).ln() || sum > 2.8 * levels + 8.0 * levels.sqrt()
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

/// Takes from each score the mean of its row's code, and scales it. A line of `lines` has the mean
/// and the scale of `u`, and then those of `v`.
fn standardise(u: &mut [f32], v: &mut [f32], codes: &[u16], lines: &[[f32; 4]]) {
    let ((us, u), (vs, v)) = (u.as_chunks_mut::<4>(), v.as_chunks_mut::<4>());
    for ((u, v), &code) in u.iter_mut().zip(v).zip(&codes[4 * us.len()..]) {
        let line = lines[usize::from(code)];
        (*u, *v) = ((*u - line[0]) * line[1], (*v - line[2]) * line[3]);
    }
    simd::dispatch!(
        |s| for ((u, v), codes) in us.iter_mut().zip(vs).zip(codes.as_chunks::<4>().0) {
            let line = |row: usize| &lines[usize::from(codes[row])];
            // Four lines are transposed, which is quicker than sixteen single loads.
            let (a, b) =
                f32x4::load_array_ref(s, line(0)).interleave(f32x4::load_array_ref(s, line(2)));
            let (c, d) =
                f32x4::load_array_ref(s, line(1)).interleave(f32x4::load_array_ref(s, line(3)));
            let (first, second) = (a.interleave(c), b.interleave(d));
            ((f32x4::load_array_ref(s, u) - first.0) * first.1).store_array(u);
            ((f32x4::load_array_ref(s, v) - second.0) * second.1).store_array(v);
        }
    );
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
        let bins = each_powers(&[column], rows, &self.columns, job, |_, bins| bins)?.remove(0);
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
        let mut lines = vec![[0.0; 4]; bins.len()];
        for (sums, run) in &cells {
            let [u, v] = [0, 1].map(|i| {
                // A cell's own mean has taken one row's worth of its variance.
                let freedom = (sums[0] - 1.0).max(0.0);
                let variance = match self.statistic {
                    Statistic::Slope => 1.0,
                    _ => (squares(sums, i) + FEW_ROWS * within[i] / all[0]) / (freedom + FEW_ROWS),
                };
                let scale = (sums[0] / freedom / variance).sqrt();
                if scale.is_finite() {
                    [(sums[1 + i] / sums[0]) as f32, scale as f32]
                } else {
                    [0.0; 2]
                }
            });
            lines[run.clone()].fill([u[0], u[1], v[0], v[1]]);
        }
        let [u, v] = &mut self.columns;
        let (u, v) = job.join(|| Arc::make_mut(u), || Arc::make_mut(v));
        let parts = u.chunks_mut(CHUNK).zip(v.chunks_mut(CHUNK)).zip(column.codes.chunks(CHUNK));
        job.map_parts(parts, |((u, v), codes)| {
            standardise(u, v, codes, &lines);
            Ok(())
        })?;
        (self.left, self.moved) = (left, true);
        Ok(true)
    }

    /// With the columns of `rule` held too: each alone, in the rule's own cells, and in the cells of
    /// the `boxes` that name one of them.
    pub fn and_rule(
        self,
        rule: &Description,
        boxes: &[Description],
        scope: &Scope,
        job: &Job,
    ) -> Result<Self> {
        let (mut held, columns) = (self, rule.columns());
        if !held.applies() {
            return Ok(held);
        }
        let touching = boxes.iter().filter(|b| columns.iter().any(|&column| b.mentions(column)));
        // The cells of a rule on one binary column are that column.
        let is_finer =
            |rule: &&Description| !matches!(rule.columns()[..], [c] if scope.coded(c).is_binary());
        let crossed = touching.chain([rule].into_iter().filter(is_finer));
        let crossed: Vec<Coded> = crossed.map(|rule| scope.table.cells(rule)).collect();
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
        let strengths = each_powers(&coded, &scope.rows, &estimand.columns, job, |place, bins| {
            let between = |sums: Powers| (sums[1].powi(2) + sums[2].powi(2)) / sums[0].max(1.0);
            let cells = cells(coded[place], &bins);
            let strength: f64 = cells.iter().map(|run| between(total(&bins[run.clone()]))).sum();
            (!cells.is_empty()).then_some((strength, columns[place]))
        })?;
        let mut movers: Vec<_> = strengths.into_iter().flatten().collect();
        movers.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(movers.into_iter().map(|(_, column)| column).collect())
    }

    /// Levels cannot add up to a target, so they are held however little they leave.
    pub fn hold_mover(&mut self, column: usize, scope: &Scope, job: &Job) -> Result<bool> {
        let coded = scope.coded(column);
        let least_left = if let Kind::Ordered { .. } = coded.kind { LEAST_LEFT } else { 0.0 };
        self.hold(coded, &scope.rows, least_left, job)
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
            held.hold_mover(column, scope, job)?;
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
            let proposals = Fitter::new(scope, &influence, job).propose(movers, Effort::Full)?;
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
