//! Sums of a few numbers of each row, by the codes of a column: the one pass that the search repeats.

use crate::data::Coded;
use crate::inference::Scores;
use crate::simd::Aligned;
pub use crate::simd::plus;
use crate::{Job, Result, simd};

/// Rows whose numbers are worked out at once. They stay in the nearest cache for every column.
const BLOCK: usize = 512;
/// Rows of one parallel task. It is fixed, so that rounding ignores the number of threads.
pub const CHUNK: usize = 1 << 16;
/// Columns summed at once, which bounds the memory for a wide table.
const COLUMNS_AT_ONCE: usize = 32;
/// Fewer rows are shared out by column. Each task works out their numbers again, so it takes several.
const LEAST_COLUMNS: usize = 4;

pub type Histogram<const N: usize> = Vec<[f64; N]>;

#[inline(always)]
pub fn minus<const N: usize>(mut a: [f64; N], b: [f64; N]) -> [f64; N] {
    for lane in 0..N {
        a[lane] -= b[lane];
    }
    a
}

pub fn total<const N: usize>(bins: &[[f64; N]]) -> [f64; N] {
    bins.iter().copied().fold([0.0; N], plus)
}

/// The sums before each bin, and last the total.
pub fn running<const N: usize>(bins: impl IntoIterator<Item = [f64; N]>) -> Histogram<N> {
    let mut sums = vec![[0.0; N]];
    bins.into_iter().for_each(|bin| sums.push(plus(sums[sums.len() - 1], bin)));
    sums
}

pub fn histogram<const N: usize>(
    column: &Coded,
    rows: &[u32],
    numbers: impl Fn(usize) -> [f64; N] + Copy + Sync,
    job: &Job,
) -> Result<Histogram<N>> {
    Ok(each_histogram(&[column], rows, numbers, job, |_, bins| bins)?.remove(0))
}

/// `visit(place, histogram)` for each of `columns`. The `rows` ascend.
pub fn each_histogram<const N: usize, T>(
    columns: &[&Coded],
    rows: &[u32],
    numbers: impl Fn(usize) -> [f64; N] + Copy + Sync,
    job: &Job,
    mut visit: impl FnMut(usize, Histogram<N>) -> T,
) -> Result<Vec<T>> {
    let mut visited = Vec::with_capacity(columns.len());
    for columns in columns.chunks(COLUMNS_AT_ONCE) {
        // A column of very many levels would cost more to clear and add up than to fill.
        let bins = columns.iter().map(|column| column.counts.len()).max().unwrap_or(0);
        let chunk = CHUNK.max(32 * bins);
        let parts = if rows.len() > chunk {
            job.map_parts(rows.chunks(chunk), |rows| Ok(sum(columns, rows, numbers)))?
        } else {
            // Pairs stay whole, so that a column is summed in one way for any number of threads.
            let size = columns.len().div_ceil(job.threads()).next_multiple_of(2);
            let groups = columns.chunks(size.max(LEAST_COLUMNS));
            let sums = job.map_parts(groups, |columns| Ok(sum(columns, rows, numbers)))?;
            vec![sums.into_iter().flatten().collect()]
        };
        let whole = parts.into_iter().reduce(|mut whole, part| {
            let bins = whole.iter_mut().flatten().zip(part.iter().flatten());
            bins.for_each(|(bin, &more)| *bin = plus(*bin, more));
            whole
        });
        for bins in whole.into_iter().flatten() {
            visited.push(visit(visited.len(), bins));
        }
    }
    Ok(visited)
}

/// [`Powers`](crate::inference::Powers) by the codes of each of `columns`.
pub fn each_powers<T>(
    columns: &[&Coded],
    rows: &[u32],
    [u, v]: &[Scores; 2],
    job: &Job,
    mut visit: impl FnMut(usize, Histogram<8>) -> T,
) -> Result<Vec<T>> {
    /// In this order both scores share each multiplication.
    #[inline(always)]
    fn paired<'a>(u: &'a [f32], v: &'a [f32]) -> impl Fn(usize) -> [f64; 8] + Copy {
        #[inline(always)]
        move |row| {
            let (u, v) = (f64::from(u[row]), f64::from(v[row]));
            [u, v, u * u, v * v, (u * u).powi(2), (v * v).powi(2), u * v, 1.0]
        }
    }
    each_histogram(columns, rows, paired(u, v), job, |place, mut bins| {
        for bin in &mut bins {
            let [u, v, uu, vv, u4, v4, uv, rows] = *bin;
            *bin = [rows, u, v, uu, vv, uv, u4, v4];
        }
        visit(place, bins)
    })
}

/// The sums of one column while they are made. Few codes get four copies of each sum, which the
/// rows take in turn, so that a row seldom waits on the one before.
struct Tally<const N: usize> {
    sums: Aligned,
    copies: usize,
}

impl<const N: usize> Tally<N> {
    fn new(column: &Coded, most_codes: usize) -> Self {
        let copies = if column.counts.len() <= most_codes { 4 } else { 1 };
        Self { sums: Aligned::zeros(column.counts.len() * copies * N), copies }
    }

