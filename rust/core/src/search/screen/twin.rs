//! The screen against plain sums over the rows of one pair.

use rand::prelude::*;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::Pairs;
use crate::Job;
use crate::data::{Coded, Descriptor, Digits, Table};
use crate::inference::standard_scores;

const ROWS: usize = 450;

/// The correlation about each level's means, over the rows with a level in `levels`, and the
/// variance of its Fisher's z.
fn within(columns: [&[f32]; 2], groups: &[u32], levels: &[u32]) -> (f64, f64) {
    let (mut sums, mut freedom) = ([0.0; 4], 0.0);
    for &level in levels {
        let [x, y] = columns.map(|column| {
            let own =
                (0..ROWS).filter(|&row| groups[row] == level).map(|row| f64::from(column[row]));
            let known: Vec<f64> = own.clone().filter(|value| !value.is_nan()).collect();
            let mean = known.iter().sum::<f64>() / known.len() as f64;
            own.map(|value| value - mean).collect::<Vec<_>>()
        });
        freedom -= 1.0;
        for (x, y) in x.into_iter().zip(y).filter(|(x, y)| !(x * y).is_nan()) {
            sums.iter_mut().zip([x * y, x * x * y * y, x * x, y * y]).for_each(|(a, b)| *a += b);
            freedom += 1.0;
        }
    }
    let [xy, fourth, xx, yy] = sums;
    (xy / (xx * yy).sqrt(), (fourth / (xx * yy + 2.0 * xy * xy)).max(1.0 / (freedom - 1.0)))
}

#[test]
fn each_promise_is_that_of_the_best_level() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let groups: Vec<u32> = (0..ROWS as u32).map(|row| row % 3).collect();
    let shared: Vec<f64> = (0..ROWS).map(|_| random.random::<f64>()).collect();
    // Three panels, of which the second has gaps.
    let mut value = |column: usize, row: usize| match column == 40 && row.is_multiple_of(7) {
        true => f64::NAN,
        false => {
            random.random::<f64>()
                + shared[row] * f64::from(groups[row] + 1) / 3.0
                + f64::from(groups[row])
        }
    };
    let columns: Vec<Vec<f64>> =
        (0..70).map(|c| (0..ROWS).map(|row| value(c, row)).collect()).collect();
    let scores = |values: &Vec<f64>| {
        let known: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
        let mut known = standard_scores(&known).to_vec().into_iter();
        values.iter().map(|v| if v.is_nan() { f32::NAN } else { known.next().unwrap() }).collect()
    };
    let scores: Vec<Vec<f32>> = columns.iter().map(scores).collect();

    let coded = Coded::nominal(&groups, &[0, 1, 2]);
    let table = Table {
        columns: vec![Descriptor { coded: &coded, values: &[], digits: Digits::None }],
        rows: ROWS,
    };
    let slices: Vec<&[f64]> = columns.iter().map(Vec::as_slice).collect();
    let barred = vec![Vec::new(); columns.len()];
    for leading in [1, 35, 70] {
        let (columns, barred) = (&slices[..], &barred[..]);
        let pairs = Pairs { columns, leading, barred, ranked: false, min_size: 20, compound: true };
        let screened = pairs.screen(&table, &Job::serial()).unwrap();
        let wanted: Vec<_> = (0..leading).flat_map(|i| (i + 1..70).map(move |j| (i, j))).collect();
        assert_eq!(screened.len(), wanted.len());
        for (found, (i, j)) in screened.iter().zip(wanted) {
            let squared = |level: u32| {
                let side = |levels: &[u32]| within([&scores[i], &scores[j]], &groups, levels);
                let (a, b) = (side(&[level]), side(&[(level + 1) % 3, (level + 2) % 3]));
                (a.0.atanh() - b.0.atanh()).powi(2) / (a.1 + b.1)
            };
            let best = (0..3).map(squared).fold(0.0, f64::max);
            let found = f64::from(found.promise) + 2.0 * 3f64.ln();
            // The error of the Padé approximant grows with the difference.
            assert!(
                (found - best).abs() < 0.0005 * best * best + 0.002,
                "{i}, {j}: {found} for {best}"
            );
        }
    }
}
