//! Each measure straight from its definition, and the tests that tie the fast kernels to these.

use nalgebra::DMatrix;
use rand::prelude::*;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{Measure, Method, correlate, rdc};
use crate::Job;

fn sign(value: f64) -> f64 {
    f64::from(i8::from(value > 0.0) - i8::from(value < 0.0))
}

fn count(values: &[f64], test: impl Fn(f64) -> bool) -> f64 {
    values.iter().filter(|&&value| test(value)).count() as f64
}

fn midranks(values: &[f64]) -> Vec<f64> {
    let rank = |&own: &f64| count(values, |v| v < own) + (count(values, |v| v == own) + 1.0) / 2.0;
    values.iter().map(rank).collect()
}

fn distinct(values: &[f64]) -> Vec<f64> {
    let mut levels = values.to_vec();
    levels.sort_by(f64::total_cmp);
    levels.dedup();
    levels
}

fn pairwise(values: &[f64], entry: impl Fn(f64) -> f64) -> DMatrix<f64> {
    DMatrix::from_fn(values.len(), values.len(), |i, j| entry(values[i] - values[j]))
}

fn cosine(a: &DMatrix<f64>, b: &DMatrix<f64>) -> f64 {
    a.dot(b) / (a.norm() * b.norm())
}

fn double_centred(matrix: DMatrix<f64>) -> DMatrix<f64> {
    let (means, mean) = (matrix.row_mean(), matrix.mean());
    matrix.map_with_location(|i, j, value| value - means[i] - means[j] + mean)
}

fn gaussian(values: &[f64]) -> DMatrix<f64> {
    let mut gaps: Vec<f64> = pairwise(values, |d| d).iter().copied().filter(|&d| d > 0.0).collect();
    gaps.sort_by(f64::total_cmp);
    let width = (gaps[(gaps.len() - 1) / 2] + gaps[gaps.len() / 2]) / 2.0;
    double_centred(pairwise(values, |d| (-d * d / (2.0 * width * width)).exp()))
}

fn hoeffding(x: &[f64], y: &[f64]) -> f64 {
    let n = x.len() as f64;
    let below = |values| pairwise(values, |d| (sign(d) + 1.0) / 2.0);
    let q = below(x).component_mul(&below(y)).column_sum().add_scalar(0.75);
    let (mut d1, mut d2, mut d3) = (0.0, 0.0, 0.0);
    for ((q, r), s) in q.iter().zip(midranks(x)).zip(midranks(y)) {
        d1 += (q - 1.0) * (q - 2.0);
        d2 += (r - 1.0) * (r - 2.0) * (s - 1.0) * (s - 2.0);
        d3 += (r - 2.0) * (s - 2.0) * (q - 1.0);
    }
    30.0 * ((n - 2.0) * (n - 3.0) * d1 + d2 - 2.0 * (n - 2.0) * d3)
        / (0..5).map(|i| n - f64::from(i)).product::<f64>()
}

/// Weighs each ordered pair of rows by the chance that one directly follows the other.
fn xi(x: &[f64], y: &[f64]) -> f64 {
    let n = x.len() as f64;
    let levels = distinct(x);
    let level: Vec<f64> = x.iter().map(|&own| count(&levels, |v| v < own)).collect();
    let size: Vec<f64> = x.iter().map(|&own| count(x, |v| v == own)).collect();
    let rank: Vec<f64> = y.iter().map(|&own| count(y, |v| v <= own)).collect();
    let steps =
        pairwise(&rank, f64::abs).map_with_location(|i, j, step| match level[j] - level[i] {
            0.0 => step / size[i],
            1.0 => step / size[i] / size[j],
            _ => 0.0,
        });
    let spread: f64 = y.iter().map(|&own| count(y, |v| v >= own)).map(|l| l * (n - l)).sum();
    1.0 - n * steps.sum() / (2.0 * spread)
}

/// An orthonormal basis, by Householder reflections, of the features that pass the rank test.
fn feature_space(values: &[f64]) -> DMatrix<f64> {
    let (n, ranks) = (values.len(), midranks(values));
    let mut kept = DMatrix::from_element(n, 1, 1.0);
    for (frequency, phase) in rdc::waves(&Measure::from(Method::Rdc)) {
        let feature =
            DMatrix::from_fn(n, 1, |i, _| (frequency * ranks[i] / n as f64 + phase).sin());
        let (feature, k) = (feature.add_scalar(-feature.mean()), kept.ncols());
        let mut wider = kept.clone().insert_column(k, 0.0);
        wider.set_column(k, &feature.column(0));
        if k < n && wider.clone().qr().r()[(k, k)].abs() > 1e-7 * feature.norm() {
            kept = wider;
        }
    }
    kept.qr().q().remove_column(0)
}