    #[inline(always)]
    fn adder(&mut self) -> impl FnMut(u16, usize, &[f64; N]) {
        let (sums, copies) = (self.sums.get().as_chunks_mut::<N>().0, self.copies);
        #[inline(always)]
        move |code, turn, terms| {
            let sum = &mut sums[usize::from(code) * copies + (turn & (copies - 1))];
            *sum = plus(*sum, *terms);
        }
    }

    fn finish(mut self) -> Histogram<N> {
        self.sums.get().as_chunks::<N>().0.chunks(self.copies).map(total).collect()
    }
}

/// One column. Each row's numbers go from the registers straight to its bin.
fn sum_one<const N: usize>(
    column: &Coded,
    rows: &[u32],
    numbers: impl Fn(usize) -> [f64; N] + Copy,
) -> Histogram<N> {
    let mut tally = Tally::new(column, (rows.len() / 32).clamp(32, 512));
    simd::dispatch!(|_| {
        let (numbers, codes, mut add) = (numbers, &column.codes[..], tally.adder());
        let (fours, rest) = rows.as_chunks::<4>();
        for four in fours {
            for (turn, &row) in four.iter().enumerate() {
                add(codes[row as usize], turn, &numbers(row as usize));
            }
        }
        for &row in rest {
            add(codes[row as usize], 0, &numbers(row as usize));
        }
    });
    tally.finish()
}

/// Pairs of columns. The numbers of a block of rows are worked out once for all of them.
fn sum_pairs<const N: usize>(
    columns: &[[&Coded; 2]],
    rows: &[u32],
    numbers: impl Fn(usize) -> [f64; N] + Copy,
) -> Vec<Histogram<N>> {
    // Two columns in step share the loads of each row's terms.
    let tallies = |two: &[&Coded; 2]| two.map(|column| Tally::new(column, 32));
    let mut tallies: Vec<[Tally<N>; 2]> = columns.iter().map(tallies).collect();
    let mut block = Aligned::zeros(BLOCK.min(rows.len()) * N);
    let block = block.get().as_chunks_mut::<N>().0;
    simd::dispatch!(|_| for rows in rows.chunks(BLOCK) {
        for (terms, &row) in block.iter_mut().zip(rows) {
            *terms = numbers(row as usize);
        }
        // Rows without a gap need not be looked up.
        let start = rows[0] as usize;
        let unbroken =
            (rows.get(BLOCK - 1) == Some(&(rows[0] + BLOCK as u32 - 1))).then_some(start);
        for ([a, b], [first, second]) in columns.iter().zip(&mut tallies) {
            let (a, b) = (&a.codes[..], &b.codes[..a.codes.len()]);
            let (mut first, mut second) = (first.adder(), second.adder());
            if let Some(start) = unbroken {
                let codes = a[start..].as_chunks::<4>().0.iter().zip(b[start..].as_chunks::<4>().0);
                for ((a, b), terms) in codes.zip(block.as_chunks::<4>().0) {
                    for turn in 0..4 {
                        first(a[turn], turn, &terms[turn]);
                        second(b[turn], turn, &terms[turn]);
                    }
                }
                continue;
            }
            for (turn, (&row, terms)) in rows.iter().zip(&*block).enumerate() {
                first(a[row as usize], turn, terms);
                second(b[row as usize], turn, terms);
            }
        }
    });
    tallies.into_iter().flatten().map(Tally::finish).collect()
}

fn sum<const N: usize>(
    columns: &[&Coded],
    rows: &[u32],
    numbers: impl Fn(usize) -> [f64; N] + Copy,
) -> Vec<Histogram<N>> {
    let (pairs, odd) = columns.as_chunks::<2>();
    let mut sums = if pairs.is_empty() { Vec::new() } else { sum_pairs(pairs, rows, numbers) };
    sums.extend(odd.iter().map(|column| sum_one(column, rows, numbers)));
    sums
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn every_bin_has_the_sum_of_its_rows() {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
        for (rows, count) in [(0, 1), (700, 35), (200_003, 3)] {
            let mut column = |levels| {
                let values = (0..rows).map(|_| f64::from(rng.random_range(0..levels)));
                Coded::ordered(&values.collect::<Vec<_>>())
            };
            let columns: Vec<Coded> = (0..count).map(|i| column(2 + 400 * i)).collect();
            let chosen: Vec<u32> =
                (0..rows).filter(|row| row % 5000 < 2000 || rng.random_bool(0.7)).collect();
            let numbers = |row: usize| [1.0, row as f64];
            let check = |place: usize, bins: Histogram<2>| {
                let mut expected = vec![[0.0; 2]; bins.len()];
                for &row in &chosen {
                    let bin = &mut expected[usize::from(columns[place].codes[row as usize])];
                    *bin = [bin[0] + 1.0, bin[1] + f64::from(row)];
                }
                assert_eq!(bins, expected);
            };
            let all: Vec<_> = columns.iter().collect();
            let checked = Job::run(2, |job| each_histogram(&all, &chosen, numbers, job, check));
            assert_eq!(checked.unwrap().len(), columns.len());
        }
    }
}
