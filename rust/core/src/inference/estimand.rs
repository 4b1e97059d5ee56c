//! What the default search follows: a simple statistic of one or two columns of scores.
//!
//! A model's own estimate can be dear to compute. Its estimands move with it, and take two passes
//! over any rows under any weights, so the search can compute them again and again.

use std::sync::Arc;

use crate::data::Design;

/// One number for each row, on a scale of about 1.
pub type Scores = Arc<Vec<f32>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statistic {
    /// Of the first column. The mean of a model's influence values serves any model.
    Mean,
    /// Of the second column on the first.
    Slope,
    Correlation,
    /// The correlation of `cos(j π u)` and `cos(k π v)`, for the columns' ranks `u` and `v`.
    Cosines([u8; 2]),
}

#[derive(Clone)]
pub struct Estimand {
    pub statistic: Statistic,
    pub columns: [Scores; 2],
    /// The targets whose range alone can move the statistic, by their number and their scores.
    pub ranges: Vec<(usize, Scores)>,
    /// Whether the search takes a side's own variance in full, as a noisier group would else lead it
    /// astray. That suits a mean. Of a rate, a slope or a correlation, a side's influence is spread
    /// wider *because* it differs.
    pub free_noise: bool,
    /// What each row counts for, beside its sampling weight.
    pub weights: Option<Scores>,
}

/// Sums over rows of `1, u, v, u², v², u v, u⁴, v⁴`.
pub type Powers = [f64; 8];

impl Estimand {
    pub fn mean(scores: Scores) -> Self {
        let columns = [scores.clone(), scores];
        Self {
            statistic: Statistic::Mean,
            columns,
            ranges: Vec::new(),
            free_noise: true,
            weights: None,
        }
    }

    /// A statistic of the first two targets. The range of a response does not excuse a slope.
    pub fn of_pair(statistic: Statistic, columns: &[Scores; 2]) -> Self {
        let count = if statistic == Statistic::Slope { 1 } else { 2 };
        let ranges = columns.iter().cloned().enumerate().take(count).collect();
        let weights = (statistic == Statistic::Slope).then(|| mallows_weights(&columns[0]));
        Self { statistic, columns: columns.clone(), ranges, free_noise: false, weights }
    }

    /// What each row counts for, with its sampling weight. `None` if all count alike.
    pub fn weights_under(&self, design: &Design) -> Option<Scores> {
        let Some(sampling) = &design.weights else { return self.weights.clone() };
        let scale = sampling.len() as f64 / crate::simd::sum(sampling, |weight| weight);
        let mut weights: Vec<f32> = sampling.iter().map(|weight| (weight * scale) as f32).collect();
        if let Some(own) = &self.weights {
            weights.iter_mut().zip(own.iter()).for_each(|(weight, own)| *weight *= own);
        }
        Some(Arc::new(weights))
    }

    /// The same for some of the rows.
    pub fn gather(&self, rows: &[u32]) -> Self {
        let gather = |all: &Scores| Arc::new(rows.iter().map(|&row| all[row as usize]).collect());
        Self {
            statistic: self.statistic,
            free_noise: self.free_noise,
            weights: self.weights.as_ref().map(gather),
            columns: self.columns.each_ref().map(gather),
            ranges: self.ranges.iter().map(|(target, all)| (*target, gather(all))).collect(),
        }
    }
}

/// A statistic on some rows, and the coefficients that give any row's influence on it.
#[derive(Clone, Copy)]
pub struct Linearised {
    pub value: f64,
    /// On Fisher's scale, for a correlation.
    pub tested: f64,
    /// The variance of one row's influence under normal theory.
    pub normal_variance: f64,
    /// The influence is `scale` times the product of two lines in `1, u, v`. Unlike the expanded
    /// sum, that loses no digits where a correlation is nearly perfect.
    pub(super) factors: [[f64; 3]; 2],
    pub(super) scale: f64,
}

