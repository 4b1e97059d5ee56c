//! The rows in cells of one or two descriptors, and the boxes of cells that are compared.

use std::cmp::Reverse;
use std::ops::Range;

use crate::data::Coded;
use crate::data::coded::Kind;
use crate::inference::tails::normal_quantile;

/// The most rows that are centred together. Their buffers stay in the cache, and each run loses
/// under 1% of its rows' worth.
pub const RUN: usize = 256;

/// One descriptor in a few cells. Rows without a value, or with a rare level, are left out: it
/// cannot be held fixed in them, and they would differ from the other cells for that alone.
pub struct Axis {
    pub descriptor: usize,
    pub size: usize,
    /// For each code, its cell and its normal score, which is 0 without an order. Cell number
    /// `size` is for the rows that are left out.
    codes: Vec<(u16, f32)>,
    /// The runs of cells that one condition selects.
    spans: Vec<Range<usize>>,
    pub is_nominal: bool,
}

impl Axis {
    /// For a descriptor by itself: octiles, with tails that halve down to the finest buckets.
    pub fn fine(descriptor: usize, coded: &Coded, min_size: usize) -> Self {
        const MOST_LEVELS: usize = 512;
        let rows = f64::from(coded.counts.iter().sum::<u32>());
        let tails = (4..8).map(|i| 0.5f64.powi(i)).filter(|share| share * rows >= min_size as f64);
        let octiles = (1..8).map(|i| f64::from(i) / 8.0);
        let shares: Vec<f64> = tails.flat_map(|tail| [tail, 1.0 - tail]).chain(octiles).collect();
        Self::new(descriptor, coded, &shares, MOST_LEVELS, true)
    }

    /// For a descriptor beside another: `side` cells of equal size.
    pub fn coarse(descriptor: usize, coded: &Coded, side: usize) -> Self {
        let shares: Vec<f64> = (1..side).map(|i| i as f64 / side as f64).collect();
        Self::new(descriptor, coded, &shares, 2 * side, false)
    }

    /// The rows without a value, and the others.
    pub fn nulls(descriptor: usize, coded: &Coded) -> Self {
        let codes = (0..=coded.null()).map(|code| (u16::from(code != coded.null()), 0.0)).collect();
        Self {
            descriptor,
            size: 2,
            codes,
            spans: std::iter::once(0..1).collect(),
            is_nominal: false,
        }
    }

    fn new(descriptor: usize, coded: &Coded, shares: &[f64], levels: usize, alone: bool) -> Self {
        let counts = &coded.counts[..coded.counts.len() - 1];
        let is_nominal = matches!(coded.kind, Kind::Nominal { .. });
        let (mut codes, mut spans, size);
        if is_nominal {
            let mut commonest: Vec<usize> = (0..coded.levels().len()).collect();
            commonest.sort_by_key(|&code| Reverse(counts[code]));
            commonest.truncate(levels);
            (size, codes) = (commonest.len(), vec![(commonest.len() as u16, 0.0); counts.len()]);
            commonest.iter().zip(0..).for_each(|(&code, cell)| codes[code].0 = cell);
            spans = (0..commonest.len()).map(|cell| cell..cell + 1).collect();
        } else {
            let total = f64::from(counts.iter().sum::<u32>().max(1));
            let mut below = vec![0.0];
            counts.iter().for_each(|&rows| below.push(below[below.len() - 1] + f64::from(rows)));
            let inner = || below.iter().copied().filter(|&rows| rows > 0.0 && rows < total);
            let nearest = |share: &f64| {
                inner()
                    .min_by(|a, b| (a - share * total).abs().total_cmp(&(b - share * total).abs()))
            };
            let mut cuts: Vec<f64> = shares.iter().filter_map(nearest).collect();
            cuts.sort_by(f64::total_cmp);
            cuts.dedup();
            let code = |ends: &[f64]| {
                let middle = (ends[0].midpoint(ends[1]) + 0.5) / (total + 1.0);
                (cuts.partition_point(|&cut| cut <= ends[0]) as u16, normal_quantile(middle) as f32)
            };
            (size, codes) = (cuts.len() + 1, below.windows(2).map(code).collect());
            spans = (1..size).map(|cut| 0..cut).collect::<Vec<_>>();
            // Alone, the rows above a cut are the rest of those below it.
            if !alone {
                spans.extend((1..size).map(|cut| cut..size));
            }
            // An interval that leaves only a thin tail is nearly a half-line.
            let central =
                (1..size).filter(|&cut| alone && (0.1..0.9).contains(&(cuts[cut - 1] / total)));
            let central: Vec<usize> = central.collect();
            for (place, &low) in central.iter().enumerate() {
                spans.extend(central[place + 1..].iter().map(|&high| low..high));
            }
        }
        codes.push((size as u16, 0.0));
        Self { descriptor, size, codes, spans, is_nominal }
    }
}

