//! Kendall's tau-b of every cut and of its rest.
//!
//! Let `S` be concordant less discordant pairs, and `c(i)` the part of it in which row `i` has a
//! hand. Then `S(rest) = S(all) - Σ c(i) + S(cut)` over the cut's rows, so only the parent's rows
//! are visited. With the rows in `x` order, the discordant pairs are the inversions of `y`.

use super::inversions::Plan;
use super::lanes;
use super::orders::Orders;
use super::subset::Subset;
use super::sums;
use super::{Kernel, leave_one_out, ratio};
use crate::data::{Cover, Parent, Split};
use crate::inference::Estimate;
use crate::measures::Method;
use crate::models::{Score, Traits};
use crate::runtime::Lazy;
use crate::{Job, Result};

/// Its terms count ordered pairs, as every count of pairs here does.
type Ties = lanes::Ties<false>;

pub struct Kendall {
    orders: Orders,
    /// `c(i)` for each row, and their sum, which is twice `S(all)`. Only the exact search needs them.
    concordance: Lazy<(Vec<f64>, f64)>,
}

/// For each row in `x` order, the rows that are discordant with it; and those that are equal to it
/// in `x`, in `y` and in both, itself included. Where there are no ties, that list is empty.
struct PerRow {
    discordant: Vec<u32>,
    equal: [Vec<u32>; 3],
}

impl PerRow {
    fn of(orders: &Orders, subset: &Subset, job: &Job) -> Result<Self> {
        let discordant = crate::rank::inversions(&subset.in_x_order(0..), job)?;
        let [x, y, both] = [
            (&subset.x, &orders.x.ties),
            (&subset.y, &orders.y.ties),
            (&subset.x, &orders.joint_ties),
        ]
        .map(|(view, ties)| match ties.is_empty() {
            true => Vec::new(),
            false => view.per_position(ties, |run| run.len() as u32),
        });
        job.check()?;
        let y = if y.is_empty() { y } else { subset.in_x_order(y).into() };
        Ok(Self { discordant, equal: [x, y, both] })
    }

    /// `c(i)`, and the rows that differ in `x` and in `y`.
    fn shares(&self) -> impl ExactSizeIterator<Item = [f64; 3]> {
        let (rows, [x, y, both]) =
            (self.discordant.len() as f64, self.equal.each_ref().map(|own| &own[..]));
        self.discordant.iter().enumerate().map(move |(place, &discordant)| {
            let others = |equal: &[u32]| rows - f64::from(equal.get(place).copied().unwrap_or(1));
            let (x, y) = (others(x), others(y));
            [x + y - others(both) - 2.0 * f64::from(discordant), x, y]
        })
    }
}

impl Kendall {
    pub fn new(orders: Orders) -> Self {
        Self { orders, concordance: Lazy::default() }
    }

    fn concordance(&self, job: &Job) -> Result<(Vec<f64>, f64)> {
        let all = Subset::of(&self.orders, &Parent::new(Cover::all(self.orders.rows())), job)?;
        let shares = PerRow::of(&self.orders, &all, job)?.shares().map(|row| row[0]).collect();
        let concordance = all.by_row(shares);
        let total = concordance.iter().sum();
        Ok((concordance, total))
    }

    fn plan(&self, subset: &Subset, job: &Job) -> Result<Plan> {
        let (ties, mut span) = (&self.orders.y.ties, 0);
        let keys = if ties.is_empty() {
            span = subset.y.addresses.len() as u32;
            subset.in_x_order(0..)
        } else {
            // Dense ranks have fewer digits than positions.
            subset.in_x_order(subset.y.per_position(ties, |_| {
                span += 1;
                span - 1
            }))
        };
        Plan::new(keys, &subset.x.addresses, span, &subset.pool, job)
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
        let (orders, (concordance, total)) =
            (&self.orders, self.concordance.get(|| self.concordance(job))?);
        let (prepared, shares) = job.join(
            || {
                let subset = Subset::of(orders, parent, job)?;
                Ok::<_, crate::Error>((self.plan(&subset, job)?, subset))
            },
            || {
                sums::each_cut(
                    concordance,
                    &parent.rows,
                    splits,
                    job,
                    || (),
                    |(), _, _, inside, _| inside[0],
                )
            },
        );
        let ((plan, subset), shares) = (prepared?, shares?);
        let ties = [
            (&subset.x, &orders.x.ties),
            (&subset.y, &orders.y.ties),
            (&subset.x, &orders.joint_ties),
        ]
        .map(|(view, ties)| (&view.addresses, Ties::new(ties, view)));
        lanes::each_batch(splits, &subset, job, |first, batch| {
            let discordant = plan.count(&batch.masks, job)?;
            let [x, y, joint] = ties
                .each_ref()
                .map(|(addresses, ties)| ties.sums(|place| batch.masks[addresses[place] as usize]));
            let lane = |(lane, &size): (usize, &usize)| {
                let pairs = [size, concordance.len() - size].map(|rows| Ties::term(rows as f64));
                let tau = |side: usize, surplus| {
                    ratio(surplus, pairs[side] - x[side][lane], pairs[side] - y[side][lane])
                };
                let inside = pairs[0] - x[0][lane] - y[0][lane] + joint[0][lane]
                    - 4.0 * discordant[lane] as f64;
                score(size, tau(0, inside), tau(1, total - 2.0 * shares[first + lane] + inside))
            };
            Ok(batch.sizes.iter().enumerate().map(lane).collect())
        })
    }

    fn jackknife(&self, cover: &Cover, job: &Job) -> Result<Estimate> {
        let subset = Subset::of(&self.orders, &Parent::new(cover.clone()), job)?;
        let rows = PerRow::of(&self.orders, &subset, job)?;
        let totals = rows
            .shares()
            .fold([0.0; 3], |[a, b, c], [da, db, dc]| [a + da / 2.0, b + db / 2.0, c + dc / 2.0]);
        let Estimate { value, influence, .. } = leave_one_out(totals, rows.shares());
        drop(rows);
        job.check()?;
        Ok(Estimate::new(value, subset.by_row(influence)))
    }
}
