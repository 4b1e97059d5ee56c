//! The orders that are worth measuring, from a few runs of rows in each.

use super::Order;
use super::runs::{Runs, known_codes, quantiles};
use super::signal::Signal;
use crate::data::coded::Kind;
use crate::data::{Coded, Table};
use crate::rank::quantile;
use crate::{Job, Result};

/// Fewer values than this are categories to be compared, such as regions, and not a sample of units.
/// It is also the usual least number of clusters for a robust variance.
pub const MANY: usize = 30;
/// The least number of units that two numeric columns with the same ties give away.
const FEW: usize = 8;
/// The part of a target's variance that neighbours must share. A straight trend leaves 1/256 of it
/// within a 16th of an order, and 1/64 within the 8th that a pair of columns is compared on.
const LEAST_SHARED: f64 = 0.01;
const LEAST_SHARED_IN_PLANE: f64 = 0.03;
/// A random walk may share less, but its neighbours resemble each other by more than this. In a
/// single target that could also be a descriptor which determines it.
const WALK: f64 = 0.9;
/// From this many rows, the pairs within a tie far outnumber the neighbours.
const LARGE_TIE: usize = 8;
/// The cells of the second column of a pair, and how many of them make a coarse one.
const CELLS: usize = 64;
const MERGED: usize = 8;
/// Pairs are of columns near each other in the table, as latitude and longitude are.
const MOST_PAIRS: usize = 256;
/// The most orders of each sort to measure on all rows.
const MOST_SUSPECTS: usize = 3;

pub struct Suspect {
    pub order: Order,
    /// The one or two signals that show it most.
    pub signals: Vec<usize>,
    /// Whether other columns are constant within its ties.
    pub has_units: bool,
    /// The resemblance of neighbours as a correlation, where it is beyond doubt; else 0.
    resemblance: f64,
}

/// The scores of one signal, run by run.
type Scores = Vec<Vec<f32>>;

impl Suspect {
    /// From the variance among `near` rows and among `far` ones in each part of the order, for each
    /// signal. The median over the parts ignores a step or a narrow band, which is a real finding.
    fn judge(
        order: Order,
        variances: impl ExactSizeIterator<Item = Vec<[f64; 2]>>,
        pairs: usize,
        least: f64,
    ) -> Self {
        let may_be_walks = variances.len() > 1 && !matches!(order, Order::Pair(..));
        let resemblance = |parts: Vec<[f64; 2]>| {
            let of =
                |f: fn(&[f64; 2]) -> f64| quantile(&mut Vec::from_iter(parts.iter().map(f)), 0.5);
            let resemblance = of(|[near, far]| (1.0 - near / far).max(-1.0));
            let is_large = of(|[near, far]| far - near) >= least;
            if is_large || (may_be_walks && resemblance > WALK) { resemblance } else { 0.0 }
        };
        let mut each: Vec<(usize, f64)> = variances.map(resemblance).enumerate().collect();
        each.sort_by(|a, b| b.1.total_cmp(&a.1));
        each.truncate(2);
        // A median is 1.25 times as noisy as a mean. Two signals seldom pass by chance together.
        let errors = if each.len() == 2 { 3.0 } else { 4.0 };
        let weakest = each[each.len() - 1].1;
        let resemblance =
            if weakest > errors * 1.25 / (pairs as f64).sqrt() { weakest } else { 0.0 };
        let mut signals: Vec<usize> = each.iter().map(|entry| entry.0).collect();
        signals.sort_unstable();
        Self { order, signals, has_units: false, resemblance }
    }

    /// Compares the steps between neighbours with the spread in a pair of runs (von Neumann 1941).
    fn along(order: Order, runs: &Runs, scores: &[Scores]) -> Self {
        let part = |pair: &[Vec<f32>]| {
            let (mut steps, mut sum, mut squares, mut rows) = (0.0, 0.0, 0.0, 0.0);
            for run in pair {
                steps += run.windows(2).map(|two| (two[0] - two[1]).powi(2)).sum::<f32>();
                run.iter()
                    .for_each(|score| (sum, squares) = (sum + score, squares + score * score));
                rows += run.len() as f32;
            }
            [steps / (2.0 * (rows - 2.0)), (squares - sum * sum / rows) / (rows - 1.0)]
                .map(f64::from)
        };
        let variances = scores.iter().map(|scores| scores.chunks(2).map(part).collect());
        Self::judge(order, variances, runs.rows(), LEAST_SHARED)
    }

