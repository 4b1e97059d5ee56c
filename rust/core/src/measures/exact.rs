//! Exact null distributions that take less than a visit to every pairing.

use super::concordance::Concordance;
use super::significance::Tails;
use crate::rank::Levels;

/// Rows times inversions: enough for any result on 50 rows, and for the far tail on more.
const MOST_KENDALL_STEPS: u64 = 32_000;

/// Without ties the inversions are a sum of independent uniform counts, one for each row.
pub fn kendall_tails(pairs: &Concordance, x: &Levels, y: &Levels) -> Option<Tails> {
    let fewer = pairs.concordant.min(pairs.discordant);
    if x.has_ties() || y.has_ties() || fewer.saturating_mul(x.rows() as u64) > MOST_KENDALL_STEPS {
        return None;
    }
    let mut chances = vec![0.0; fewer as usize + 1];
    chances[0] = 1.0;
    for rows in 2..=x.rows() {
        let (mut total, share) = (0.0, 1.0 / rows as f64);
        for chance in &mut chances {
            total += *chance * share;
            *chance = total;
        }
        (rows..chances.len()).rev().for_each(|k| chances[k] -= chances[k - rows]);
    }
    let near: f64 = chances.iter().sum();
    let far = (1.0 - near + chances[fewer as usize]).min(1.0);
    Some(if fewer == pairs.discordant { (far, near) } else { (near, far) })
}

/// Counts the pairings by their sum of rank products. The first k rows of x take some subset of the
/// rows of y, and what can follow depends on that subset alone. Ties are allowed.
pub fn spearman_tails(x: &Levels, y: &Levels) -> Tails {
    let ranks = |side: &Levels| -> Vec<usize> {
        let above_least = |&level: &u32| (side.centred_rank(level) - side.centred_rank(0)) as usize;
        let halve = side.counts().all(|count| count % 2 == 1);
        side.dense.iter().map(|level| above_least(level) >> usize::from(halve)).collect()
    };
    let (mut a, b) = (ranks(x), ranks(y));
    let observed: usize = a.iter().zip(&b).map(|(a, b)| a * b).sum();
    a.sort_unstable();
    // For each subset: its least sum, and the number of pairings for each sum from there on.
    let mut subsets: Vec<(usize, Vec<f64>)> = vec![(0, vec![1.0])];
    for subset in 1usize..1 << a.len() {
        let rank = a[subset.count_ones() as usize - 1];
        let sources = || {
            (0..b.len()).filter(|row| subset >> row & 1 == 1).map(|row| {
                let (least, counts) = &subsets[subset ^ 1 << row];
                (least + rank * b[row], counts)
            })
        };
        let least = sources().map(|(start, _)| start).min().unwrap_or(0);
        let end = sources().map(|(start, counts)| start + counts.len()).max().unwrap_or(0);
        let mut merged = vec![0.0; end - least];
        for (start, counts) in sources() {
            merged[start - least..].iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
        subsets.push((least, merged));
    }
    let (least, counts) = &subsets[subsets.len() - 1];
    tails_at(counts, observed - least)
}

/// With two values in each column, every signed measure rises with one cell of the table, which is
/// hypergeometric: Fisher's exact test.
pub fn fourfold_tails(x: &Levels, y: &Levels) -> Tails {
    let (n, a, b) = (x.rows() as f64, f64::from(x.starts[1]), f64::from(y.starts[1]));
    let least = (a + b - n).max(0.0);
    let observed =
        x.dense.iter().zip(&y.dense).filter(|&(x, y)| x | y == 0).count() - least as usize;
    let mut logs = vec![0.0];
    for step in 0..(a.min(b) - least) as usize {
        let k = least + step as f64;
        logs.push(logs[step] + ((a - k) * (b - k) / ((k + 1.0) * (n - a - b + k + 1.0))).ln());
    }
    let peak = logs.iter().copied().fold(0.0, f64::max);
    tails_at(&logs.iter().map(|log| (log - peak).exp()).collect::<Vec<_>>(), observed)
}

fn tails_at(weights: &[f64], observed: usize) -> Tails {
    let share = |part: &[f64]| part.iter().sum::<f64>() / weights.iter().sum::<f64>();
    (share(&weights[..=observed]), share(&weights[observed..]))
}
