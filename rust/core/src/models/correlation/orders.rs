//! The two targets sorted once. Any subset of sorted rows is sorted, so nothing is sorted again.

use std::ops::Range;

use fearless_simd::dispatch;

use crate::rank::Levels;
use crate::search::Cover;
use crate::{Job, Result, simd};

/// A run of equal values, as positions in one order.
pub type Tie = Range<u32>;

/// The rows by one target, and among its ties by the other.
pub struct Order {
    pub rows: Vec<u32>,
    /// Every run of two or more equal values.
    pub ties: Vec<Tie>,
}

/// `y` is the target with fewer distinct values, which shortens the count of inversions.
pub struct Orders {
    pub x: Order,
    pub y: Order,
    /// Runs that are equal in both targets, as positions in `x`.
    pub joint_ties: Vec<Tie>,
    /// For each position in `x`, the row's position in `y`.
    pub cross: Vec<u32>,
}

/// `rows`, sorted stably by `levels`.
fn sorted_by(levels: &Levels, rows: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut next = levels.starts.clone();
    let mut sorted = vec![0; levels.rows()];
    for row in rows {
        let place = &mut next[levels.dense[row as usize] as usize];
        sorted[*place as usize] = row;
        *place += 1;
    }
    sorted
}

fn ties_of(rows: &[u32], rankings: &[&Levels]) -> Vec<Tie> {
    if rankings.iter().any(|ranking| !ranking.has_ties()) {
        return Vec::new();
    }
    let equal =
        |&a: &u32, &b: &u32| rankings.iter().all(|r| r.dense[a as usize] == r.dense[b as usize]);
    let mut end = 0;
    let runs = rows.chunk_by(equal).map(|run| {
        end += run.len() as u32;
        end - run.len() as u32..end
    });
    runs.filter(|run| run.len() > 1).collect()
}

impl Orders {
    pub fn new([mut x, mut y]: [Levels; 2], job: &Job) -> Result<Self> {
        if y.distinct() > x.distinct() {
            std::mem::swap(&mut x, &mut y);
        }
        let by_x = if x.has_ties() {
            sorted_by(&x, y.order().iter().copied())
        } else {
            x.order().to_vec()
        };
        job.check()?;
        let by_y =
            if y.has_ties() { sorted_by(&y, by_x.iter().copied()) } else { y.order().to_vec() };
        job.check()?;
        let mut position = vec![0; by_y.len()];
        by_y.iter().zip(0..).for_each(|(&row, place)| position[row as usize] = place);
        job.check()?;
        Ok(Self {
            cross: by_x.iter().map(|&row| position[row as usize]).collect(),
            joint_ties: ties_of(&by_x, &[&x, &y]),
            x: Order { ties: ties_of(&by_x, &[&x]), rows: by_x },
            y: Order { ties: ties_of(&by_y, &[&y]), rows: by_y },
        })
    }

    /// Both orders, restricted to `cover`.
    pub fn views(&self, cover: &Cover, job: &Job) -> Result<[View; 2]> {
        let mut total = 0;
        let starts: Vec<(u64, u32)> = (cover.words().iter())
            .map(|&word| {
                total += word.count_ones();
                (word, total - word.count_ones())
            })
            .collect();
        let (x, y) = job.join(
            || View::of(&self.x, &starts, cover.size()),
            || View::of(&self.y, &starts, cover.size()),
        );
        job.check()?;
        Ok([x, y])
    }

    /// For each position in the view of `x`, the row's position in the view of `y`.
    pub fn cross_within(&self, [x, y]: &[View; 2]) -> Vec<u32> {
        let mut cross = vec![0; x.locals.len() + 1];
        // Rows outside the view are overwritten by the next row inside it.
        x.before.iter().zip(&self.cross).for_each(|(&place, &in_y)| cross[place as usize] = in_y);
        cross.pop();
        cross.iter_mut().for_each(|in_y| *in_y = y.before[*in_y as usize]);
        cross
    }
}

/// One order, restricted to a set of rows.
pub struct View {
    /// The local number of each of the rows, in this order.
    pub locals: Vec<u32>,
    /// For each position in the whole order and for its end, how many of the rows come before.
    pub before: Vec<u32>,
}

impl View {
    /// `starts` has each word of the set with the number of rows in the words before it.
    fn of(order: &Order, starts: &[(u64, u32)], size: usize) -> Self {
        let mut locals = vec![0; size + 1];
        let mut before = vec![size as u32; order.rows.len() + 1];
        dispatch!(simd::level(), _s => {
            let mut count = 0;
            for (&row, before) in order.rows.iter().zip(&mut before) {
                let (word, start) = starts[row as usize / 64];
                let up_to_row = word << (63 - row % 64);
                *before = count;
                locals[count as usize] = (start + up_to_row.count_ones()).wrapping_sub(1);
                count += (up_to_row >> 63) as u32;
            }
        });
        locals.pop();
        Self { locals, before }
    }

    /// For each position in the whole order, the row's local number; one past the last for a row
    /// outside the view.
    pub fn locals_everywhere(&self) -> Vec<u32> {
        let size = self.locals.len() as u32;
        let local = |before: &[u32]| {
            let local = self.locals.get(before[0] as usize).copied().unwrap_or(size);
            std::hint::select_unpredictable(before[1] > before[0], local, size)
        };
        self.before.windows(2).map(local).collect()
    }

    /// The positions in this view of a run of the whole order.
    #[inline(always)]
    pub fn within(&self, tie: &Tie) -> Range<usize> {
        self.before[tie.start as usize] as usize..self.before[tie.end as usize] as usize
    }

    /// Visits every run of equal values in this view in order, those of one row too.
    #[inline(always)]
    pub fn each_run(&self, ties: &[Tie], mut visit: impl FnMut(Range<usize>)) {
        let (size, mut done) = (self.locals.len(), 0);
        let runs = ties.iter().map(|tie| self.within(tie)).filter(|run| run.len() > 1);
        for run in runs.chain(std::iter::once(size..size)) {
            (done..run.start).for_each(|place| visit(place..place + 1));
            done = run.end;
            if !run.is_empty() {
                visit(run);
            }
        }
    }

    /// For each position in this view, `value` of its run.
    pub fn per_position<T: Clone>(
        &self,
        ties: &[Tie],
        value: impl Fn(Range<usize>) -> T,
    ) -> Vec<T> {
        let mut values = Vec::with_capacity(self.locals.len());
        self.each_run(ties, |run| values.resize(run.end, value(run)));
        values
    }

    /// Values by position in this view, put in the order of the rows.
    pub fn by_row(&self, values: &[f64]) -> Vec<f64> {
        let mut by_row = vec![0.0; values.len()];
        self.locals.iter().zip(values).for_each(|(&local, &value)| by_row[local as usize] = value);
        by_row
    }
}