    /// As [`Self::along`], for an order with large ties: the spread within those stands for the steps.
    /// That sees a far weaker resemblance, which in a large unit still counts.
    fn within_ties(order: Order, runs: &Runs, scores: &[Scores]) -> Option<Self> {
        let ties: Vec<Vec<usize>> = runs
            .0
            .iter()
            .map(|run| run.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len).collect())
            .collect();
        let size = runs.rows() / ties.iter().map(Vec::len).sum::<usize>();
        let squares = |scores: &[f32]| {
            let mean = scores.iter().sum::<f32>() / scores.len().max(1) as f32;
            scores.iter().map(|score| f64::from(score - mean).powi(2)).sum::<f64>()
        };
        let part = |(pair, ties): (&[Vec<f32>], &[Vec<usize>])| {
            let (all, sizes) = (pair.concat(), ties.concat());
            let mut rest = &all[..];
            let within: f64 =
                sizes.iter().map(|&size| squares(rest.split_off(..size).unwrap_or_default())).sum();
            [
                within / (all.len() - sizes.len()).max(1) as f64,
                squares(&all) / (all.len() as f64 - 1.0),
            ]
        };
        let variances =
            scores.iter().map(|scores| scores.chunks(2).zip(ties.chunks(2)).map(part).collect());
        (size >= LARGE_TIE)
            .then(|| Self::judge(order, variances, runs.rows() * (size - 1) / 2, LEAST_SHARED))
    }

    /// Within each run of one column, compares the spread in fine and coarse cells of another.
    fn in_plane(
        order: Order,
        runs: &Runs,
        scores: &[Scores],
        other: &Coded,
        places: &[u8],
    ) -> Self {
        // For each coarse cell: the rows, the fine and the coarse cells in use, and for each signal
        // the sum of squares and the part of it between those fine and coarse cells.
        let mut used = [[0f32; 3]; CELLS / MERGED];
        let mut squares = vec![used; scores.len()];
        // Short runs are cut into fewer cells, for some rows to share one.
        let mask = if runs.0[0].len() < 2 * CELLS { CELLS - 2 } else { CELLS - 1 };
        let mut cells = Vec::new();
        for (index, run) in runs.0.iter().enumerate() {
            let place = |row: u32| usize::from(places[usize::from(other.codes[row as usize])]);
            cells.clear();
            cells.extend(run.iter().map(|entry| (place(entry.1) * CELLS / 256) & mask));
            let mut counts = [0f32; CELLS];
            cells.iter().for_each(|&cell| counts[cell % CELLS] += 1.0);
            let rows = merged(|cell| counts[cell]);
            let fine = merged(|cell| counts[cell].min(1.0));
            for (coarse, used) in used.iter_mut().enumerate() {
                *used = [
                    used[0] + rows[coarse],
                    used[1] + fine[coarse],
                    used[2] + rows[coarse].min(1.0),
                ];
            }
            for (scores, squares) in scores.iter().zip(&mut squares) {
                let mut sums = [[0f32; 2]; CELLS];
                for (&cell, score) in cells.iter().zip(&scores[index]) {
                    let [sum, square] = sums[cell % CELLS];
                    sums[cell % CELLS] = [sum + score, square + score * score];
                }
                let between = merged(|cell| sums[cell][0] * sums[cell][0] / counts[cell].max(1.0));
                let (totals, all) = (merged(|cell| sums[cell][0]), merged(|cell| sums[cell][1]));
                for (coarse, own) in squares.iter_mut().enumerate() {
                    let wide = totals[coarse] * totals[coarse] / rows[coarse].max(1.0);
                    *own = [own[0] + all[coarse], own[1] + between[coarse], own[2] + wide];
                }
            }
        }
        let freedoms = used.map(|[rows, fine, coarse]| [rows - fine, rows - coarse]);
        // Columns that nearly repeat each other span no plane: a run of one stays in a cell or two.
        let is_plane = used.iter().map(|used| used[2]).sum::<f32>() >= 3.0 * runs.0.len() as f32;
        let is_known = |[near, far]: &[f32; 2]| is_plane && *near >= 2.0 && near < far;
        let pairs = freedoms
            .iter()
            .filter(|f| is_known(f))
            .map(|[near, far]| near * far / (far - near) / 2.0);
        let variances = squares.iter().map(|squares| {
            let parts = freedoms.iter().zip(squares).filter(|part| is_known(part.0));
            parts
                .map(|([near, far], [all, fine, coarse])| {
                    [(all - fine) / near, (all - coarse) / far].map(f64::from)
                })
                .collect()
        });
        Self::judge(order, variances, pairs.sum::<f32>() as usize, LEAST_SHARED_IN_PLANE)
    }
}

