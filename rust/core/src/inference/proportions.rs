//! Exact tests and intervals for rates, whose influence values fail where events are rare.

use statrs::function::factorial::ln_binomial;

use super::tails::Z_95;

/// Fisher's exact test, as twice the smaller tail.
pub fn fisher_exact(ones: [f64; 2], sizes: [f64; 2]) -> f64 {
    if sizes.contains(&0.0) {
        return f64::NAN;
    }
    // The side with the higher rate, whose upper tail is the smaller.
    let high = usize::from(ones[1] * sizes[0] > ones[0] * sizes[1]);
    let [mut own, mut other] = [high, 1 - high].map(|side| ones[side].round());
    let (size, others) = (sizes[high], sizes[1 - high]);
    let ways = |rows: f64, chosen: f64| ln_binomial(rows as u64, chosen as u64);
    let mut term = (ways(size, own) + ways(others, other) - ways(size + others, own + other)).exp();
    let mut tail = 0.0;
    while term > tail * 1e-17 {
        tail += term;
        term *= (size - own) * other / ((own + 1.0) * (others - other + 1.0));
        (own, other) = (own + 1.0, other - 1.0);
    }
    (2.0 * tail).min(1.0)
}

/// Wilson's (1927) 95% interval of a rate among `rows`.
pub fn wilson(rate: f64, rows: f64) -> (f64, f64) {
    let pull = Z_95 * Z_95 / rows;
    let middle = (rate + pull / 2.0) / (1.0 + pull);
    let half = (pull * (rate * (1.0 - rate) + pull / 4.0)).sqrt() / (1.0 + pull);
    (middle - half, middle + half)
}

/// Newcombe's (1998) interval for a difference of rates, from Wilson's interval for each.
pub fn newcombe(rates: [f64; 2], sizes: [f64; 2]) -> (f64, f64) {
    let [(below, above), (other_below, other_above)] = [0, 1].map(|side| {
        let (low, high) = wilson(rates[side], sizes[side]);
        (rates[side] - low, high - rates[side])
    });
    let difference = rates[0] - rates[1];
    (difference - below.hypot(other_above), difference + above.hypot(other_below))
}
