//! An unusual dependence structure among nominal targets (Duivesteijn, Knobbe, Feelders and van
//! Leeuwen 2010): `sqrt(H(n / N))` times the share of node pairs that relate differently.

mod learn;

use foldhash::HashMap;
use learn::{Network, Patterns};
use serde::Deserialize;

use super::{Fit, Model, Score, Traits};
use crate::data::{Cover, Parent, Sample, Split};
use crate::inference::tails::chi_squared_tail;
use crate::{Error, Job, Result};

const MOST_NODES: usize = 10;
const MOST_LEVELS: usize = 50;
const MOST_PATTERNS: usize = 20_000;

#[derive(Clone, Deserialize)]
pub struct BayesNet {}

struct Fitted {
    patterns: Patterns,
    pattern_of: Vec<u32>,
    totals: Vec<u32>,
    network: Network,
}

impl BayesNet {
    pub(super) fn build(&self, sample: &Sample, _: &Job) -> Result<Box<dyn Model>> {
        let targets = &sample.targets;
        let limit = |what: &str, most: usize| {
            Err(Error::Limit(format!("A Bayesian network takes at most {most} {what}.")))
        };
        if targets.len() > MOST_NODES {
            return limit("targets", MOST_NODES);
        }
        if targets.iter().flatten().any(|&level| level >= MOST_LEVELS as f64) {
            return limit("levels in a target", MOST_LEVELS);
        }
        let mut numbers: HashMap<u64, u32> = HashMap::default();
        let mut levels = vec![Vec::new(); targets.len()];
        let number = |row: usize| {
            let key =
                targets.iter().fold(0, |key, column| key * MOST_LEVELS as u64 + column[row] as u64);
            *numbers.entry(key).or_insert_with(|| {
                levels
                    .iter_mut()
                    .zip(targets.iter())
                    .for_each(|(node, column)| node.push(column[row] as u32));
                levels[0].len() as u32 - 1
            })
        };
        let pattern_of: Vec<u32> = (0..targets[0].len()).map(number).collect();
        if numbers.len() > MOST_PATTERNS {
            return limit("distinct combinations of target values", MOST_PATTERNS);
        }
        let patterns = Patterns::new(levels);
        let totals = tally(pattern_of.iter().copied(), patterns.count());
        Ok(Box::new(Fitted { network: patterns.learn(&totals), patterns, pattern_of, totals }))
    }
}

impl Fitted {
    fn judge(&self, counts: &[u32]) -> Verdict {
        let network = self.patterns.learn(counts);
        let differences = network.differences(&self.network);
        let nodes = network.0.len();
        let distance = differences.len() as f64 / (nodes * (nodes - 1) / 2) as f64;
        let share = f64::from(counts.iter().sum::<u32>()) / self.pattern_of.len() as f64;
        let entropy = -(share * share.log2() + (1.0 - share) * (1.0 - share).log2());
        let score = entropy.sqrt() * distance;
        // A small subgroup loses edges for want of rows, so the evidence is a test of its own.
        let (mut strength, mut p_value) = (0.0, 1.0);
        for node in 0..nodes {
            let parents = network.0[node] | self.network.0[node];
            let family = parents | 1 << node;
            let differs = differences.iter().any(|&(a, b)| (family >> a & family >> b) & 1 == 1);
            if parents > 0 && (differs || differences.is_empty()) {
                let (statistic, freedom) = self.interaction(node, parents, counts);
                strength = Score::of_chi_squared(0.0, statistic, freedom).strength.max(strength);
                p_value = (chi_squared_tail(statistic, freedom) * nodes as f64).min(p_value);
            }
        }
        Verdict { network, distance, score, strength, p_value }
    }

