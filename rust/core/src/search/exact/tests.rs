//! The search's own scores, before any refit, against sorting and counting pair by pair.

use crate::Job;
use crate::data::{Coded, Descriptor, Digits, Sample, Table, Test};
use crate::models::correlation::Correlation;
use crate::models::mean::Mean;
use crate::models::{Model, Spec};
use crate::search::exact::{Listed, Task, search};
use crate::search::{Direction, Settings, Strategy};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

fn settings(depth: usize, bins: usize) -> Settings {
    Settings {
        strategy: Strategy::Beam,
        top: 1000,
        depth,
        beam_width: 3,
        bins,
        min_size: 12,
        diverse: false,
        sets: false,
        searches: 1.0,
        max_size: usize::MAX,
        conditions: 1..=depth,
        min_score: 0.0,
        value_range: None,
        direction: Direction::Both,
    }
}

/// Values on `levels` levels, of which `heavy` is the share of zeros.
fn column(rng: &mut impl RngExt, rows: usize, levels: u32, heavy: f64) -> Vec<f64> {
    let mut value =
        || if rng.random_bool(heavy) { 0.0 } else { f64::from(rng.random_range(0..levels)) - 2.0 };
    (0..rows).map(|_| value()).collect()
}

fn build(name: &str, targets: &[Vec<f64>]) -> Box<dyn Model> {
    let spec = match name.parse() {
        Ok(method) => Spec::Correlation(Correlation { method }),
        Err(_) => Spec::Mean(Mean { against_all: false }),
    };
    spec.build(&Sample::new(targets.to_vec(), 0), &Job::serial()).unwrap()
}

fn findings(
    model: &str,
    targets: &[Vec<f64>],
    columns: &[Vec<f64>],
    settings: &Settings,
) -> Vec<Listed> {
    let job = Job::serial();
    let model = build(model, targets);
    let coded: Vec<Coded> = columns.iter().map(|values| Coded::ordered(values)).collect();
    let columns = coded.iter().zip(columns).map(|(coded, values)| Descriptor {
        coded,
        values,
        digits: Digits::None,
    });
    let table = Table { columns: columns.collect(), rows: targets[0].len() };
    let task = Task { model: model.as_ref(), excluded: &[] };
    search(&table, &[task], settings, &job).unwrap().remove(0).findings
}

fn naive(model: &str, x: &[f64], y: &[f64]) -> f64 {
    let sign = |a: f64, b: f64| f64::from(i8::from(a > b) - i8::from(a < b));
    let cosine = |pairs: Vec<(f64, f64)>| {
        let sum = |term: fn(&(f64, f64)) -> f64| pairs.iter().map(term).sum::<f64>();
        sum(|p| p.0 * p.1) / (sum(|p| p.0 * p.0) * sum(|p| p.1 * p.1)).sqrt()
    };
    let rows = 0..x.len();
    let centred = |v: &[f64], i: usize| match model {
        "spearman" => v.iter().map(|&other| sign(v[i], other)).sum::<f64>(),
        _ => v.iter().map(|&other| v[i] - other).sum(),
    };
    cosine(match model {
        "kendall" => {
            rows.flat_map(|i| (0..i).map(move |j| (sign(x[i], x[j]), sign(y[i], y[j])))).collect()
        }
        _ => rows.map(|i| (centred(x, i), centred(y, i))).collect(),
    })
}

fn assert_scores(
    model: &str,
    targets: &[Vec<f64>],
    found: &[Listed],
    measure: impl Fn(&[f64], &[f64]) -> f64,
) {
    let (factor, lost) = match model {
        "pearson" => (1.0, 3.0),
        "spearman" => (1.06, 3.0),
        _ => (0.437, 4.0),
    };
    assert!(!found.is_empty());
    for finding in found.iter().filter(|finding| !finding.score.is_perfect()) {
        let [inside, rest] = [&finding.cover, &finding.cover.complement()].map(|side| {
            (
                measure(&side.gather(&targets[0]), &side.gather(&targets[1])),
                factor / (side.size() as f64 - lost),
            )
        });
        let z = (inside.0.atanh() - rest.0.atanh()) / (inside.1 + rest.1).sqrt();
        assert!(
            (finding.score.strength - z).abs() < 1e-8,
            "{model}: {:?} against {z}",
            finding.score
        );
    }
}

const MODELS: [&str; 3] = ["pearson", "spearman", "kendall"];

