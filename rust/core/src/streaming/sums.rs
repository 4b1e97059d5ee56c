//! Sums over the rows of one batch, by cell. A row whose cell is past the last counts nowhere.

use fearless_simd::dispatch;

use crate::simd;

/// The sums of `w`, `w u`, `w v`, `w u²`, `w v²`, `w u v`, `w²` and 1, for weights `w`.
pub const MOMENTS: usize = 8;
/// Those, and the sums of `w² uⁱ vʲ` for each `i + j` from 0 to 4 and each `j` up to that. They
/// give the variance of any statistic of the first ones. The last lane is idle.
pub const SIDE_MOMENTS: usize = 24;

/// Rows whose terms are worked out at once. They stay in the nearest cache for every column.
const BLOCK: usize = 256;

/// Two scores and a weight for each row. A row with NaN for a score does not count.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub scores: [&'a [f64]; 2],
    pub weights: Option<&'a [f64]>,
}

impl Rows<'_> {
    /// The scores from `origin`, the weight, and 1; or zeros, for a row that does not count.
    #[inline(always)]
    fn at(&self, row: usize, origin: [f64; 2]) -> [f64; 4] {
        let (u, v) = (self.scores[0][row] - origin[0], self.scores[1][row] - origin[1]);
        let weight = self.weights.map_or(1.0, |weights| weights[row]);
        if u.is_nan() | v.is_nan() { [0.0; 4] } else { [u, v, weight, 1.0] }
    }
}

#[inline(always)]
fn moments([u, v, w, one]: [f64; 4]) -> [f64; MOMENTS] {
    [w, w * u, w * v, w * u * u, w * v * v, w * u * v, w * w, one]
}

#[inline(always)]
fn add<const N: usize>(sums: &mut [f64; N], terms: &[f64; N]) {
    *sums = std::array::from_fn(|lane| sums[lane] + terms[lane]);
}

/// Adds each row's moments to its cell in every histogram.
pub fn add_moments(rows: Rows, histograms: &mut [(&[u16], &mut [[f64; MOMENTS]])]) {
    let (count, mut block) = (rows.scores[0].len(), [[0.0; MOMENTS]; BLOCK]);
    dispatch!(simd::level(), _s => for start in (0..count).step_by(BLOCK) {
        let end = count.min(start + BLOCK);
        for (terms, row) in block.iter_mut().zip(start..end) {
            *terms = moments(rows.at(row, [0.0; 2]));
        }
        for (cells, sums) in histograms.iter_mut() {
            for (&cell, terms) in cells[start..end].iter().zip(&block) {
                if let Some(sums) = sums.get_mut(usize::from(cell)) {
                    add(sums, terms);
                }
            }
        }
    });
}

/// Adds each row's moments to one of a few cells. The scores are measured from that cell's origin,
/// as the powers of distant ones would lose their digits.
pub fn add_sides(
    rows: Rows,
    cells: &[u16],
    origins: &[[f64; 2]],
    sums: &mut [[f64; SIDE_MOMENTS]],
) {
    /// Rows are summed in this many lanes, with zeros for those of other cells.
    const LANES: usize = 8;
    let mut block = [[0.0; BLOCK]; 4];
    dispatch!(simd::level(), _s => for (start, cells) in (0..).step_by(BLOCK).zip(cells.chunks(BLOCK)) {
        for (cell, (&origin, sums)) in (0..).zip(origins.iter().zip(sums.iter_mut())) {
            let members = cells.iter().map(|&own| u16::from(own == cell)).sum::<u16>();
            if members == 0 {
                continue;
            }
            let mut filled = 0;
            for (row, &own) in (start..).zip(cells) {
                if own == cell {
                    let values = rows.at(row, origin);
                    (0..4).for_each(|part| block[part][filled % BLOCK] = values[part]);
                    filled += 1;
                }
            }
            let end = filled.next_multiple_of(LANES);
            block.iter_mut().for_each(|part| part[filled..end].fill(0.0));
            let mut lanes = [[0.0; LANES]; SIDE_MOMENTS];
            let [us, vs, ws, ones] = block.each_ref().map(|part| part[..end].as_chunks::<LANES>().0);
            for (((u, v), w), one) in us.iter().zip(vs).zip(ws).zip(ones) {
                let times = |a: &[f64; LANES], b: &[f64; LANES]| -> [f64; LANES] {
                    std::array::from_fn(|lane| a[lane] * b[lane])
                };
                let (wu, wv, squared) = (times(w, u), times(w, v), times(w, w));
                let first = [*w, wu, wv, times(&wu, u), times(&wv, v), times(&wu, v), squared, *one];
                (0..MOMENTS).for_each(|term| add(&mut lanes[term], &first[term]));
                let mut with_v = squared;
                for j in 0..=4 {
                    let mut term = with_v;
                    for degree in j..=4 {
                        add(&mut lanes[MOMENTS + degree * (degree + 1) / 2 + j], &term);
                        term = times(&term, u);
                    }
                    with_v = times(&with_v, v);
                }
            }
            add(sums, &lanes.map(|lanes| lanes.iter().sum()));
        }
    });
}

/// Adds each row's weight to a contingency table of this `width`, and its square to a second one.
pub fn add_pairs(
    [first, second]: [&[u16]; 2],
    weights: Option<&[f64]>,
    width: usize,
    tables: &mut [f64],
) {
    let size = tables.len() / (1 + usize::from(weights.is_some()));
    let (sums, squares) = tables.split_at_mut(size);
    for (row, (&a, &b)) in first.iter().zip(second).enumerate() {
        let cell = usize::from(a) * width + usize::from(b);
        if usize::from(b) < width && cell < size {
            sums[cell] += weights.map_or(1.0, |weights| weights[row]);
            if let Some(weights) = weights {
                squares[cell] += weights[row] * weights[row];
            }
        }
    }
}

/// The number from 0 up to 1 that a row draws: the output of SplitMix64 (Steele, Lea and Flood
/// 2014) at its position, so that it does not depend on how the table is split.
#[inline(always)]
pub fn draw(position: u64, seed: u64) -> f64 {
    let mix = |z: u64| {
        let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    };
    let step = position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    f64::from_bits(1f64.to_bits() | mix(mix(seed).wrapping_add(step)) >> 12) - 1.0
}
