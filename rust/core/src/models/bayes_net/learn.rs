//! The Bayesian network with the best BIC, found exactly (Silander and Myllymäki 2006).

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashMap;

const MOST_PARENTS: u32 = 3;

/// `n ln n` for the counts that most cells have.
static SMALL_TERMS: LazyLock<Vec<f64>> = LazyLock::new(|| (0..4096).map(term).collect());

fn term(count: u32) -> f64 {
    f64::from(count) * f64::from(count.max(1)).ln()
}

/// The parents of each node, as a set of bits.
#[derive(Clone)]
pub struct Network(pub Vec<usize>);

impl Network {
    pub fn edges(&self) -> Vec<(usize, usize)> {
        let nodes = 0..self.0.len();
        let pairs = nodes.clone().flat_map(|from| nodes.clone().map(move |to| (from, to)));
        pairs.filter(|&(from, to)| self.0[to] >> from & 1 == 1).collect()
    }

    /// Whether two nodes are adjacent, and whether they are not but share a child.
    fn relation(&self, a: usize, b: usize) -> (bool, bool) {
        let adjacent = (self.0[a] >> b | self.0[b] >> a) & 1 == 1;
        (adjacent, !adjacent && self.0.iter().any(|parents| (parents >> a & parents >> b) & 1 == 1))
    }

    /// The pairs of nodes that relate differently in the two networks.
    pub fn differences(&self, other: &Self) -> Vec<(usize, usize)> {
        let pairs = (0..self.0.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        pairs.filter(|&(a, b)| self.relation(a, b) != other.relation(a, b)).collect()
    }
}

/// A numbering of the value combinations of some nodes.
#[derive(Clone)]
pub struct Margin {
    /// The number of each pattern's combination.
    pub cell_of: Vec<u32>,
    pub cells: usize,
}

/// The distinct rows of the targets.
pub struct Patterns {
    /// For each node, its level in each pattern.
    pub levels: Vec<Vec<u32>>,
    pub arities: Vec<usize>,
    /// For each set of nodes that a family can be.
    margins: Vec<(usize, Margin)>,
}

impl Patterns {
    pub fn new(levels: Vec<Vec<u32>>) -> Self {
        let arities = levels
            .iter()
            .map(|node| node.iter().max().map_or(0, |&top| top as usize + 1))
            .collect();
        let mut patterns = Self { levels, arities, margins: Vec::new() };
        let families = (0..1usize << patterns.arities.len())
            .filter(|set| set.count_ones() <= MOST_PARENTS + 1);
        patterns.margins = families.map(|set| (set, patterns.number(set))).collect();
        patterns
    }

    pub fn count(&self) -> usize {
        self.levels[0].len()
    }

    pub fn families(&self) -> usize {
        self.margins.len()
    }

    fn members(&self, set: usize) -> impl Iterator<Item = usize> {
        let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest > 0).map(|rest| rest.trailing_zeros() as usize)
    }

    pub fn margin(&self, set: usize) -> Cow<'_, Margin> {
        match self.margins.binary_search_by_key(&set, |(set, _)| *set) {
            Ok(place) => Cow::Borrowed(&self.margins[place].1),
            Err(_) => Cow::Owned(self.number(set)),
        }
    }

    fn number(&self, set: usize) -> Margin {
        let mut numbers: HashMap<u64, u32> = HashMap::default();
        let number = |pattern: usize| {
            let digits = self
                .members(set)
                .map(|node| (self.arities[node] as u64, self.levels[node][pattern]));
            let key = digits.fold(0, |key, (base, digit)| key * base + u64::from(digit));
            let next = numbers.len() as u32;
            *numbers.entry(key).or_insert(next)
        };
        let cell_of = (0..self.count()).map(number).collect();
        Margin { cell_of, cells: numbers.len() }
    }

    /// The best network for rows with these counts of each pattern.
    pub fn learn(&self, counts: &[u32]) -> Network {
        let (nodes, sets) = (self.arities.len(), 1 << self.arities.len());
        let present: Vec<(usize, u32)> =
            counts.iter().copied().enumerate().filter(|&(_, count)| count > 0).collect();
        let small_terms = &SMALL_TERMS[..];
        let price = f64::from(counts.iter().sum::<u32>()).ln() / 2.0;
        // A family's BIC is the difference of these between the family and its parents.
        let mut worth = vec![f64::NAN; sets];
        let mut cells = Vec::new();
        for (set, margin) in &self.margins {
            let parameters: f64 =
                self.members(*set).map(|node| self.arities[node] as f64).product();
            cells.clear();
            cells.resize(margin.cells, 0u32);
            present
                .iter()
                .for_each(|&(pattern, count)| cells[margin.cell_of[pattern] as usize] += count);
            let term =
                |&count: &u32| small_terms.get(count as usize).map_or_else(|| term(count), |t| *t);
            worth[*set] = cells.iter().map(term).sum::<f64>() - price * parameters;
        }
        // Equivalent networks differ by rounding alone; the first one found stays.
        let better = |new: f64, old: f64| new > old + 1e-7;
        let mut best_parents = vec![(f64::NEG_INFINITY, 0); nodes * sets];
        for (node, best) in best_parents.chunks_exact_mut(sets).enumerate() {
            for allowed in (0..sets).filter(|allowed| allowed >> node & 1 == 0) {
                let smaller = self.members(allowed).map(|other| best[allowed ^ 1 << other]);
                let own = (worth[allowed | 1 << node] - worth[allowed], allowed);
                best[allowed] = smaller
                    .chain([own])
                    .fold(best[allowed], |old, new| if better(new.0, old.0) { new } else { old });
            }
        }
        let mut best_sink = vec![(f64::NEG_INFINITY, 0); sets];
        best_sink[0].0 = 0.0;
        for set in 1..sets {
            for sink in self.members(set) {
                let others = set ^ 1 << sink;
                let total = best_sink[others].0 + best_parents[sink * sets + others].0;
                if better(total, best_sink[set].0) {
                    best_sink[set] = (total, sink);
                }
            }
        }
        let (mut parents, mut left) = (vec![0; nodes], sets - 1);
        while left > 0 {
            let sink = best_sink[left].1;
            left ^= 1 << sink;
            parents[sink] = best_parents[sink * sets + left].1;
        }
        Network(parents)
    }
}
