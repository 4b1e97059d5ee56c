//! Means and correlations of several targets on both sides of every cut.

use std::sync::OnceLock;

use nalgebra::DMatrix;

use super::sums::{self, Features};
use crate::data::{Cover, Design, Parent, Split, Targets};
use crate::inference::Contrast;
use crate::models::Score;
use crate::simd::dot;
use crate::{Job, Result, simd};

/// Below this share of the raw sum of squares, the centred one has lost too many digits.
const CANCELLATION: f64 = 1e-5;
/// Scaled values below this come near underflow once squared.
const TINY: f64 = 1e-130;

/// The moments of one set of rows, in a form that neither overflows nor cancels.
#[derive(Clone, Default)]
pub struct Side {
    pub rows: f64,
    /// Each target's mean, measured from [`Moments::centres`].
    pub offsets: Vec<f64>,
    /// Each target's root mean square deviation; 0 where it is constant.
    pub spreads: Vec<f64>,
    /// The correlations below the diagonal, row by row; NaN beside a constant target.
    correlations: Vec<f64>,
}

impl Side {
    pub fn correlation(&self, i: usize, j: usize) -> f64 {
        let (high, low) = (i.max(j), i.min(j));
        if i == j { 1.0 } else { self.correlations[high * (high - 1) / 2 + low] }
    }

    /// The correlation matrix of the first `count` targets.
    pub fn matrix(&self, count: usize) -> DMatrix<f64> {
        DMatrix::from_fn(count, count, |i, j| self.correlation(i, j))
    }

    /// Reads raw sums in the order of [`Scaled`]. Returns false if they have lost too much.
    fn read(&mut self, rows: usize, sums: &[f64], scaled: &Scaled) -> bool {
        let count = scaled.units.len();
        self.rows = rows as f64;
        let share = self.rows.recip();
        let (firsts, squares) = (&sums[..count], &sums[count..2 * count]);
        self.spreads.clear();
        let mut sound = true;
        for ((first, &square), &tiny) in firsts.iter().zip(squares).zip(&scaled.has_tiny) {
            let centred = square - first * first * share;
            sound &= centred >= CANCELLATION * square && !(tiny && square < TINY * TINY);
            self.spreads.push((centred.max(0.0) * share).sqrt());
        }
        self.correlations.clear();
        let mut products = sums[2 * count..].iter();
        for i in 1..count {
            for (j, product) in (0..i).zip(&mut products) {
                let covariance = (product - firsts[i] * firsts[j] * share) * share;
                let scale = self.spreads[i] * self.spreads[j];
                self.correlations.push(if scale > 0.0 {
                    (covariance / scale).clamp(-1.0, 1.0)
                } else {
                    f64::NAN
                });
            }
        }
        self.offsets.clear();
        self.offsets
            .extend(firsts.iter().zip(&scaled.units).map(|(first, unit)| first * share * unit));
        self.spreads.iter_mut().zip(&scaled.units).for_each(|(spread, unit)| *spread *= unit);
        sound
    }
}

/// Columns measured from a central value, in units of about their greatest deviation from it.
/// Their features are the values, the squares, then the products below the diagonal.
struct Scaled {
    columns: Vec<Vec<f64>>,
    centres: Vec<f64>,
    units: Vec<f64>,
    has_tiny: Vec<bool>,
}

impl Scaled {
    fn new(mut columns: Vec<Vec<f64>>, centre_of: impl Fn(&[f64]) -> f64) -> Self {
        let centres: Vec<f64> = columns.iter().map(|column| centre_of(column)).collect();
        let (mut units, mut has_tiny) = (Vec::new(), Vec::new());
        for (column, &centre) in columns.iter_mut().zip(&centres) {
            let (unit, tiny) = rescale(column, centre);
            units.push(unit);
            has_tiny.push(tiny);
        }
        Self { columns, centres, units, has_tiny }
    }

