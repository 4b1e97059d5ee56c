//! The choice of bends, steps and products, on histograms of the residuals.

use super::terms::{self, Factor, Term};
use super::{Basis, MOST_TERMS, Projection, standardise};
use crate::data::{Coded, Covariate};
use crate::simd::{dot, sum_pairs};
use crate::{Job, Result};

/// The chi-squared that a first term must reach. The best of a covariate's hundreds of terms, most
/// of them alike, gets there by chance less than once in a thousand, so lines stay lines.
const FIRST_PRICE: f64 = 22.0;
/// That of a first product, of which there are more.
const PRODUCT_PRICE: f64 = 26.0;
/// That of a further term. Once a covariate bends, a bend left out does more harm than an idle one.
const NEXT_PRICE: f64 = 8.0;
/// The rows in a cell of a histogram, for its mean to be about normal.
const CELL_ROWS: usize = 10;
/// The cells along each side of the histogram of two covariates.
const SIDE: usize = 16;
/// Products are tried among the first covariates, as their number grows with the square.
const MOST_PAIRED: usize = 12;
/// A term can hide one of a related covariate until it is taken out.
const SWEEPS: usize = 3;

/// A covariate in cells of about equal size.
struct Cells {
    of: Vec<u8>,
    /// The lowest and the mean value of each.
    starts: Vec<f64>,
    means: Vec<f64>,
    is_label: bool,
}

impl Cells {
    fn new(covariate: &Covariate, coded: &Coded, most: usize) -> Self {
        let rows = covariate.values.len();
        let is_few = coded.counts.iter().filter(|&&count| count > 0).count() <= most;
        let least = if is_few { 1 } else { rows.div_ceil(most) };
        let (mut cell, mut filled) = (0, 0);
        let cell_of_code = coded.counts.iter().map(|&count| {
            if filled >= least && count > 0 {
                (cell, filled) = (cell + 1, 0);
            }
            filled += count as usize;
            cell.min(most - 1) as u8
        });
        let cell_of_code: Vec<u8> = cell_of_code.collect();
        let of: Vec<u8> =
            coded.codes[..rows].iter().map(|&c| cell_of_code[usize::from(c)]).collect();
        let mut cells = vec![(f64::INFINITY, 0.0, 0.0); cell.min(most - 1) + 1];
        for (&cell, &value) in of.iter().zip(&covariate.values) {
            let (start, sum, count) = &mut cells[usize::from(cell)];
            (*start, *sum, *count) =
                (if value < *start { value } else { *start }, *sum + value, *count + 1.0);
        }
        let (starts, means) =
            cells.into_iter().map(|(start, sum, count)| (start, sum / count)).unzip();
        Self { of, starts, means, is_label: false }
    }

    /// One cell for each level of a label that has few.
    fn of_label(covariate: &Covariate) -> Option<Self> {
        let of: Vec<u8> = covariate.values.iter().map(|&level| level as u8).collect();
        let starts: Vec<f64> = (0..=*of.iter().max()?).map(f64::from).collect();
        (starts.len() <= SIDE).then(|| Self { of, means: starts.clone(), starts, is_label: true })
    }

    fn values(&self, factor: Factor) -> Vec<f64> {
        self.means.iter().map(|&mean| factor.at(mean)).collect()
    }

    fn steps(&self) -> impl Iterator<Item = Factor> {
        self.starts[1..].iter().map(|&start| Factor::Step(start))
    }

    /// The factors of its products.
    fn factors(&self) -> Vec<Factor> {
        match self.is_label {
            true => self.starts.iter().map(|&level| Factor::Level(level)).collect(),
            false => [Factor::Power(1)].into_iter().chain(self.steps()).collect(),
        }
    }
}

/// Each cell's share of the weight, and each target's mean there, in standard errors of its whole
/// mean. The square of such a mean, summed by the shares, is a chi-squared statistic.
struct Histogram {
    shares: Vec<f64>,
    means: Vec<Vec<f64>>,
}

