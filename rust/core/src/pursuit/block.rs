//! Some rows of every column, robustly standardised.

use crate::rank::quantile;

/// A value is wild if it lies this many times as far from the median as nine in ten do. One such
/// typing error would hide its column from least squares.
const FENCE: f64 = 4.0;

pub struct Column {
    /// Distances from the median in units of `spread`: 0 if missing, and at the fence if wild.
    pub values: Vec<f64>,
    /// The rows whose value is missing or wild.
    pub unknown: Vec<usize>,
    /// The median distance from the median, among the values that differ from it.
    pub spread: f64,
    pub variance: f64,
}

pub struct Block {
    /// None for a column that does not vary in these rows.
    pub columns: Vec<Option<Column>>,
}

impl Block {
    pub fn new(columns: &[&[f64]], rows: &[u32]) -> Self {
        let gather = |column: &&[f64]| rows.iter().map(|&row| column[row as usize]).collect();
        Self { columns: columns.iter().map(gather).map(Column::new).collect() }
    }

    pub fn column(&self, index: usize) -> &Column {
        self.columns[index].as_ref().expect("only columns that vary are chosen")
    }
}

impl Column {
    fn new(mut values: Vec<f64>) -> Option<Self> {
        let mut present: Vec<f64> = values.iter().copied().filter(|x| x.is_finite()).collect();
        let median = quantile(&mut present, 0.5);
        // Differences in the last bits of a float are no variation.
        let distance =
            |x: f64| if (x - median).abs() > 1e-14 * median.abs() { x - median } else { 0.0 };
        let mut off: Vec<f64> =
            present.iter().map(|&x| distance(x).abs()).filter(|&d| d > 0.0).collect();
        let spread = quantile(&mut off, 0.5);
        if !spread.is_normal() {
            return None;
        }
        let fence = FENCE * quantile(&mut off, 0.9) / spread;
        let mut unknown = vec![];
        for (row, value) in values.iter_mut().enumerate() {
            let score = if value.is_finite() { distance(*value) / spread } else { f64::NAN };
            if score.is_nan() || score.abs() > fence {
                unknown.push(row);
            }
            *value = if score.is_nan() { 0.0 } else { score.clamp(-fence, fence) };
        }
        let variance = values.iter().map(|z| z * z).sum::<f64>() / present.len() as f64;
        Some(Self { values, unknown, spread, variance })
    }
}