/// The matrix that takes a column to its means within the `labels`, less its overall mean.
fn projection(labels: &[f64]) -> DMatrix<f64> {
    let sizes: Vec<f64> = labels.iter().map(|&own| count(labels, |v| v == own)).collect();
    let same = pairwise(labels, |d| f64::from(d == 0.0));
    same.map_with_location(|i, _, same| same / sizes[i] - 1.0 / labels.len() as f64)
}

fn twin(method: Method, x: &[f64], y: &[f64]) -> f64 {
    let n = x.len() as f64;
    let fewest = distinct(x).len().min(distinct(y).len()) as f64;
    if fewest < 2.0 {
        return f64::NAN;
    }
    let (a, b) = (pairwise(x, sign), pairwise(y, sign));
    let distances = |values| double_centred(pairwise(values, f64::abs));
    match method {
        Method::Pearson => cosine(&pairwise(x, |d| d), &pairwise(y, |d| d)),
        Method::Spearman => twin(Method::Pearson, &midranks(x), &midranks(y)),
        Method::Kendall => cosine(&a, &b),
        Method::KendallA => a.dot(&b) / (n * (n - 1.0)),
        Method::KendallC => fewest * a.dot(&b) / ((fewest - 1.0) * n * n),
        Method::Gamma => a.dot(&b) / a.abs().dot(&b.abs()),
        Method::SomersD => a.dot(&b) / a.norm_squared(),
        Method::SomersDSymmetric => 2.0 * a.dot(&b) / (a.norm_squared() + b.norm_squared()),
        Method::Hoeffding if n < 5.0 => f64::NAN,
        Method::Hoeffding => hoeffding(x, y),
        Method::Distance => cosine(&distances(x), &distances(y)).max(0.0).sqrt(),
        Method::Hsic => cosine(&gaussian(x), &gaussian(y)),
        Method::Xi => xi(x, y),
        Method::Rdc => match (feature_space(x), feature_space(y)) {
            (a, b) if a.ncols() + b.ncols() >= x.len() => f64::NAN,
            (a, b) => (a.transpose() * b).singular_values().max(),
        },
        Method::CramersV => {
            let [a, b] = [x, y].map(projection);
            (a.dot(&b).max(0.0) / (fewest - 1.0)).sqrt()
        }
        Method::Eta => {
            let centred = nalgebra::DVector::from_row_slice(y);
            let centred = centred.add_scalar(-centred.mean());
            (projection(x) * &centred).norm() / centred.norm()
        }
        _ => unreachable!("the twins of MIC and of the latent measures are in the Python tests"),
    }
}

/// Two related columns, each with about `levels` distinct values.
pub(super) fn related(rows: usize, levels: [f64; 2], seed: u64) -> (Vec<f64>, Vec<f64>) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let slope = random.random_range(-2.0..2.0);
    let mut draw = || {
        let (u, v) = random.random::<(f64, f64)>();
        ((u * levels[0]).floor(), ((slope * u * u + v) * levels[1] / 2.0).floor())
    };
    (0..rows).map(|_| draw()).unzip()
}

#[test]
fn every_measure_equals_its_twin() {
    let levels = [2.0, 7.0, 60.0, 3000.0, 1e12];
    for rows in [0, 1, 2, 3, 5, 9, 63, 64, 65, 129, 260] {
        for seed in 0..25 {
            let (x, y) = related(rows, [levels[seed % 5], levels[seed / 5]], (rows * seed) as u64);
            let has_twin =
                |(method, _): &(Method, _)| *method != Method::Mic && !method.is_latent();
            for (method, name) in Method::ALL.into_iter().filter(has_twin) {
                let fast = correlate(method, &x, &y, &Job::serial()).unwrap();
                let slow = twin(method, &x, &y);
                let is_root = matches!(method, Method::Distance | Method::CramersV);
                let loose = method == Method::Rdc || (is_root && slow < 1e-3);
                let close = (fast - slow).abs() < if loose { 1e-6 } else { 1e-11 };
                let undefined = fast.is_nan() && slow.is_nan();
                assert!(close || undefined, "{name}, {rows} rows, seed {seed}: {fast}, not {slow}");
            }
        }
    }
}

#[test]
fn threads_change_no_bit() {
    for levels in [[1e12, 1e12], [9.0, 1e5], [9.0, 30.0]] {
        for (method, name) in Method::ALL {
            let rows = if matches!(method, Method::Mic | Method::Hsic) { 400 } else { 70_000 };
            let (x, y) = related(rows, levels, 1);
            let on = |threads| Job::run(threads, |job| correlate(method, &x, &y, job)).unwrap();
            assert_eq!(on(1), on(3), "{name}");
        }
    }
}

#[test]
fn names_round_trip() {
    for (method, name) in Method::ALL {
        assert_eq!((name.parse::<Method>().unwrap(), method.name()), (method, name));
    }
    assert!("tau".parse::<Method>().is_err());
}