impl Histogram {
    fn of(cells: &[u8], count: usize, residuals: &[Vec<f64>], shares: &[f64]) -> Self {
        let mut totals = [0.0; 256];
        cells.iter().zip(shares).for_each(|(&cell, share)| totals[usize::from(cell)] += share);
        let means = residuals.iter().map(|residuals| {
            let mut sums = [0.0; 256];
            for ((&cell, residual), share) in cells.iter().zip(residuals).zip(shares) {
                sums[usize::from(cell)] += residual * share;
            }
            // The floor keeps rounding from being fitted.
            let error =
                sum_pairs(residuals, shares, |r, share| (r * share).powi(2)).sqrt().max(1e-10);
            let mean = |(sum, total): (&f64, &f64)| sum / total.max(f64::MIN_POSITIVE) / error;
            sums[..count].iter().zip(&totals).map(mean).collect()
        });
        Self { means: means.collect(), shares: totals[..count].to_vec() }
    }

    /// About the greatest chi-squared of a product of two centred factors, without forming any.
    fn best_product(&self, first: &[Vec<f64>], second: &[Vec<f64>]) -> f64 {
        let width = second[0].len();
        let mut best = 0.0f64;
        for (means, a) in self.means.iter().flat_map(|means| first.iter().map(move |a| (means, a)))
        {
            let (mut sums, mut squares) = (vec![0.0; width], vec![0.0; width]);
            for ((a, means), shares) in
                a.iter().zip(means.chunks(width)).zip(self.shares.chunks(width))
            {
                for cell in 0..width {
                    sums[cell] += a * means[cell] * shares[cell];
                    squares[cell] += a * a * shares[cell];
                }
            }
            for b in second {
                let along = dot(b, &sums);
                best = best.max(along * along / sum_pairs(b, &squares, |b, square| b * b * square));
            }
        }
        best
    }

    /// Forward selection: the `candidates` that earn their price beside the `given` columns.
    fn select(
        mut self,
        given: Vec<Vec<f64>>,
        candidates: impl Iterator<Item = Vec<f64>>,
        mut price: f64,
    ) -> Vec<usize> {
        let mut projection = Projection::new(&self.shares, None);
        given.into_iter().for_each(|column| projection.add(column));
        self.means.iter_mut().for_each(|means| projection.take_from(means));
        let mut chosen = Vec::new();
        // No term can explain more than there is.
        if self.means.iter().all(|means| projection.mean_square(means) < price) {
            return chosen;
        }
        let mut candidates: Vec<Vec<f64>> = candidates.collect();
        for candidate in &mut candidates {
            standardise(candidate, &self.shares);
            projection.take_from(candidate);
        }
        loop {
            let weigh =
                |means: &Vec<f64>| means.iter().zip(&self.shares).map(|(m, s)| m * s).collect();
            let sums: Vec<Vec<f64>> = self.means.iter().map(weigh).collect();
            let gain = |candidate: &Vec<f64>| {
                let along = sums.iter().map(|sums| dot(candidate, sums).powi(2));
                along.fold(0.0, f64::max) / projection.mean_square(candidate).max(1e-9)
            };
            let best = candidates.iter().map(gain).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
            let Some((index, _)) = best.filter(|best| best.1 >= price) else { return chosen };
            let first = projection.width();
            projection.add(candidates[index].clone());
            candidates[index].fill(0.0);
            for column in candidates.iter_mut().chain(&mut self.means) {
                projection.take_columns(first, column);
            }
            chosen.push(index);
            price = NEXT_PRICE;
        }
    }
}

/// The bends and steps that one covariate lacks.
fn bends(column: usize, cells: &Cells, known: &[Term], histogram: Histogram) -> Vec<Term> {
    let own = known.iter().filter(|term| term.len() == 1 && term[0].0 == column);
    let given: Vec<Vec<f64>> = own.map(|term| cells.values(term[0].1)).collect();
    // A hinge near a knot does much the same as one at it; a step does not.
    let knots = cells.starts[1..].iter().step_by(cells.starts.len().div_ceil(32));
    let hinges = knots.map(|&start| Factor::Hinge(start));
    let factors: Vec<Factor> =
        [2, 3].map(Factor::Power).into_iter().chain(hinges).chain(cells.steps()).collect();
    let price = if given.len() > 1 { 2.0 * NEXT_PRICE } else { FIRST_PRICE };
    let chosen = histogram.select(given, factors.iter().map(|&factor| cells.values(factor)), price);
    chosen.into_iter().map(|index| vec![(column, factors[index])]).collect()
}