/// The sum over each coarse cell.
#[inline(always)]
fn merged(cell: impl Fn(usize) -> f32) -> [f32; CELLS / MERGED] {
    let mut sums = [0.0; CELLS / MERGED];
    for fine in 0..MERGED {
        (0..CELLS / MERGED).for_each(|coarse| sums[coarse] += cell(coarse * MERGED + fine));
    }
    sums
}

/// Whether a target nearly always moves one way. A table that is sorted by it has neighbours that
/// resemble each other, however independent they were drawn.
fn is_sorted(scores: &Scores) -> bool {
    let steps = || scores.iter().flat_map(|run| run.windows(2));
    let [rises, falls] =
        [1.0, -1.0].map(|sign| steps().filter(|two| sign * (two[1] - two[0]) > 0.0).count());
    20 * rises.min(falls) < rises.max(falls)
}

/// The columns that are constant within the ties of an order, yet no mere function of it such as a
/// band of ages; and how many of those are numbers that differ from tie to tie.
fn attributes(runs: &Runs, table: &Table, own: Option<usize>) -> (usize, usize) {
    let all = runs.0.concat();
    let ties: Vec<&[(u64, u32)]> = all.chunk_by(|a, b| a.0 == b.0).collect();
    let tied = all.len() - ties.len();
    if 10 * tied < all.len() || ties.len() < FEW {
        return (0, 0);
    }
    let (mut found, mut fine) = (0, 0);
    for (_, column) in table.columns.iter().enumerate().filter(|(index, _)| Some(*index) != own) {
        let code = |entry: &(u64, u32)| column.coded.codes[entry.1 as usize];
        let differs = |two: &&[(u64, u32)]| two[0].0 == two[1].0 && code(&two[0]) != code(&two[1]);
        let misses = all.windows(2).filter(differs).take(tied / 20 + 1).count();
        if misses > tied / 20 {
            continue;
        }
        let mut codes: Vec<u16> = ties.iter().map(|tie| code(&tie[0])).collect();
        codes.dedup();
        let changes = codes.len() - 1;
        let is_ordered = matches!(column.coded.kind, Kind::Ordered { .. });
        let turns = if is_ordered {
            codes.windows(3).filter(|three| (three[0] < three[1]) != (three[1] < three[2])).count()
        } else {
            codes.sort_unstable();
            codes.dedup();
            changes + 1 - codes.len()
        };
        if 20 * misses * ties.len() <= changes * tied && turns >= (ties.len() / 10).max(2) {
            found += 1;
            fine += usize::from(is_ordered && 10 * changes >= 8 * ties.len());
        }
    }
    (found, fine)
}

/// Whether some numeric column moves far less within the ties of an order than between them, as
/// the size of a city does over the years.
fn has_slow_column(runs: &Runs, table: &Table) -> bool {
    /// Steps of half the usual size mean a correlation of 0.75 within a tie.
    const SLOW: f64 = 0.5;
    let all = runs.0.concat();
    let is_slow = |coded: &Coded| {
        let places = quantiles(coded);
        let step = |a: &(u64, u32), b: &(u64, u32)| {
            let [a, b] = [a, b].map(|entry| places[usize::from(coded.codes[entry.1 as usize])]);
            f64::from(a.abs_diff(b))
        };
        let tied: Vec<f64> = all
            .windows(2)
            .filter(|two| two[0].0 == two[1].0)
            .map(|two| step(&two[0], &two[1]))
            .collect();
        let apart: f64 = all.iter().zip(all.iter().rev()).map(|(a, b)| step(a, b)).sum();
        tied.iter().sum::<f64>() / (tied.len() as f64) < SLOW * apart / all.len() as f64
    };
    table
        .columns
        .iter()
        .any(|column| matches!(column.coded.kind, Kind::Ordered { .. }) && is_slow(column.coded))
}