    /// The features summed over `cover`, column by column: quicker than row by row unless it is
    /// a small part of the table.
    fn total(&self, cover: &Cover) -> Vec<f64> {
        const WORDS: usize = 16;
        let count = self.columns.len();
        let block_rows = (64 * WORDS).min(cover.table_rows());
        let mut sums = vec![0.0; self.count()];
        let mut blocks = vec![Vec::with_capacity(block_rows); count];
        for (index, words) in cover.words().chunks(WORDS).enumerate() {
            let rows = index * block_rows..cover.table_rows().min((index + 1) * block_rows);
            for (block, column) in blocks.iter_mut().zip(&self.columns) {
                block.resize(rows.len(), 0.0);
                keep(&column[rows.clone()], words, block);
            }
            let own = (0..count).map(|i| (i, i));
            let pairs = own.chain((1..count).flat_map(|i| (0..i).map(move |j| (i, j))));
            let firsts = blocks.iter().map(|block| simd::sum(block, |value| value));
            let seconds = pairs.map(|(i, j)| dot(&blocks[i], &blocks[j]));
            sums.iter_mut().zip(firsts.chain(seconds)).for_each(|(sum, more)| *sum += more);
        }
        sums
    }
}

/// Copies the `values` whose bits are set in `words`, and zeros for the others.
fn keep(values: &[f64], words: &[u64], kept: &mut [f64]) {
    simd::dispatch!(|_| {
        for ((kept, values), word) in kept.chunks_mut(64).zip(values.chunks(64)).zip(words) {
            for (bit, (kept, value)) in kept.iter_mut().zip(values).enumerate() {
                *kept = f64::from_bits(value.to_bits() & (word >> bit & 1).wrapping_neg());
            }
        }
    });
}

/// Measures `values` from `centre`, in a power of two near the greatest deviation. Returns that
/// unit, and whether any deviation is tiny in it without being zero.
pub fn rescale(values: &mut [f64], centre: f64) -> (f64, bool) {
    // Halves, as the difference of two huge values can overflow.
    let half = |value: f64| (0.5 * value - 0.5 * centre).abs().to_bits();
    // Bits order as magnitudes do, and whole numbers let the compiler use vectors.
    let widest = f64::from_bits(simd::dispatch!(|_| {
        let mut widest = 0;
        for &value in values.iter() {
            widest = half(value).max(widest);
        }
        widest
    }));
    let exponent = if widest > 0.0 { libm::ilogb(widest).clamp(-1000, 1000) } else { 0 };
    let scale = libm::scalbn(2.0, -exponent);
    let tiny = simd::dispatch!(|_| {
        let (centre, scale, mut tiny) = (0.5 * centre, scale, 0u64);
        for value in values {
            let deviation = 0.5 * *value - centre;
            *value = deviation * scale;
            tiny |= u64::from((deviation != 0.0) & (value.abs() < TINY));
        }
        tiny != 0
    });
    (libm::scalbn(1.0, exponent), tiny)
}

/// The median of some evenly spaced values.
pub fn rough_median(values: &[f64]) -> f64 {
    let mut sample: Vec<f64> = values.iter().copied().step_by(values.len() / 101 + 1).collect();
    let middle = sample.len() / 2;
    if sample.is_empty() { 0.0 } else { *sample.select_nth_unstable_by(middle, f64::total_cmp).1 }
}

impl Features for Scaled {
    fn count(&self) -> usize {
        self.columns.len() * (self.columns.len() + 3) / 2
    }

    #[inline(always)]
    fn write(&self, rows: &[u32], stride: usize, out: &mut [f64]) {
        let count = self.columns.len();
        let rows = out.chunks_exact_mut(stride).zip(rows.iter().map(|&row| row as usize));
        if let [xs, ys] = &self.columns[..] {
            for (out, row) in rows {
                let (x, y) = (xs[row], ys[row]);
                out[..5].copy_from_slice(&[x, y, x * x, y * y, y * x]);
            }
            return;
        }
        for (out, row) in rows {
            let (values, out) = out.split_at_mut(count);
            let (squares, products) = out.split_at_mut(count);
            for (i, column) in self.columns.iter().enumerate() {
                let value = column[row];
                values[i] = value;
                squares[i] = value * value;
                let products = &mut products[i * i.saturating_sub(1) / 2..][..i];
                products
                    .iter_mut()
                    .zip(&*values)
                    .for_each(|(product, other)| *product = value * other);
            }
        }
    }
}

