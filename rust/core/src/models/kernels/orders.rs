//! The two targets sorted once, so that nothing is sorted again.
//!
//! Kernels keep a value for each row and read those in either order. In a long table nearly every
//! such read would miss the cache. So there a row's value is kept at its *address*: within each
//! stretch of the table, rows are stored by their tile in a grid over both orders. A pass in either
//! order then stays within one band of tiles at a time.

use std::ops::Range;

use super::subset::{gather, scatter};
use crate::rank::Levels;
use crate::runtime::BufferPool;
use crate::{Job, Result};

/// The rows of one stretch. In a table of at most this many, a row's address is its number.
const STRETCH: usize = 1 << 18;
/// The tiles along each side of the grid.
const BANDS: usize = 32;

/// A run of equal values, as positions in one order.
pub type Tie = Range<u32>;

/// The rows by one target, and among its ties by the other.
pub struct Order {
    /// The address of the row at each position.
    pub addresses: Vec<u32>,
    /// Every run of two or more equal values.
    pub ties: Vec<Tie>,
}

/// `y` is the target with fewer distinct values, which shortens the count of inversions.
pub struct Orders {
    pub x: Order,
    pub y: Order,
    /// Runs that are equal in both targets, as positions in `x`.
    pub joint_ties: Vec<Tie>,
    /// The address of each row, in a long table.
    pub addresses: Option<Vec<u32>>,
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

fn addresses(orders: [&[u32]; 2], job: &Job) -> Vec<u32> {
    let rows = orders[0].len();
    let band = rows.div_ceil(BANDS);
    let bands = |order| {
        scatter((0..rows as u32).map(|place| (place / band as u32) as u8), order, BufferPool::NONE)
    };
    let (x, y) = job.join(|| bands(orders[0]), || bands(orders[1]));
    let tile =
        |row: usize| (row / STRETCH * BANDS + usize::from(x[row])) * BANDS + usize::from(y[row]);
    let mut next = vec![0; rows.div_ceil(STRETCH) * BANDS * BANDS + 1];
    (0..rows).for_each(|row| next[tile(row) + 1] += 1);
    (1..next.len()).for_each(|tile| next[tile] += next[tile - 1]);
    let address = |row| {
        let next = &mut next[tile(row)];
        std::mem::replace(next, *next + 1)
    };
    (0..rows).map(address).collect()
}

impl Orders {
    pub fn new([x, y]: &[Levels; 2], job: &Job) -> Result<Self> {
        let (x, y) = if y.distinct() > x.distinct() { (y, x) } else { (x, y) };
        let by_x =
            if x.has_ties() { sorted_by(x, y.order().iter().copied()) } else { x.order().to_vec() };
        job.check()?;
        let by_y =
            if y.has_ties() { sorted_by(y, by_x.iter().copied()) } else { y.order().to_vec() };
        job.check()?;
        let (x_ties, y_ties) = (ties_of(&by_x, &[x]), ties_of(&by_y, &[y]));
        let joint_ties = ties_of(&by_x, &[x, y]);
        job.check()?;
        let addresses = (by_x.len() > STRETCH).then(|| addresses([&by_x, &by_y], job));
        job.check()?;
        let order = |rows: Vec<u32>, ties| match &addresses {
            Some(addresses) => {
                Order { addresses: gather(addresses, &rows, BufferPool::NONE).into(), ties }
            }
            None => Order { addresses: rows, ties },
        };
        let (x, y) = job.join(|| order(by_x, x_ties), || order(by_y, y_ties));
        Ok(Self { x, y, joint_ties, addresses })
    }

    pub fn rows(&self) -> usize {
        self.x.addresses.len()
    }
}