/// A row, and where it lies along each axis: centred, orthogonal and of length 1 within its run.
#[derive(Clone, Copy, Default)]
pub struct Point {
    pub row: u32,
    pub along: [f32; 2],
}

/// Rows of one cell that are centred together.
pub struct Run {
    pub cell: usize,
    pub points: Range<usize>,
    /// The degrees of freedom that the centring takes.
    pub lost: f32,
}

pub struct Grid {
    pub descriptors: Vec<usize>,
    /// The cells along each axis. Cell `(i, j)` is number `i * shape[1] + j`.
    pub shape: [usize; 2],
    pub points: Vec<Point>,
    pub runs: Vec<Run>,
    pub boxes: Vec<[Range<usize>; 2]>,
    /// Whether the boxes are the levels of one column.
    pub has_levels: bool,
}

impl Grid {
    /// The first `rows` rows on up to two axes, each with its column's codes.
    pub fn new(axes: &[(&Axis, &[u16])], rows: usize, min_size: usize) -> Self {
        let shape = [0, 1].map(|i| axes.get(i).map_or(1, |(axis, _)| axis.size));
        let place = |i: usize, row: usize| match axes.get(i) {
            Some((axis, codes)) => axis.codes[usize::from(codes[row])],
            None => (0, 0.0),
        };
        // The rows that are left out go to one more cell at the end.
        let count = shape[0] * shape[1];
        let locate = |row: usize| {
            let (a, b) = (place(0, row), place(1, row));
            let (i, j) = (usize::from(a.0), usize::from(b.0));
            (if (i < shape[0]) & (j < shape[1]) { i * shape[1] + j } else { count }, [a.1, b.1])
        };
        let mut starts = vec![0; count + 2];
        for row in 0..rows {
            starts[locate(row).0 + 1] += 1;
        }
        (1..starts.len()).for_each(|cell| starts[cell] += starts[cell - 1]);
        let (mut points, mut next) = (vec![Point::default(); rows], starts.clone());
        for row in 0..rows {
            let (cell, along) = locate(row);
            points[next[cell]] = Point { row: row as u32, along };
            next[cell] += 1;
        }
        starts.pop();
        let mut runs = Vec::new();
        for (cell, ends) in starts.windows(2).enumerate() {
            let (size, count) = (ends[1] - ends[0], (ends[1] - ends[0]).div_ceil(RUN));
            for run in 0..count {
                let own = ends[0] + size * run / count..ends[0] + size * (run + 1) / count;
                runs.push(Run {
                    cell,
                    lost: orthonormalise(&mut points[own.clone()]),
                    points: own,
                });
            }
        }

        let whole = 0..1;
        let spans =
            |i: usize| axes.get(i).map_or(std::slice::from_ref(&whole), |(axis, _)| &axis.spans);
        let mut boxes = Vec::new();
        for (down, across) in spans(0).iter().flat_map(|a| spans(1).iter().map(move |b| (a, b))) {
            let line =
                |i: usize| starts[i * shape[1] + across.end] - starts[i * shape[1] + across.start];
            let size: usize = down.clone().map(line).sum();
            if size.min(starts[count] - size) >= min_size.max(1) {
                boxes.push([down.clone(), across.clone()]);
            }
        }
        let descriptors = axes.iter().map(|(axis, _)| axis.descriptor).collect();
        let has_levels = matches!(axes, [(axis, _)] if axis.is_nominal);
        Self { descriptors, shape, points, runs, boxes, has_levels }
    }
}

/// Gram-Schmidt on a constant and the two coordinates. Returns how many of the three are left.
fn orthonormalise(points: &mut [Point]) -> f32 {
    /// Neighbouring buckets' scores differ by 0.01, so a sum of squares below this is rounding.
    const ROUNDING: f64 = 1e-6;
    let mut sums = [0.0; 5];
    for point in &*points {
        let (s, t) = (f64::from(point.along[0]), f64::from(point.along[1]));
        sums = [sums[0] + s, sums[1] + t, sums[2] + s * s, sums[3] + s * t, sums[4] + t * t];
    }
    let means = [0, 1].map(|i| sums[i] / points.len() as f64);
    let (ss, st) = (sums[2] - sums[0] * means[0], sums[3] - sums[0] * means[1]);
    let slope = if ss > ROUNDING { st / ss } else { 0.0 };
    let squares = [ss, sums[4] - sums[1] * means[1] - slope * st];
    let scales = squares.map(|sum| if sum > ROUNDING { sum.sqrt().recip() as f32 } else { 0.0 });
    for point in points {
        let (s, t) = (point.along[0] - means[0] as f32, point.along[1] - means[1] as f32);
        point.along = [s * scales[0], (t - slope as f32 * s) * scales[1]];
    }
    1.0 + scales.iter().filter(|&&scale| scale > 0.0).count() as f32
}