/// The products that two covariates lack, each after its two factors.
fn products(
    columns: [usize; 2],
    [a, b]: [&Cells; 2],
    residuals: &[Vec<f64>],
    shares: &[f64],
) -> Vec<Term> {
    let width = b.starts.len();
    let joint: Vec<u8> =
        a.of.iter().zip(&b.of).map(|(&a, &b)| a.wrapping_mul(width as u8) + b).collect();
    let histogram = Histogram::of(&joint, a.starts.len() * width, residuals, shares);
    let outer =
        |a: &[f64], b: &[f64]| a.iter().flat_map(|a| b.iter().map(move |b| a * b)).collect();
    // A product of centred factors is nearly free of either alone.
    let centred = |cells: &Cells, factor: Factor| {
        let mut values = cells.values(factor);
        standardise(&mut values, &vec![1.0 / cells.starts.len() as f64; cells.starts.len()]);
        values
    };
    let factors = [a, b].map(Cells::factors);
    let [first, second] = [(a, 0), (b, 1)].map(|(cells, side)| {
        factors[side].iter().map(|&factor| centred(cells, factor)).collect::<Vec<_>>()
    });
    if histogram.best_product(&first, &second) < PRODUCT_PRICE / 1.5 {
        return Vec::new();
    }
    let candidates = first.iter().flat_map(|a| second.iter().map(|b| outer(a, b)));
    let terms = |index: usize| {
        let a = (columns[0], factors[0][index / second.len()]);
        let b = (columns[1], factors[1][index % second.len()]);
        [vec![a], vec![b], vec![a, b]]
    };
    histogram.select(Vec::new(), candidates, PRODUCT_PRICE).into_iter().flat_map(terms).collect()
}

/// Adds the terms that any of the `residuals` needs, and takes them out of all.
pub fn extend(
    basis: &mut Basis,
    projection: &mut Projection,
    residuals: &mut [Vec<f64>],
    job: &Job,
) -> Result<()> {
    let Basis { covariates, terms: known, .. } = basis;
    let shares = projection.shares;
    let most = (shares.len() / CELL_ROWS).min(256);
    if most < 3 {
        return Ok(());
    }
    let cells = job.map(covariates.len(), |column| {
        let covariate = &covariates[column];
        let is_paired = column < MOST_PAIRED && covariates.len() > 1;
        if covariate.is_label {
            return Ok((None, Cells::of_label(covariate).filter(|_| is_paired)));
        }
        let coded = Coded::ordered(&covariate.values);
        let fine = Some(Cells::new(covariate, &coded, most)).filter(|cells| cells.starts.len() > 2);
        Ok((fine, is_paired.then(|| Cells::new(covariate, &coded, most.isqrt().max(2)))))
    })?;
    // The fit must leave most rows for the estimate itself.
    let limit = (known.len() + shares.len() / CELL_ROWS).min(2 * MOST_TERMS);
    let mut add = |terms: Vec<Term>, known: &mut Vec<Term>, residuals: &mut [Vec<f64>]| {
        let first = projection.width();
        for term in terms {
            job.check()?;
            if known.len() < limit && !known.contains(&term) {
                projection.add(terms::values(&term, covariates));
                known.push(term);
            }
        }
        residuals.iter_mut().for_each(|residuals| projection.take_columns(first, residuals));
        Ok::<_, crate::Error>(())
    };
    for _ in 0..SWEEPS {
        let before = known.len();
        for (column, cells) in
            cells.iter().enumerate().filter_map(|(c, cells)| Some((c, cells.0.as_ref()?)))
        {
            let histogram = Histogram::of(&cells.of, cells.starts.len(), residuals, shares);
            add(bends(column, cells, known, histogram), known, residuals)?;
        }
        let paired: Vec<_> = cells
            .iter()
            .enumerate()
            .filter_map(|(c, cells)| Some((c, cells.1.as_ref()?)))
            .collect();
        for (place, &(a, first)) in paired.iter().enumerate() {
            for &(b, second) in &paired[..place] {
                job.check()?;
                add(products([a, b], [first, second], residuals, shares), known, residuals)?;
            }
        }
        if known.len() == before {
            break;
        }
    }
    Ok(())
}