/// The targets of a model that depends on first and second moments alone.
pub struct Moments {
    pub targets: Targets,
    centres: Vec<f64>,
    /// Only the exact search needs this copy.
    scaled: OnceLock<Scaled>,
}

impl Moments {
    pub fn new(targets: &Targets) -> Self {
        let centres = targets.iter().map(|target| rough_median(target)).collect();
        Self { targets: targets.clone(), centres, scaled: OnceLock::new() }
    }

    fn scaled(&self) -> &Scaled {
        self.scaled.get_or_init(|| Scaled::new(self.targets.to_vec(), rough_median))
    }

    pub fn centres(&self) -> &[f64] {
        &self.centres
    }

    pub fn everything(&self) -> Cover {
        Cover::all(self.targets[0].len())
    }

    /// The moments of `cover`, by two passes over its rows.
    pub fn side(&self, cover: &Cover) -> Side {
        // The mean is taken from a member, so that a constant column centres to exact zeros.
        let mean = |values: &[f64]| {
            let (near, share) = (rough_median(values), 1.0 / values.len() as f64);
            near + 2.0 * simd::sum(values, |v| (0.5 * v - 0.5 * near) * share)
        };
        let own = Scaled::new(cover.gather_each(&self.targets), mean);
        let mut side = Side::default();
        side.read(cover.size(), &own.total(&Cover::all(cover.size())), &own);
        for ((offset, own), shared) in side.offsets.iter_mut().zip(&own.centres).zip(self.centres())
        {
            *offset += own - shared;
        }
        side
    }

    /// One target on the rows of `cover`, in standard deviations from the mean of `side`.
    pub fn standardised(&self, target: usize, cover: &Cover, side: &Side) -> Vec<f64> {
        let (centre, offset) = (self.centres()[target], side.offsets[target]);
        let mut values = cover.gather(&self.targets[target]);
        let scale = side.spreads[target].recip();
        // From the side's own mean first, since the shared centre may be far from these values.
        let mean = centre + offset;
        let remainder = (centre - mean) + offset;
        simd::dispatch!(|_| for value in &mut values {
            *value = ((*value - mean) - remainder) * scale;
        });
        values
    }

    /// For each of `pairs` of targets, the test that they correlate alike on both sides. It compares
    /// the rows' first-order contributions to the correlation, and so assumes no distribution.
    pub fn correlation_tests(
        &self,
        covers: [&Cover; 2],
        pairs: &[(usize, usize)],
        design: &Design,
        job: &Job,
    ) -> Result<Vec<f64>> {
        let sides = covers.map(|cover| self.side(cover));
        let columns = job.map(self.targets.len(), |target| {
            Ok([0, 1].map(|side| self.standardised(target, covers[side], &sides[side])))
        })?;
        job.map(pairs.len(), |pair| {
            let (i, j) = pairs[pair];
            let parts = [0, 1].map(|side| {
                let r = sides[side].correlation(i, j);
                let part = |(x, y): (&f64, &f64)| r + x * y - r * (x * x + y * y) / 2.0;
                columns[i][side].iter().zip(&columns[j][side]).map(part).collect()
            });
            Ok(Contrast::of_means(parts, covers, design).p_value)
        })
    }

    /// `score(inside, rest)` for every cut.
    pub fn each_cut(
        &self,
        parent: &Parent,
        splits: &[&Split],
        job: &Job,
        score: impl Fn(&Side, &Side) -> Score + Sync,
    ) -> Result<Vec<Score>> {
        let beyond = self.scaled().total(&parent.cover.complement());
        let table_rows = parent.cover.table_rows();
        sums::each_cut(
            self.scaled(),
            &parent.rows,
            splits,
            job,
            <[Side; 2]>::default,
            |[inside, rest], split, cut, sums, others| {
                others.iter_mut().zip(&beyond).for_each(|(sum, more)| *sum += more);
                if !inside.read(cut.size, sums, self.scaled()) {
                    *inside = self.side(&split.cover(parent, cut));
                }
                if !rest.read(table_rows - cut.size, others, self.scaled()) {
                    *rest = self.side(&split.cover(parent, cut).complement());
                }
                score(inside, rest)
            },
        )
    }
}
