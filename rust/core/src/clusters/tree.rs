//! A k-d tree whose leaves are tiles.

use std::ops::{ControlFlow, Range};

use super::kernels::evaluate;
use super::moments::{Moments, Sums};
use super::quadratic::Quadratic;
use super::table::{LANES, Lanes, Table, Tiles, lanes_of};
use crate::runtime::reserve;
use crate::{Job, Result};

/// A subtree: its place in preorder, and the tiles under it.
#[derive(Clone, Copy)]
pub struct Node {
    pub index: usize,
    first: usize,
    tiles: usize,
}

impl Node {
    fn children(self) -> Option<[Self; 2]> {
        let left = self.tiles / 2;
        (left > 0).then(|| {
            [
                Self { index: self.index + 1, first: self.first, tiles: left },
                Self {
                    index: self.index + 2 * left,
                    first: self.first + left,
                    tiles: self.tiles - left,
                },
            ]
        })
    }
}

pub struct Tree {
    /// The table's row at each position.
    pub order: Vec<usize>,
    pub tiles: Tiles,
    /// For each node, the range of each column.
    boxes: Vec<Range<f64>>,
}

impl Tree {
    /// A tree of `rows`, which must not be empty.
    pub fn new(job: &Job, table: Table, mut rows: Vec<usize>) -> Result<Self> {
        let mut boxes = vec![0.0..0.0; (2 * rows.len().div_ceil(LANES) - 1) * table.width];
        split(job, table, &mut rows, &mut boxes)?;
        Ok(Self { tiles: table.tiles(&rows), order: rows, boxes })
    }

    fn root(&self) -> Node {
        Node { index: 0, first: 0, tiles: self.tiles.count() }
    }

    /// The nodes from the root down to `tile`.
    pub fn path(&self, tile: usize) -> impl Iterator<Item = Node> {
        std::iter::successors(Some(self.root()), move |node| {
            node.children().map(|[left, right]| if tile < right.first { left } else { right })
        })
    }

    /// For each node, the centre and the radius of a ball around its box.
    pub fn balls(&self) -> Vec<(Vec<f64>, f64)> {
        let ball = |ranges: &[Range<f64>]| {
            let diagonal = ranges.iter().map(|r| (r.end - r.start).powi(2)).sum::<f64>().sqrt();
            (ranges.iter().map(|r| r.start.midpoint(r.end)).collect(), diagonal / 2.0)
        };
        self.boxes.chunks_exact(self.tiles.width).map(ball).collect()
    }

    /// The squared distance from `point` to the box of `node`.
    pub fn gap(&self, node: Node, point: &[f64]) -> f64 {
        let outside = |(range, &x): (&Range<f64>, &f64)| {
            let (below, above) = (range.start - x, x - range.end);
            let gap = if below > above { below } else { above };
            if gap > 0.0 { gap * gap } else { 0.0 }
        };
        self.boxes[node.index * point.len()..].iter().zip(point).map(outside).sum()
    }

    /// Calls `visit` on each tile whose ancestors all pass `enter`, until it breaks. The walk
    /// starts at the tile of `position` and works outwards.
    pub fn walk(
        &self,
        position: usize,
        enter: impl Fn(Node) -> bool,
        mut visit: impl FnMut(usize) -> ControlFlow<()>,
    ) {
        let home = position / LANES;
        // One entry a level, and a tree of 2^32 tiles fits no memory.
        let (mut stack, mut size) = ([self.root(); 34], 1);
        while size > 0 {
            size -= 1;
            let node = stack[size];
            let holds_home = (node.first..node.first + node.tiles).contains(&home);
            if !(holds_home && node.tiles > 1 || enter(node)) {
                continue;
            }
            match node.children() {
                Some([left, right]) => {
                    let near_last = if home < right.first { [right, left] } else { [left, right] };
                    stack[size..size + 2].copy_from_slice(&near_last);
                    size += 2;
                }
                None if visit(node.first).is_break() => return,
                None => {}
            }
        }
    }

