//! Kendall's tau-b of every cut and of its rest.
//!
//! Let `S` be concordant less discordant pairs, and `c(i)` the part of it in which row `i` has a
//! hand. Then `S(rest) = S(all) - Σ c(i) + S(cut)` over the cut's rows, so only the parent's rows
//! are visited. With the rows in `x` order, the discordant pairs are the inversions of `y`.

use super::inversions::{self, Plan};
use super::lanes;
use super::orders::{Orders, View};
use super::{Jackknife, Kernel, ratio};
use crate::measures::Method;
use crate::models::{Score, Traits, sums};
use crate::search::{Cover, Parent, Split};
use crate::{Job, Result};

/// Its terms count ordered pairs, as every count of pairs here does.
type Ties = lanes::Ties<false>;

pub struct Kendall {
    orders: Orders,
    /// `c(i)` for each row, and their sum, which is twice `S(all)`.
    concordance: Vec<f64>,
    total: f64,
}

/// For each position in the view of `x`: `c(i)`, and the rows that differ from it in `x` and in `y`.
fn per_row(orders: &Orders, views: &[View; 2], job: &Job) -> Result<Vec<[f64; 3]>> {
    let cross = orders.cross_within(views);
    let discordant = inversions::per_element(&cross, job)?;
    let rows = cross.len() as u32;
    let [x, y, either] = [(0, &orders.x.ties), (1, &orders.y.ties), (0, &orders.joint_ties)]
        .map(|(axis, ties)| views[axis].per_position(ties, |run| rows - run.len() as u32));
    let row = |(i, &j): (usize, &u32)| {
        let [x, y, either, discordant] =
            [x[i], y[j as usize], either[i], discordant[i]].map(f64::from);
        [x + y - either - 2.0 * discordant, x, y]
    };
    Ok(cross.iter().enumerate().map(row).collect())
}

impl Kendall {
    pub fn new(orders: Orders, job: &Job) -> Result<Self> {
        let views = orders.views(&Cover::all(orders.cross.len()), job)?;
        let by_x: Vec<f64> = per_row(&orders, &views, job)?.iter().map(|row| row[0]).collect();
        Ok(Self { concordance: views[0].by_row(&by_x), total: by_x.iter().sum(), orders })
    }

    fn plan(&self, views: &[View; 2], job: &Job) -> Result<Plan> {
        let mut keys = self.orders.cross_within(views);
        let mut span = keys.len() as u32;
        if !self.orders.y.ties.is_empty() {
            // Dense ranks have fewer digits than positions.
            let mut ranks = views[1].per_position(&self.orders.y.ties, |run| run.start as u32);
            span = 0;
            for (rank, position) in ranks.iter_mut().zip(0..) {
                span += u32::from(*rank == position);
                *rank = span - 1;
            }
            keys.iter_mut().for_each(|key| *key = ranks[*key as usize]);
        }
        Plan::new(keys, views[0].locals.clone(), span, job)
    }
}

impl Kernel for Kendall {
    const METHOD: Method = Method::Kendall;
    const TRAITS: Traits =
        Traits { nanos_per_row: 0.3, nanos_per_table_row: 0.01, ..Traits::ADDITIVE };

    fn each_cut(
        &self,
        parent: &Parent,
        splits: &[&Split],
        job: &Job,
        score: impl Fn(usize, f64, f64) -> Score + Sync,
    ) -> Result<Vec<Score>> {
        let orders = &self.orders;
        let (prepared, shares) = job.join(
            || {
                let views = orders.views(&parent.cover, job)?;
                let ties = [(0, &orders.x.ties), (1, &orders.y.ties), (0, &orders.joint_ties)]
                    .map(|(axis, ties)| (axis, Ties::new(ties, &views[axis])));
                Ok::<_, crate::Error>((
                    self.plan(&views, job)?,
                    ties,
                    views.map(|view| view.locals),
                ))
            },
            || {
                sums::each_cut(
                    &self.concordance,
                    &parent.rows,
                    splits,
                    job,
                    || (),
                    |(), _, _, inside, _| inside[0],
                )
            },
        );
        let ((plan, ties, locals), shares) = (prepared?, shares?);
        lanes::each_batch(splits, job, |first, batch| {
            let discordant = plan.count(&batch.masks, job)?;
            let [x, y, joint] = ties
                .each_ref()
                .map(|(axis, ties)| ties.sums(|place| batch.masks[locals[*axis][place] as usize]));
            let lane = |(lane, &size): (usize, &usize)| {
                let pairs =
                    [size, self.concordance.len() - size].map(|rows| Ties::term(rows as f64));
                let tau = |side: usize, surplus| {
                    ratio(surplus, pairs[side] - x[side][lane], pairs[side] - y[side][lane])
                };
                let inside = pairs[0] - x[0][lane] - y[0][lane] + joint[0][lane]
                    - 4.0 * discordant[lane] as f64;
                score(
                    size,
                    tau(0, inside),
                    tau(1, self.total - 2.0 * shares[first + lane] + inside),
                )
            };
            Ok(batch.sizes.iter().enumerate().map(lane).collect())
        })
    }

    fn jackknife(&self, cover: &Cover, job: &Job) -> Result<Jackknife> {
        let views = self.orders.views(cover, job)?;
        let shares = per_row(&self.orders, &views, job)?;
        let totals = [0, 1, 2].map(|part| shares.iter().map(|row| row[part]).sum::<f64>() / 2.0);
        let jackknife = Jackknife::of(totals, shares.into_iter());
        Ok(Jackknife { changes: views[0].by_row(&jackknife.changes), ..jackknife })
    }
}