/// Those that give units away first, then the others by the resemblance of their neighbours.
pub fn suspects(table: &Table, signals: &[Signal], job: &Job) -> Result<Vec<Suspect>> {
    if table.rows < 2 * MANY {
        return Ok(Vec::new());
    }
    let scores_of = |runs: &Runs| -> Vec<Scores> {
        let run = |signal: &Signal, run: &[(u64, u32)]| {
            run.iter().map(|e| signal.at(e.1 as usize) as f32).collect()
        };
        signals.iter().map(|signal| runs.0.iter().map(|rows| run(signal, rows)).collect()).collect()
    };
    let values =
        |coded: &Coded| coded.counts[..known_codes(coded)].iter().filter(|&&c| c > 0).count();
    let is_ordered = |coded: &Coded| matches!(coded.kind, Kind::Ordered { .. });
    let coded = |column: usize| table.columns[column].coded;
    // Few rows share a bucket, so a short column of distinct values has few.
    let many = MANY.min(table.rows / 6);
    let fine: Vec<usize> = (0..table.columns.len())
        .filter(|&c| is_ordered(coded(c)) && values(coded(c)) >= many)
        .collect();
    let places: Vec<Vec<u8>> = fine.iter().map(|&column| quantiles(coded(column))).collect();
    let each = job.map(table.columns.len() + 2, |column| {
        if column == table.columns.len() {
            let runs = Runs::of_position(table.rows);
            let scores = scores_of(&runs);
            let is_sorted = scores.iter().any(is_sorted);
            return Ok(Vec::from_iter(
                (!is_sorted).then(|| Suspect::along(Order::Position, &runs, &scores)),
            ));
        }
        if column > table.columns.len() {
            let runs = Runs::of_targets(signals);
            let is_varied = runs.0[0].chunk_by(|a, b| a.0 == b.0).count() >= MANY;
            let has_units = is_varied && 2 * attributes(&runs, table, None).0 > table.columns.len();
            let signals = (0..signals.len().min(2)).collect();
            return Ok(vec![Suspect {
                order: Order::Targets,
                signals,
                has_units,
                resemblance: 0.0,
            }]);
        }
        let count = values(coded(column));
        if count < if is_ordered(coded(column)) { FEW } else { MANY } {
            return Ok(Vec::new());
        }
        let runs = Runs::of_column(table.columns[column], table.rows);
        if runs.rows() < 2 * MANY {
            return Ok(Vec::new());
        }
        let mut scores = scores_of(&runs);
        // A target that the column puts in order, as in a scan it does itself, shows nothing.
        scores.iter_mut().filter(|own| is_sorted(own)).flatten().for_each(|run| run.fill(0.0));
        let (any, numbers) = attributes(&runs, table, Some(column));
        let order = Order::Column(column);
        let tied =
            Suspect::within_ties(order, &runs, &scores).filter(|tied| tied.resemblance > 0.0);
        let along = tied.unwrap_or_else(|| Suspect::along(order, &runs, &scores));
        let is_label = !is_ordered(coded(column));
        let has_units = match count >= MANY {
            true => {
                any > 0 || (is_label && along.resemblance > 0.0 && has_slow_column(&runs, table))
            }
            false => numbers > 0,
        };
        let mut suspects = vec![Suspect { has_units, ..along }];
        let Ok(place) = fine.binary_search(&column) else {
            suspects.retain(|_| has_units);
            return Ok(suspects);
        };
        let others =
            fine.iter().zip(&places).skip(place + 1).take((MOST_PAIRS / fine.len()).max(1));
        suspects.extend(others.map(|(&other, places)| {
            Suspect::in_plane(Order::Pair(column, other), &runs, &scores, coded(other), places)
        }));
        Ok(suspects)
    })?;
    // What one column shows alone, it also shows beside any other.
    let alone: Vec<f64> =
        each.iter().map(|own| own.first().map_or(0.0, |s| s.resemblance)).collect();
    let is_new = |suspect: &Suspect| match suspect.order {
        Order::Pair(a, b) => suspect.resemblance > 1.25 * alone[a].max(alone[b]),
        _ => true,
    };
    let (mut units, mut others): (Vec<_>, Vec<_>) =
        each.into_iter().flatten().filter(is_new).partition(|s| s.has_units);
    // Copies are named as such, and labels make better names of units than measurements do.
    units.sort_by_key(|suspect| match suspect.order {
        Order::Column(column) => 1 + u8::from(is_ordered(coded(column))),
        _ => 0,
    });
    let spare = units.split_off(MOST_SUSPECTS.min(units.len()));
    others.extend(spare);
    others.retain(|suspect| suspect.resemblance > 0.0);
    others.sort_by(|a, b| b.resemblance.total_cmp(&a.resemblance));
    // Of pairs the best will do: the others mostly see the same neighbours.
    let mut has_pair = false;
    others.retain(|s| {
        !(matches!(s.order, Order::Pair(..)) && std::mem::replace(&mut has_pair, true))
    });
    units.extend(others.into_iter().take(MOST_SUSPECTS));
    Ok(units)
}