fn levels() -> impl proptest::strategy::Strategy<Value = u32> {
    prop::sample::select(vec![3, 9, 40, 300, 1 << 30])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn scores_equal_the_definitions(seed: u64, rows in 60..330usize, x in levels(), y in levels(), heavy in 0.0..0.4) {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let targets = [column(rng, rows, x, 0.0), column(rng, rows, y, heavy)];
        let columns = [column(rng, rows, 1 << 30, 0.0), column(rng, rows, 6, 0.0), targets[0].clone()];
        for model in MODELS {
            let found = findings(model, &targets, &columns, &settings(2, 8));
            assert_scores(model, &targets, &found, |x, y| naive(model, x, y));
        }
    }

    #[test]
    fn cuts_lie_at_the_quantiles(seed: u64, rows in 50..9000usize, distinct in levels(), heavy in 0.0..0.7, bins in 2..60usize) {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut values = column(rng, rows, distinct, heavy);
        for special in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0] {
            (0..rng.random_range(0..rows / 10)).for_each(|_| values[rng.random_range(0..rows)] = special);
        }
        let mut sorted: Vec<f64> = values.iter().copied().filter(|v| !v.is_nan()).collect();
        sorted.sort_by(f64::total_cmp);
        let mut points = sorted.clone();
        points.dedup();
        if points.len() > bins {
            points = (1..bins).map(|j| sorted[j * sorted.len() / bins - 1]).collect();
        }
        let rows_with = |holds: &dyn Fn(f64) -> bool| (0..rows as u32).filter(|&row| holds(values[row as usize])).collect::<Vec<_>>();
        let mut expected = vec![rows_with(&|v| v.is_nan()), rows_with(&|v| !v.is_nan())];
        expected.extend(points.iter().flat_map(|&s| [rows_with(&|v| v <= s), rows_with(&|v| v >= s)]));
        expected.retain(|cut| (12..=rows - 12).contains(&cut.len()));
        expected.sort();
        expected.dedup();

        let found = findings("mean", &[column(rng, rows, 1000, 0.0)], std::slice::from_ref(&values), &settings(1, bins));
        for finding in &found {
            if let Test::AtMost(at) = finding.description.conditions()[0].test {
                prop_assert_eq!(finding.cover.rows(), rows_with(&|v| v <= at.0));
            }
        }
        let mut covers: Vec<_> = found.iter().map(|finding| finding.cover.rows()).collect();
        covers.sort();
        prop_assert_eq!(covers, expected);
    }
}

/// Long enough that narrow counters start afresh, rows get tiled addresses and buffers are used again.
const LONG: usize = 540_001;

/// Two targets each: with no ties, with some, and with few values.
fn long_targets(rng: &mut impl RngExt) -> Vec<[Vec<f64>; 2]> {
    let mut untied = || (0..LONG).map(|_| rng.random()).collect();
    let mut pairs = vec![[untied(), untied()]];
    for levels in [[1 << 30, 5], [1 << 30, 2000], [1 << 30, 1 << 30], [30, 7]] {
        pairs.push(levels.map(|levels| column(rng, LONG, levels, 0.0)));
    }
    pairs
}

/// The single measures are the twin here.
#[test]
fn scores_hold_on_long_tables() {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
    for targets in long_targets(rng) {
        let columns = [column(rng, LONG, 1 << 30, 0.0), targets[0].clone()];
        for model in MODELS {
            let found = findings(model, &targets, &columns, &Settings { top: 4, ..settings(2, 4) });
            let method = model.parse().unwrap();
            let measure = |x: &[f64], y: &[f64]| {
                crate::measures::correlate(method, x, y, &Job::serial()).unwrap()
            };
            assert_scores(model, &targets, &found, measure);
        }
    }
}

#[test]
fn the_influence_of_a_row_in_a_long_table_is_what_leaving_it_out_changes() {
    let job = &Job::serial();
    for targets in long_targets(&mut Xoshiro256PlusPlus::seed_from_u64(1)) {
        for name in ["spearman", "kendall"] {
            let model = build(name, &targets);
            let measure = |[x, y]: &[Vec<f64>; 2]| {
                crate::measures::correlate(name.parse().unwrap(), x, y, job).unwrap()
            };
            let row = 400_000;
            let without = targets.each_ref().map(|all| [&all[..row], &all[row + 1..]].concat());
            let error =
                model.influence(job).unwrap()[row] - (measure(&targets) - measure(&without));
            assert!(error.abs() < 1e-3 / LONG as f64, "{name}: {error}");
        }
    }
}