    /// A chi-squared statistic, and its degrees of freedom, against `node` depending on `parents`
    /// alike on both sides, whatever their margins. Iterative proportional fitting gives the counts
    /// expected then. Sparse cells inflate now the likelihood ratio and now Pearson's statistic, so
    /// the smaller is taken.
    fn interaction(&self, node: usize, parents: usize, counts: &[u32]) -> (f64, usize) {
        let margin = self.patterns.margin(parents);
        let (levels, cells) = (self.patterns.arities[node], margin.cells);
        let mut seen = vec![0.0; 2 * cells * levels];
        for (pattern, (&inside, &all)) in counts.iter().zip(&self.totals).enumerate() {
            let place = margin.cell_of[pattern] as usize * levels
                + self.patterns.levels[node][pattern] as usize;
            seen[2 * place] += f64::from(inside);
            seen[2 * place + 1] += f64::from(all - inside);
        }
        let groupings: [Vec<usize>; 3] = [
            (0..seen.len()).map(|i| i / 2).collect(),
            (0..seen.len()).map(|i| i % (2 * levels)).collect(),
            (0..seen.len()).map(|i| i / (2 * levels) * 2 + i % 2).collect(),
        ];
        let sums = |values: &[f64], groups: &[usize]| {
            let mut sums = vec![0.0; values.len()];
            values.iter().zip(groups).for_each(|(value, &group)| sums[group] += value);
            sums
        };
        let goals = groupings.each_ref().map(|groups| sums(&seen, groups));
        let mut expected = vec![1.0; seen.len()];
        for _ in 0..100 {
            let mut miss: f64 = 0.0;
            for (groups, goal) in groupings.iter().zip(&goals) {
                let now = sums(&expected, groups);
                for (value, &group) in
                    expected.iter_mut().zip(groups).filter(|(value, _)| **value > 0.0)
                {
                    miss = miss.max((goal[group] - now[group]).abs());
                    *value *= goal[group] / now[group];
                }
            }
            if miss < 0.01 {
                break;
            }
        }
        let (mut ratio, mut pearson) = (0.0, 0.0);
        for (&seen, &expected) in seen.iter().zip(&expected).filter(|(_, e)| **e > 0.0) {
            ratio += if seen > 0.0 { 2.0 * seen * (seen / expected).ln() } else { 0.0 };
            pearson += (seen - expected).powi(2) / expected;
        }
        (f64::min(ratio, pearson), (levels - 1) * (cells - 1))
    }
}

struct Verdict {
    network: Network,
    distance: f64,
    score: f64,
    strength: f64,
    p_value: f64,
}

impl Verdict {
    /// In a large table only a nearly pure subgroup loses an edge, and the subgroups that lead to
    /// it all score 0. Their evidence orders them for the beam, far below any real score.
    fn for_search(&self) -> Score {
        let score = if self.distance > 0.0 { self.score } else { 1e-12 * self.strength };
        Score { score, strength: self.strength, ..Score::UNDEFINED }
    }
}

fn tally(places: impl Iterator<Item = u32>, span: usize) -> Vec<u32> {
    let mut counts = vec![0; span];
    places.for_each(|place| counts[place as usize] += 1);
    counts
}

impl Model for Fitted {
    fn traits(&self) -> Traits {
        let nodes = self.network.0.len();
        let work =
            3 * self.patterns.families() * self.patterns.count() + ((nodes * nodes) << nodes);
        Traits {
            signed: false,
            // A network like the whole table's only guides the search; see `for_search`.
            least_score: 1e-6,
            nanos_per_candidate: 3e3 + work as f64,
            ..Traits::ADDITIVE
        }
    }

    fn score(&self, parent: &Parent, splits: &[&Split], job: &Job) -> Result<Vec<Score>> {
        let count = self.patterns.count();
        let patterns = parent.cover.gather(&self.pattern_of);
        let scores = job.map(splits.len(), |index| {
            splits[index].each_tally(&patterns, count, job, |_, c| self.judge(c).for_search())
        })?;
        Ok(scores.concat())
    }

    fn fit(&self, cover: &Cover, _: &Job) -> Result<Fit> {
        let verdict =
            self.judge(&tally(cover.iter().map(|row| self.pattern_of[row]), self.patterns.count()));
        // The distance, then the adjacency matrix.
        let values = |distance: f64, network: &Network| {
            let nodes = network.0.len();
            let mut values = vec![0.0; 1 + nodes * nodes];
            values[0] = distance;
            network.edges().iter().for_each(|(from, to)| values[1 + from * nodes + to] = 1.0);
            values
        };
        let values = [values(verdict.distance, &verdict.network), values(0.0, &self.network)];
        Ok(Fit::new(verdict.score, values, verdict.p_value))
    }
}
