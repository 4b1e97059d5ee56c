//! Starts for rules that neither of their columns shows alone, such as an exclusive or: every pair
//! of columns on a coarse grid.

use std::ops::Range;

use super::fitter::{Fitter, Proposal};
use super::terms::Buckets;
use crate::Result;
use crate::data::coded::Kind;
use crate::data::{Description, Test};

/// The cells along an ordered column. The nearest cut then keeps three quarters of a box's z².
const OCTILES: usize = 8;
/// The most cells along a column, so that a cell of the grid is a byte.
const SIDE: usize = 16;
/// Influence is clipped here, in standard deviations, as the grid keeps no sums of squares.
const CLIP: f64 = 4.0;
/// A count and a sum share one integer: the count in these low bits, the sum in 1/256ths above.
const COUNT_BITS: u32 = 32;

/// One column on the grid.
struct Axis {
    column: usize,
    /// The cell of each of the rows.
    cells: Vec<u8>,
    size: usize,
    /// The runs of cells that a box may span, with their tests.
    spans: Vec<(Range<usize>, Vec<Test>)>,
}

impl Axis {
    fn new(fitter: &Fitter, column: usize) -> Self {
        let coded = fitter.scope.coded(column);
        let (mut spans, mut cell_of) = (Vec::new(), vec![u8::MAX; coded.counts.len()]);
        let mut size = 0;
        match &coded.kind {
            Kind::Ordered { edges } => {
                let counts: Vec<[f64; 1]> = coded.counts.iter().map(|&n| [n.into()]).collect();
                let buckets = Buckets::new(&counts);
                let step = buckets.before[buckets.count()][0] / OCTILES as f64;
                let octile = |place: usize| match buckets.count() {
                    ..=OCTILES => place,
                    _ => {
                        ((buckets.before[place][0] + buckets.before[place + 1][0]) / 2.0 / step)
                            as _
                    }
                };
                let cuts: Vec<_> =
                    (1..buckets.count()).filter(|&p| octile(p) > octile(p - 1)).collect();
                size = cuts.len() + 1;
                for (place, &code) in buckets.codes.iter().enumerate() {
                    cell_of[code] = cuts.partition_point(|&cut| cut <= place) as u8;
                }
                for (&cut, cell) in cuts.iter().zip(1..) {
                    spans.push((0..cell, buckets.tests(edges, &(0..cut))));
                    spans.push((cell..size, buckets.tests(edges, &(cut..buckets.count()))));
                }
            }
            Kind::Nominal { levels } => {
                let mut levels: Vec<u16> = (0..levels.len() as u16).collect();
                levels.sort_by_key(|&level| std::cmp::Reverse(coded.counts[usize::from(level)]));
                for level in levels.into_iter().take(SIDE - 2) {
                    cell_of[usize::from(level)] = size as u8;
                    spans.push((size..size + 1, vec![Test::In([level].into())]));
                    size += 1;
                }
            }
        }
        if coded.has_nulls() {
            cell_of[usize::from(coded.null())] = size as u8;
            spans.push((size..size + 1, vec![Test::Null]));
            size += 1;
        }
        let cell = |&row: &u32| cell_of[usize::from(coded.codes[row as usize])].min(size as u8);
        Self { column, cells: fitter.scope.rows.iter().map(cell).collect(), size, spans }
    }
}

/// The best box of each pair that is worth more than either of its columns alone; best first.
/// Of more than `beam_width` columns, those with the best `singles` are paired.
pub fn screen(fitter: &Fitter, columns: &[usize], singles: &[Proposal]) -> Result<Vec<Proposal>> {
    let alone = |column: usize| {
        singles.iter().find(|s| s.rule.mentions(column)).map_or(f64::NEG_INFINITY, |s| s.worth)
    };
    let most = fitter.scope.settings.beam_width.max(2);
    let columns: Vec<usize> = match columns.len() > most {
        true => singles.iter().take(most).map(|single| single.rule.columns()[0]).collect(),
        false => columns.to_vec(),
    };
    let pack = |&row: &u32| {
        let value = fitter.influence.sums(row as usize)[1].clamp(-CLIP, CLIP);
        (((256.0 * value) as i64) << COUNT_BITS) + 1
    };
    let packed: Vec<i64> = fitter.scope.rows.iter().map(pack).collect();
    let axes = fitter.job.map(columns.len(), |place| Ok(Axis::new(fitter, columns[place])))?;
    let boxes = fitter.job.map(axes.len(), |first| {
        let start = |b: &Axis| {
            let a = &axes[first];
            let ([i, j], sums) = best_box(fitter, [a, b], &packed)?;
            let rule = Description::default().with(a.column, a.spans[i].1.clone());
            Some(fitter.rated(rule.with(b.column, b.spans[j].1.clone()), sums))
        };
        Ok(axes[..first].iter().filter_map(start).collect::<Vec<_>>())
    })?;
    let mut boxes = boxes.concat();
    // The coarse grid loses some of a box's z², so a near miss still counts.
    let gains = |start: &Proposal| {
        let slack = fitter.scope.price(&start.rule) / 4.0;
        start.rule.columns().iter().all(|&column| start.worth + slack > alone(column))
    };
    boxes.retain(gains);
    boxes.sort_by(|a, b| b.worth.total_cmp(&a.worth));
    boxes.truncate(8);
    Ok(boxes.into_iter().map(|b| fitter.rated(b.rule.clone(), fitter.sums(&b.rule))).collect())
}

fn best_box(fitter: &Fitter, [a, b]: [&Axis; 2], packed: &[i64]) -> Option<([usize; 2], [f64; 4])> {
    // Rows take four grids in turn, so that one seldom waits on the row before.
    let mut grids = [[0i64; SIDE * SIDE]; 4];
    let (terms, rest) = packed.as_chunks::<8>();
    for ((i, j), terms) in a.cells.as_chunks().0.iter().zip(b.cells.as_chunks().0).zip(terms) {
        let cells = (u64::from_le_bytes(*i) << 4 | u64::from_le_bytes(*j)).to_le_bytes();
        for turn in 0..8 {
            grids[turn % 4][usize::from(cells[turn])] += terms[turn];
        }
    }
    for (term, row) in rest.iter().zip(8 * terms.len()..) {
        grids[0][usize::from(a.cells[row] << 4 | b.cells[row])] += term;
    }
    let mut before = [[0i64; SIDE + 1]; SIDE + 1];
    for i in 0..=a.size {
        let mut line = 0;
        for j in 0..=b.size {
            line += grids.iter().map(|grid| grid[i * SIDE + j]).sum::<i64>();
            before[i + 1][j + 1] = before[i][j + 1] + line;
        }
    }
    let unpack = |both: i64| (f64::from(both as u32), (both >> COUNT_BITS) as f64 / 256.0);
    let (rows, all) = unpack(before[a.size + 1][b.size + 1]);
    let (mut bar, mut best) = (0.0, None);
    for (i, (down, _)) in a.spans.iter().enumerate() {
        let (low, high) = (&before[down.start], &before[down.end]);
        for (j, (across, _)) in b.spans.iter().enumerate() {
            let (size, sum) =
                unpack(high[across.end] - high[across.start] - low[across.end] + low[across.start]);
            // Clipping has moved the mean.
            let sums = [size, sum - size * (all / rows), 0.0, 0.0];
            if fitter.test.may_exceed(sums, bar) && fitter.test.allows(sums) {
                (bar, best) = (fitter.test.pooled(sums), Some(([i, j], sums)));
            }
        }
    }
    best
}
