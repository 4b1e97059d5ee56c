//! The fast paths against naive twins.

use nalgebra::{DMatrix, DVector};
use rand::{RngExt, SeedableRng};

use super::kernels::share_out;
use super::moments::{Axes, Moments};
use super::table::Lanes;
use super::tree::Tree;
use super::{NOISE, Quadratic, Rng, Table, copac, covariance_root, four_c, nearest};
use crate::Job;

/// Two noisy lines and noise, with a seed's own size and width. Every third seed has copied rows.
fn values(seed: u64) -> (Vec<f64>, usize) {
    let mut rng = Rng::seed_from_u64(seed);
    let (rows, width) = (rng.random_range(40..200), rng.random_range(2..6));
    let ends: Vec<f64> = (0..4 * width).map(|_| rng.random()).collect();
    let mut values = Vec::new();
    for row in 0..rows {
        let (along, line): (f64, _) = (rng.random(), row % 3);
        values.extend((0..width).map(|column| match ends.chunks(2).nth(line * width + column) {
            Some(end) => end[0] + along * (end[1] - end[0]) + 0.01 * rng.random::<f64>(),
            None => rng.random(),
        }));
    }
    if seed.is_multiple_of(3) {
        values.extend_from_within(..20 * width);
    }
    (values, width)
}

fn points(table: Table) -> Vec<DVector<f64>> {
    (0..table.rows).map(|row| table.row(row).into()).collect()
}

fn naive_moments<'a>(points: impl Iterator<Item = &'a DVector<f64>> + Clone) -> Moments {
    let weight = points.clone().count() as f64;
    let mean = points.clone().sum::<DVector<f64>>() / weight;
    let products = points.map(|point| (point - &mean) * (point - &mean).transpose());
    Moments { weight, covariance: products.sum::<DMatrix<f64>>() / weight, mean }
}

fn naive_reach(points: &[DVector<f64>], row: usize, k: usize) -> f64 {
    let mut squares: Vec<_> = points.iter().map(|p| (p - &points[row]).norm_squared()).collect();
    squares.sort_by(f64::total_cmp);
    squares[k - 1]
}

fn naive_ball(points: &[DVector<f64>], row: usize, limit: f64) -> Moments {
    naive_moments(points.iter().filter(|&p| (p - &points[row]).norm_squared() <= limit))
}

/// `V diag(weights) Vᵀ`, the papers' form of a local distance.
fn metric(axes: &Axes, weight: impl Fn(usize) -> f64) -> DMatrix<f64> {
    let width = axes.variances.len();
    let vectors = DMatrix::from_column_slice(width, width, &axes.vectors);
    &vectors
        * DMatrix::from_diagonal(&DVector::from_fn(width, |i, _| weight(i)))
        * vectors.transpose()
}

/// The textbook DBSCAN over all pairs, starting clusters in the order of `seeds`.
fn naive_dbscan(
    rows: usize,
    seeds: impl Iterator<Item = usize>,
    near: impl Fn(usize, usize) -> bool,
    is_core: impl Fn(usize, usize) -> bool,
) -> Vec<i32> {
    let lists: Vec<Vec<_>> =
        (0..rows).map(|p| (0..rows).filter(|&q| near(p, q) && near(q, p)).collect()).collect();
    let (mut labels, mut label) = (vec![NOISE; rows], 0);
    for seed in seeds {
        if labels[seed] == NOISE && is_core(seed, lists[seed].len()) {
            let mut stack = vec![seed];
            while let Some(row) = stack.pop() {
                if labels[row] == NOISE {
                    labels[row] = label;
                    stack.extend(lists[row].iter().filter(|_| is_core(row, lists[row].len())));
                }
            }
            label += 1;
        }
    }
    labels
}

#[test]
fn the_tree_finds_the_neighbours_of_a_full_scan() {
    for seed in 0..20 {
        let (values, width) = values(seed);
        let table = Table::by_rows(&values, width);
        let (points, k) = (points(table), 3 + seed as usize);
        let tree = Tree::new(&Job::serial(), table, (0..table.rows).collect()).unwrap();
        for (position, &row) in tree.order.iter().enumerate() {
            let reach = naive_reach(&points, row, k);
            assert!((tree.reach(position, k) - reach).abs() < 1e-14);
            let limit = reach * 1.000_001;
            let (fast, naive) =
                (tree.moments_within(position, limit), naive_ball(&points, row, limit));
            assert_eq!(fast.weight, naive.weight);
            assert!(
                (fast.mean - naive.mean).amax() + (fast.covariance - naive.covariance).amax()
                    < 1e-13
            );
        }
    }
}

#[test]
fn merged_moments_are_those_of_all_rows() {
    let (values, width) = values(1);
    let table = Table::by_rows(&values, width);
    let part = |rows: std::ops::Range<usize>| Moments::of(&table.tiles(&rows.collect::<Vec<_>>()));
    let (fast, naive) =
        (part(0..7).merged(&part(7..table.rows)), naive_moments(points(table).iter()));
    assert!((fast.mean - naive.mean).amax() + (fast.covariance - naive.covariance).amax() < 1e-13);
}

