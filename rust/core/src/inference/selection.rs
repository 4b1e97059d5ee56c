//! Intervals for a finding that was reported because it was large.

use super::tails::ln_upper_tail;

/// The 95% interval for the mean of a unit normal variable that came out as `z`, given that only
/// a size above `cut` is reported (Weinstein, Fithian and Benjamini 2013). Just above the cut it
/// reaches down to about 0; far above, it is the usual `z ± 1.96`.
pub fn conditional_interval(z: f64, cut: f64) -> (f64, f64) {
    let as_large = |mean: f64| {
        let (near, far) = (ln_upper_tail(cut - mean), ln_upper_tail(cut + mean));
        let reported = near.max(far) + (-(near - far).abs()).exp().ln_1p();
        (ln_upper_tail(z - mean) - reported).exp()
    };
    let solve = |chance: f64| {
        let halve = |(low, high): (f64, f64), _| {
            let middle = (low + high) / 2.0;
            if as_large(middle) < chance { (middle, high) } else { (low, middle) }
        };
        (0..50).fold((-5.0, z + 5.0), halve).0
    };
    (solve(0.025), solve(0.975))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::inference::tails::normal_quantile;

    #[test]
    fn it_holds_the_mean_in_95_percent_of_the_reported_cases() {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
        for mean in [1.5, 4.0, 30.0] {
            let draws = std::iter::repeat_with(|| mean + normal_quantile(rng.random()));
            let intervals = draws.filter(|&z| z > 4.0).map(|z| conditional_interval(z, 4.0));
            let held = intervals.take(2000).filter(|&(low, high)| low < mean && mean < high);
            assert!((1870..1930).contains(&held.count()), "{mean}");
        }
    }
}