impl Linearised {
    pub(super) fn narrow_factors(&self) -> [[f32; 3]; 2] {
        self.factors.map(|line| line.map(|coefficient| coefficient as f32))
    }

    /// The influence as the coefficients of `1, u, v, u², v², u v`.
    pub fn polynomial(&self) -> [f64; 6] {
        let [[a, b, c], [d, e, f]] = self.factors;
        [a * d, a * e + b * d, a * f + c * d, b * e, c * f, b * f + c * e].map(|k| k * self.scale)
    }
}

impl Statistic {
    /// Scores have seven digits, so a smaller share of their squares is rounding.
    const ROUNDING: f64 = 1e-10;

    /// The columns that [`Statistic::linearise`] takes.
    pub fn features(self, columns: &[Scores; 2]) -> [Scores; 2] {
        let Self::Cosines(orders) = self else { return columns.clone() };
        [0, 1].map(|i| Arc::new(columns[i].iter().map(|&s| cosine(s, orders[i])).collect()))
    }

    /// `None` where a column that must vary does not.
    pub fn linearise(self, &[rows, u, v, uu, vv, uv, ..]: &Powers) -> Option<Linearised> {
        let means = [u / rows, v / rows];
        let (su, sv) = (uu / rows - means[0].powi(2), vv / rows - means[1].powi(2));
        let covariance = uv / rows - means[0] * means[1];
        let varies = |variance: f64, squares: f64| variance > Self::ROUNDING * squares / rows;
        let centred = |a: f64, b: f64| [-a * means[0] - b * means[1], a, b];
        let (value, tested, normal_variance, factors, scale) = match self {
            Self::Mean if rows > 0.0 => {
                (means[0], means[0], 0.0, [centred(1.0, 0.0), [1.0, 0.0, 0.0]], 1.0)
            }
            Self::Slope if varies(su, uu) => {
                let (slope, unit) = (covariance / su, su.sqrt().recip());
                let factors = [centred(unit, 0.0), centred(-slope, 1.0)];
                (slope, slope, sv / su - slope * slope, factors, unit)
            }
            Self::Correlation | Self::Cosines(_) if varies(su, uu) && varies(sv, vv) => {
                let most = 1.0 - Self::ROUNDING;
                let r = (covariance / (su * sv).sqrt()).clamp(-most, most);
                // Half the difference of two squares: those of the sum of the standard scores and of
                // their difference, each standardised in turn.
                let [sum, gap] = [r, -r].map(|r| (2.0 + 2.0 * r).sqrt().recip());
                let factor = |gap: f64| centred((sum + gap) / su.sqrt(), (sum - gap) / sv.sqrt());
                (r, r.atanh(), 1.0, [factor(gap), factor(-gap)], 0.5)
            }
            _ => return None,
        };
        Some(Linearised { value, tested, normal_variance, factors, scale })
    }
}

/// Mallows' weights: a row counts as if its predictor were at most two standard deviations out. One
/// line has the same slope under them, and a few such rows neither make nor hide a difference.
fn mallows_weights(predictor: &[f32]) -> Scores {
    let mean = |term: &dyn Fn(f64) -> f64| {
        predictor.iter().map(|&u| term(u.into())).sum::<f64>() / predictor.len() as f64
    };
    let centre = mean(&|u| u);
    let reach = 4.0 * mean(&|u| (u - centre).powi(2));
    let weight = |&u: &f32| (reach / (f64::from(u) - centre).powi(2)).min(1.0) as f32;
    Arc::new(predictor.iter().map(weight).collect())
}

/// About `cos(order π Φ(-score))`, by Chebyshev's recurrence from a cheap sigmoid.
fn cosine(score: f32, order: u8) -> f32 {
    let bounded = score / (score * score + 1.3).sqrt();
    let first = bounded * (1.5 - 0.5 * bounded * bounded);
    (1..order).fold((1.0, first), |(before, last), _| (last, 2.0 * first * last - before)).1
}
