use nalgebra::{DMatrix, DVector};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;

fn uniform(rng: &mut Xoshiro256PlusPlus, columns: usize, rows: usize) -> Vec<Vec<f64>> {
    (0..columns).map(|_| (0..rows).map(|_| rng.random::<f64>()).collect()).collect()
}

#[test]
fn slopes_are_those_of_a_weighted_svd() {
    for seed in 0..20 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut table = uniform(&mut rng, 6, 50);
        let weights = table.pop().unwrap();
        let columns: Vec<&[f64]> = table.iter().map(Vec::as_slice).collect();
        let block = Block::new(&columns, &(0..50).collect::<Vec<_>>());
        let fit = Regression::new(&block, 0, &weights).fit(&[1, 2, 3, 4]);
        let cell = |row: usize, j: usize| weights[row].sqrt() * block.column(j).values[row];
        let design =
            DMatrix::from_fn(
                50,
                5,
                |row, j| if j == 0 { weights[row].sqrt() } else { cell(row, j) },
            );
        let target = DVector::from_fn(50, |row, _| cell(row, 0));
        let expected = design.svd(true, true).solve(&target, 0.0).unwrap();
        for (slope, expected) in fit.slopes.iter().zip(expected.iter().skip(1)) {
            assert!((slope - expected).abs() < 1e-10, "{slope} {expected}");
        }
    }
}

#[test]
fn a_sum_is_proposed_despite_gaps_and_errors() {
    for seed in 0..20 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut table = uniform(&mut rng, 12, 300);
        table[0] = (0..300).map(|row| table[3][row] - 2.0 * table[7][row] + 5.0).collect();
        for value in table.iter_mut().flatten() {
            match rng.random_range(0..100) {
                0 => *value *= 100.0,
                1..=15 => *value = f64::NAN,
                _ => {}
            }
        }
        let features = Features {
            columns: table.iter().map(Vec::as_slice).collect(),
            noise: &[1e-6; 12],
            parents: &(0..12).map(|j| [j, j]).collect::<Vec<_>>(),
            targets: &[0, 1, 2],
            most_terms: 12,
        };
        let found = propose(&features, &[&(0..300).collect::<Vec<_>>()], &Job::serial()).unwrap();
        let [Proposal { target: 0, terms, .. }] = &found[..] else { panic!("{found:?}") };
        let [(3, first), (7, second)] = terms[..] else { panic!("{terms:?}") };
        assert!((first - 1.0).abs() < 1e-6 && (second + 2.0).abs() < 1e-6, "{terms:?}");
    }
}