#[test]
fn each_row_gets_its_nearest_flat() {
    for seed in 0..10 {
        let (values, width) = values(seed);
        let table = Table::by_columns(&values, width);
        let points = points(table);
        let groups: Vec<_> =
            points.chunks(9).take(width).map(|c| naive_moments(c.iter())).collect();
        let flat = |dim: usize| Quadratic::flat(groups[dim].centre(), &groups[dim].axes(), dim);
        let (flats, offsets): (Vec<_>, Vec<_>) =
            (0..width).map(|dim| (flat(dim), 0.05 * dim as f64)).unzip();
        let labels = nearest(&Job::serial(), table, &flats, &offsets).unwrap();
        for (point, label) in points.iter().zip(labels) {
            let cost = |dim: usize| {
                let offset = point - &groups[dim].mean;
                offset.dot(&(metric(&groups[dim].axes(), |i| f64::from(i >= dim)) * &offset))
                    + offsets[dim]
            };
            assert!((0..width).all(|dim| cost(label as usize) <= cost(dim) + 1e-12));
        }
    }
}

#[test]
fn shares_are_a_softmax() {
    let mut rng = Rng::seed_from_u64(0);
    let offsets = [-3.0, 0.0, 8.0];
    for spread in [1.0, 20.0, 1e6] {
        let costs = offsets.map(|_| Lanes(std::array::from_fn(|_| spread * rng.random::<f64>())));
        let mut shares = costs;
        let least = share_out(&mut shares, &offsets, u32::MAX >> 1);
        for lane in 0..31 {
            let sums = [0, 1, 2].map(|k| costs[k].0[lane] + offsets[k]);
            assert_eq!(least.0[lane], sums.into_iter().fold(f64::MAX, f64::min));
            let odds = sums.map(|sum| (least.0[lane] - sum).exp());
            for (share, odd) in shares.iter().zip(odds) {
                assert!((share.0[lane] - odd / odds.iter().sum::<f64>()).abs() < 1e-9);
            }
        }
        assert!(shares.iter().chain([&least]).all(|padding| padding.0[31] == 0.0));
    }
}

#[test]
fn four_c_follows_its_definition() {
    let settings =
        four_c::Settings { eps: Some(0.2), min_samples: 6, delta: 0.2, max_dim: 1, kappa: 30.0 };
    for seed in 0..20 {
        let (values, width) = values(seed);
        let table = Table::by_rows(&values, width);
        let points = points(table);
        let local = |row| {
            let axes = naive_ball(&points, row, 0.04).axes();
            let dim = axes.variances.iter().filter(|&&v| v > 0.2 * axes.variances[0]).count();
            (dim, metric(&axes, |i| if i < dim { 1.0 } else { 30.0 }))
        };
        let locals: Vec<_> = (0..table.rows).map(local).collect();
        let near = |p: usize, q: usize| {
            let offset = &points[p] - &points[q];
            offset.dot(&(&locals[p].1 * &offset)) <= 0.04
        };
        let is_core = |row: usize, count| count >= 6 && locals[row].0 <= 1;
        let expected = naive_dbscan(table.rows, 0..table.rows, near, is_core);
        assert!(expected.contains(&0));
        assert_eq!(Job::run(2, |job| four_c::four_c(job, table, &settings)).unwrap().0, expected);
    }
}

#[test]
fn copac_and_eric_follow_their_definitions() {
    for (seed, tilt) in (0..20).zip([None, Some(0.3)].into_iter().cycle()) {
        let settings =
            copac::Settings { neighbours: 9, alpha: 0.85, eps: Some(0.03), tilt, min_samples: 4 };
        let (values, width) = values(seed);
        let table = Table::by_rows(&values, width);
        let points = points(table);
        let local = |row| {
            let axes = naive_ball(&points, row, naive_reach(&points, row, 9)).axes();
            let covered = |dim: usize| axes.variances[..dim].iter().sum::<f64>();
            let dim = (0..=width).find(|&dim| covered(dim) >= 0.85 * covered(width)).unwrap();
            (dim, metric(&axes, |i| f64::from(i >= dim)), axes)
        };
        let locals: Vec<_> = (0..table.rows).map(local).collect();
        let near = |p: usize, q: usize| {
            let off_flat = |vector: DVector<f64>| (&locals[p].1 * vector).norm();
            let mut strong = locals[q].2.vectors.chunks(width).take(locals[q].0);
            locals[p].0 == locals[q].0
                && off_flat(&points[p] - &points[q]) <= 0.03
                && tilt.is_none_or(|tilt| strong.all(|v| off_flat(v.to_vec().into()) <= tilt))
        };
        let mut seeds: Vec<_> = (0..table.rows).filter(|&row| locals[row].0 < width).collect();
        seeds.sort_by_key(|&row| locals[row].0);
        let expected = naive_dbscan(table.rows, seeds.into_iter(), near, |_, count| count >= 4);
        assert!(expected.contains(&0));
        assert_eq!(
            Job::run(2, |job| copac::copac(job, table, &settings)).unwrap().labels,
            expected
        );
    }
}

#[test]
fn the_root_squares_to_the_covariance() {
    for (seed, count) in [(0, 1), (1, 3), (2, 33), (3, 700), (4, 40_000)] {
        let (values, width) = values(seed);
        let table = Table::by_rows(&values, width);
        let (points, row) = (points(table), |at: usize| at * 7 % table.rows);
        let naive = naive_moments((0..count).map(|at| &points[row(at)]));
        let (mean, root) = Job::run(2, |job| covariance_root(job, table, count, row)).unwrap();
        let root = DMatrix::from_row_slice(width, width, &root);
        assert!((DVector::from(mean) - naive.mean).amax() < 1e-11);
        assert!((root.transpose() * root - naive.covariance).amax() < 1e-11);
    }
}