    /// The squared distance from a position's row to its `k`-th nearest, itself being the first.
    pub fn reach(&self, position: usize, k: usize) -> f64 {
        let ball = Quadratic::ball(self.tiles.row(position));
        let bound = std::cell::Cell::new(f64::INFINITY);
        // The bits of non-negative floats sort as the floats do, and faster.
        let (mut found, mut values) = (Vec::with_capacity(2 * k + LANES), Lanes::default());
        let trim = |found: &mut Vec<u64>| {
            let last = k.min(found.len()) - 1;
            bound.set(f64::from_bits(*found.select_nth_unstable(last).1));
            found.truncate(k);
        };
        self.walk(
            position,
            |node| self.gap(node, &ball.origin) < bound.get(),
            |tile| {
                let near = evaluate(&ball, self.tiles.tile(tile), bound.get(), &mut values);
                found.extend(
                    lanes_of(near & self.tiles.filled(tile)).map(|i| values.0[i].to_bits()),
                );
                if found.len() >= 2 * k {
                    trim(&mut found);
                }
                ControlFlow::Continue(())
            },
        );
        trim(&mut found);
        bound.get()
    }

    /// The moments of the rows within the squared distance `limit` of a position's row. With a
    /// limit of zero its copies are not counted, since there can be very many.
    pub fn moments_within(&self, position: usize, limit: f64) -> Moments {
        let ball = Quadratic::ball(self.tiles.row(position));
        let (mut sums, mut values) = (Sums::around(&ball.origin), Lanes::default());
        self.walk(
            position,
            |node| limit > 0.0 && self.gap(node, &ball.origin) <= limit,
            |tile| {
                let columns = self.tiles.tile(tile);
                let near = evaluate(&ball, columns, limit, &mut values) & self.tiles.filled(tile);
                if near != 0 {
                    sums.add(columns, near);
                }
                ControlFlow::Continue(())
            },
        );
        sums.finish()
    }

    /// `task(position)` for every position, in parallel, with a unit of progress for each.
    pub fn map<T: Send>(&self, job: &Job, task: impl Fn(usize) -> T + Sync) -> Result<Vec<T>> {
        let tiles = job.map(self.tiles.count(), |tile| {
            let positions = lanes_of(self.tiles.filled(tile)).map(|lane| tile * LANES + lane);
            let results: Result<Vec<T>> =
                positions.map(|at| job.check().map(|()| task(at))).collect();
            job.advance(self.tiles.filled(tile).count_ones().into());
            results
        })?;
        Ok(tiles.into_iter().flatten().collect())
    }

    /// As [`Tree::map`], for results that each lead to `floats(result)` numbers on the heap. A few
    /// of them show first whether there is memory for all.
    pub fn map_large<T: Send>(
        &self,
        job: &Job,
        floats: impl Fn(&T) -> usize + Sync,
        task: impl Fn(usize) -> T + Sync,
    ) -> Result<Vec<T>> {
        const PROBES: usize = 16;
        let rows = self.order.len();
        let probed = job.map(PROBES, |probe| Ok(floats(&task(probe * rows / PROBES))))?;
        let heap = 8 * probed.iter().sum::<usize>() / PROBES;
        // Gathering the results into one list copies them, as that list grows.
        reserve(rows as f64 * (64 + 3 * size_of::<T>() + heap) as f64)?;
        self.map(job, task)
    }
}

/// Orders `rows` by halving their widest column at a whole number of tiles, and fills in `boxes`.
fn split(job: &Job, table: Table, rows: &mut [usize], boxes: &mut [Range<f64>]) -> Result<()> {
    let (own, below) = boxes.split_at_mut(table.width);
    own.fill(f64::INFINITY..f64::NEG_INFINITY);
    for block in rows.chunks(4096) {
        job.check()?;
        for &row in block {
            for (column, range) in own.iter_mut().enumerate() {
                let value = table.get(row, column);
                *range = range.start.min(value)..range.end.max(value);
            }
        }
    }
    let left_tiles = rows.len().div_ceil(LANES) / 2;
    if left_tiles == 0 {
        return Ok(());
    }
    let extent = |&column: &usize| own[column].end - own[column].start;
    let widest = (0..table.width).max_by(|a, b| extent(a).total_cmp(&extent(b))).unwrap_or(0);
    rows.select_nth_unstable_by(left_tiles * LANES, |&a, &b| {
        table.get(a, widest).total_cmp(&table.get(b, widest))
    });
    let (left, right) = rows.split_at_mut(left_tiles * LANES);
    let (left_boxes, right_boxes) = below.split_at_mut((2 * left_tiles - 1) * table.width);
    let (first, second) =
        job.join(|| split(job, table, left, left_boxes), || split(job, table, right, right_boxes));
    first.and(second)
}
