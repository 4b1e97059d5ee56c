//! Density-connected sets (Sander, Ester, Kriegel and Xu, 1998) where each row has a distance of
//! its own, and two rows are neighbours if each is within the other's limit.
//!
//! Counting stops at `min_samples`, and growing a cluster skips every subtree whose rows are all
//! taken. Only a row with few neighbours keeps a list of them, so that no cluster looks for it.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::NOISE;
use super::kernels::evaluate;
use super::quadratic::Quadratic;
use super::table::{LANES, Lanes, lanes_of};
use super::tree::{Node, Tree};
use crate::{Job, Result};

/// Who is whose neighbour. Rows are named by their positions in the tree.
pub trait Neighbourhood: Sync {
    /// The squared distance as the row at `position` measures it.
    fn distance(&self, position: usize) -> &Quadratic;

    /// The largest squared distance between neighbours.
    fn limit(&self) -> f64;

    /// False only if no row under `node` is within the limit of the row at `position`.
    fn may_reach(&self, tree: &Tree, position: usize, node: Node) -> bool;

    /// Whether the row at `position` may be a core row.
    fn may_be_core(&self, _position: usize) -> bool {
        true
    }

    /// The lanes of `among` in `tile` that meet any further demands of the row at `position`.
    fn narrow(&self, _position: usize, _tile: usize, among: u32) -> u32 {
        among
    }

    /// Whether the row at `position` meets any further demands of the row `other`.
    fn suits(&self, _position: usize, _other: usize) -> bool {
        true
    }
}

/// The longest list of neighbours that is kept.
const MOST_LISTED: usize = 32;

enum Role {
    Core,
    /// No core row, and these are all its neighbours.
    Listed(Box<[u32]>),
    /// No core row. A cluster may reach it.
    Unlisted,
}

struct Search<'a, N> {
    tree: &'a Tree,
    rule: &'a N,
}

impl<N: Neighbourhood> Search<'_, N> {
    /// The neighbours of `position` among the lanes `among` of `tile`.
    fn neighbours(&self, position: usize, tile: usize, among: u32) -> impl Iterator<Item = usize> {
        let (own, limit) = (self.rule.distance(position), self.rule.limit());
        let near = evaluate(own, self.tree.tiles.tile(tile), limit, &mut Lanes::default());
        lanes_of(self.rule.narrow(position, tile, near & among))
            .map(move |lane| tile * LANES + lane)
            .filter(move |&other| {
                self.rule.distance(other).at(&own.origin) <= limit
                    && self.rule.suits(position, other)
            })
    }

    fn role(&self, position: usize, wanted: usize) -> Role {
        if !self.rule.may_be_core(position) {
            return Role::Unlisted;
        }
        let mut found = Vec::new();
        self.tree.walk(
            position,
            |node| self.rule.may_reach(self.tree, position, node),
            |tile| {
                let filled = self.tree.tiles.filled(tile);
                let more = self.neighbours(position, tile, filled).take(wanted - found.len());
                found.extend(more.map(|other| other as u32));
                if found.len() == wanted {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            },
        );
        match found.len() {
            count if count == wanted => Role::Core,
            ..=MOST_LISTED => Role::Listed(found.into()),
            _ => Role::Unlisted,
        }
    }

    /// Takes the free neighbours of `position`, and appends them to `taken`.
    fn take_neighbours(&self, position: usize, free: &Free, taken: &mut Vec<usize>) {
        self.tree.walk(
            position,
            |node| free.any_under(node) && self.rule.may_reach(self.tree, position, node),
            |tile| {
                let found = self.neighbours(position, tile, free.lanes[tile].load(Relaxed));
                taken.extend(found.filter(|&other| free.take(self.tree, other)));
                ControlFlow::Continue(())
            },
        );
    }
}

/// The rows that are in no cluster yet.
struct Free {
    lanes: Vec<AtomicU32>,
    /// For each node, its tiles that have such a row.
    tiles: Vec<AtomicU32>,
}

impl Free {
    fn all(tree: &Tree) -> Self {
        let count = tree.tiles.count();
        let mut tiles = vec![0; 2 * count];
        (0..count).flat_map(|tile| tree.path(tile)).for_each(|node| tiles[node.index] += 1);
        Self {
            lanes: (0..count).map(|tile| tree.tiles.filled(tile).into()).collect(),
            tiles: tiles.into_iter().map(AtomicU32::new).collect(),
        }
    }

    fn any_under(&self, node: Node) -> bool {
        self.tiles[node.index].load(Relaxed) > 0
    }

    /// True for the one caller that gets the row.
    fn take(&self, tree: &Tree, position: usize) -> bool {
        let (tile, bit) = (position / LANES, 1 << (position % LANES));
        let before = self.lanes[tile].fetch_and(!bit, Relaxed);
        if before == bit {
            for node in tree.path(tile) {
                self.tiles[node.index].fetch_sub(1, Relaxed);
            }
        }
        before & bit != 0
    }
}

/// Writes a new label, above all in `labels`, for each cluster of the tree's rows. Advances the
/// job by two units a row.
///
/// Clusters start from core rows in the table's order, and each is grown to its end before the
/// next. Threads race only within a cluster, so they cannot change the result.
pub fn cluster(
    job: &Job,
    tree: &Tree,
    rule: &impl Neighbourhood,
    min_samples: usize,
    labels: &mut [i32],
) -> Result<()> {
    let search = Search { tree, rule };
    let roles = tree.map(job, |at| search.role(at, min_samples))?;
    let core: Vec<bool> = roles.iter().map(|role| matches!(role, Role::Core)).collect();
    let listed = roles.iter().enumerate().filter_map(|(position, role)| match role {
        Role::Listed(neighbours) => Some((position, neighbours)),
        _ => None,
    });
    let mut seeds: Vec<usize> = (0..core.len()).filter(|&position| core[position]).collect();
    seeds.sort_unstable_by_key(|&position| tree.order[position]);
    job.advance((core.len() - seeds.len()) as u64);

    let free = Free::all(tree);
    for (position, _) in listed.clone() {
        free.take(tree, position);
    }
    let first_label = labels.iter().copied().max().unwrap_or(NOISE) + 1;
    for (label, seed) in
        (first_label..).zip(seeds.into_iter().filter(|&seed| free.take(tree, seed)))
    {
        let mut frontier = vec![seed];
        while !frontier.is_empty() {
            frontier.iter().for_each(|&position| labels[tree.order[position]] = label);
            frontier.retain(|&position| core[position]);
            let batches: Vec<_> = frontier.chunks(LANES).collect();
            let taken = job.map(batches.len(), |batch| {
                let mut taken = Vec::new();
                for &position in batches[batch] {
                    job.check()?;
                    search.take_neighbours(position, &free, &mut taken);
                }
                job.advance(batches[batch].len() as u64);
                Ok(taken)
            })?;
            frontier = taken.concat();
        }
    }
    // A border row belongs to the first cluster that would have reached it.
    for (position, neighbours) in listed {
        let cores = neighbours.iter().map(|&other| other as usize).filter(|&other| core[other]);
        if let Some(label) = cores.map(|other| labels[tree.order[other]]).min() {
            labels[tree.order[position]] = label;
        }
    }
    Ok(())
}
