//! A rule's thresholds, row by row: the roundest that the data cannot tell from the best.

use std::ops::Range;

use super::fitter::Fitter;
use super::histogram::{plus, running, total};
use super::influence::Sums;
use crate::Result;
use crate::data::coded::Kind;
use crate::data::{Condition, Description, Descriptor, Digits, Test, Threshold};
use crate::rank::key_of;

/// The 95% confidence set of a change point lies within this of the best z² (Hansen 2000).
pub const CONFIDENCE: f64 = 7.35;
/// The share of its z² that a weak rule may give up for a rounder number. The buckets within it
/// are also searched row by row for a strong rule, whose best cut a noisy side can have misplaced.
pub const SLACK: f64 = 0.06;

/// One threshold of a rule, with the rule's other conditions fixed.
pub struct Edge<'a> {
    column: &'a Descriptor<'a>,
    /// 1 for `<=` and -1 for `>=`.
    sign: f64,
    /// The rule's other conditions.
    others: Description,
    /// The buckets from the inside outwards, and the rule's sums if it ends before each.
    codes: Vec<usize>,
    pub sums: Vec<Sums>,
}

impl<'a> Edge<'a> {
    /// `None` unless condition number `index` is a threshold.
    pub fn new(fitter: &Fitter<'a>, rule: &Description, index: usize) -> Result<Option<Self>> {
        let Condition { column, test } = &rule.conditions()[index];
        let sign = match test {
            Test::AtMost(_) => 1.0,
            Test::AtLeast(_) => -1.0,
            _ => return Ok(None),
        };
        let others = rule.without(index);
        let (bins, column) =
            (fitter.profile(&others, *column)?, &fitter.scope.table.columns[*column]);
        let mut codes: Vec<usize> = (0..bins.len() - 1).filter(|&b| bins[b][0] > 0.0).collect();
        if sign < 0.0 {
            codes.reverse();
        }
        let sums = running(codes.iter().map(|&code| bins[code]));
        Ok(Some(Self { column, sign, others, codes, sums }))
    }

    /// The place in `codes` of the last bucket that `test` reaches into.
    fn place_of(&self, test: &Test) -> usize {
        let (Test::AtMost(at) | Test::AtLeast(at), Kind::Ordered { edges }) =
            (test, &self.column.coded.kind)
        else {
            return 0;
        };
        let bucket = edges.partition_point(|&edge| edge <= at.0) as f64;
        let reached = |&code: &usize| self.sign * code as f64 <= self.sign * bucket;
        self.codes.partition_point(reached).saturating_sub(1)
    }

    /// The roundest threshold within the buckets at `places` whose `merit` is within `slack` of
    /// the greatest. A merit of 0 rules a threshold out.
    fn choose(
        &self,
        fitter: &Fitter,
        places: Range<usize>,
        merit: impl Fn(Sums) -> f64,
        slack: impl Fn(f64) -> f64,
    ) -> Option<Test> {
        let ends =
            [*self.codes.get(places.start)?, self.codes[places.end.min(self.codes.len()) - 1]];
        let codes = ends[0].min(ends[1]) as u16..ends[0].max(ends[1]) as u16 + 1;
        let near = self.column.with_codes(codes, &fitter.scope.cover(&self.others));
        let mut near: Vec<(f64, u32)> =
            near.iter().map(|row| (self.sign * self.column.values[row], row as u32)).collect();
        near.sort_unstable_by_key(|&(value, _)| key_of(value));
        // Each gap between two values: the last value inside, the first outside, and its merit.
        let (mut gaps, mut sums) = (Vec::new(), self.sums[places.start]);
        for pair in near.windows(2) {
            sums = plus(sums, fitter.influence.sums(pair[0].1 as usize));
            if pair[0].0 < pair[1].0 && merit(sums) > 0.0 {
                gaps.push((pair[0].0, pair[1].0, merit(sums)));
            }
        }
        let best = gaps.iter().map(|gap| gap.2).fold(0.0, f64::max);
        gaps.retain(|gap| gap.2 >= best - slack(best));
        gaps.sort_by(|a, b| b.2.total_cmp(&a.2));
        let at = roundest(&gaps, self.column.digits).unwrap_or(gaps.first()?.0);
        let at = Threshold(self.sign * at + 0.0);
        Some(if self.sign > 0.0 { Test::AtMost(at) } else { Test::AtLeast(at) })
    }
}

/// The number of fewest digits in any of the `gaps`, each from its first end up to its second.
fn roundest(gaps: &[(f64, f64, f64)], digits: Digits) -> Option<f64> {
    let stored = |number: f64| match digits {
        Digits::Double => Some(number),
        Digits::Single => Some(f64::from(number as f32)),
        Digits::None => None,
    };
    let size = gaps.iter().flat_map(|gap| [gap.0.abs(), gap.1.abs()]).fold(0.0, f64::max);
    // Only these powers of ten are exact.
    let largest = (size.log10().ceil() as i32).clamp(-100, 100);
    let powers = (largest - 15..=largest).rev().filter(|power: &i32| power.abs() <= 22);
    powers.flat_map(|power| [(10.0, power), (5.0, power)]).find_map(|(step, power): (f64, i32)| {
        let ten = 10f64.powi(power.abs());
        let number = |count: f64| if power < 0 { count * step / ten } else { count * step * ten };
        gaps.iter().find_map(|&(inside, outside, _)| {
            let nearest = (inside / number(1.0)).round();
            let mut numbers =
                [nearest, nearest + 1.0].into_iter().filter_map(|n| stored(number(n)));
            numbers.find(|number| (inside..outside).contains(number))
        })
    })
}

/// `rule` with each threshold fitted by least squares, and then rounded.
pub fn refine(fitter: &Fitter, rule: &Description) -> Result<Description> {
    each_threshold(fitter, rule, |edge, place| {
        let test = &fitter.test;
        let own = [edge.sums[place], edge.sums[place + 1]];
        let (side, reached) = (total(&own)[1], test.squared(own[0]).max(test.squared(own[1])));
        let bar = reached - CONFIDENCE.max(SLACK * reached);
        let close = |&end: &usize| {
            edge.sums[end][1] * side > 0.0 && test.squared(edge.sums[end]) > bar.max(0.0)
        };
        let ends = (1..edge.codes.len()).filter(close).chain([place + 1]);
        let places = ends.clone().min()?.saturating_sub(2)..ends.max()? + 2;
        let merit = |sums: Sums| match test.squared(sums) > bar.max(0.0) && sums[1] * side > 0.0 {
            true => test.pooled(sums),
            false => 0.0,
        };
        edge.choose(fitter, places, merit, |best| CONFIDENCE.min(SLACK * best))
    })
}

/// `rule` with each threshold at the roundest number within about a hundredth of the rows.
pub fn round(fitter: &Fitter, rule: &Description) -> Result<Description> {
    each_threshold(fitter, rule, |edge, place| {
        let (size, reach) = (edge.sums[place + 1][0], fitter.test.rows / 100.0);
        let merit =
            |sums: Sums| f64::from(fitter.test.allows(sums) && (sums[0] - size).abs() <= reach);
        edge.choose(fitter, place.saturating_sub(3)..place + 4, merit, |_| 0.0)
    })
}

fn each_threshold(
    fitter: &Fitter,
    rule: &Description,
    choose: impl Fn(&Edge, usize) -> Option<Test>,
) -> Result<Description> {
    let mut rule = rule.clone();
    for index in 0..rule.conditions().len() {
        let Condition { column, test } = rule.conditions()[index].clone();
        let Some(edge) = Edge::new(fitter, &rule, index)? else { continue };
        let chosen =
            (!edge.codes.is_empty()).then(|| choose(&edge, edge.place_of(&test))).flatten();
        let test = chosen.unwrap_or_else(|| edge.column.at_a_value(&test));
        rule = rule.without(index).and(&Condition { column, test });
    }
    Ok(rule)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_roundest_number_of_any_gap_is_taken() {
        let of = |gaps: &[(f64, f64)], digits| {
            roundest(&gaps.iter().map(|&(a, b)| (a, b, 0.0)).collect::<Vec<_>>(), digits)
        };
        assert_eq!(of(&[(0.2912, 0.2951), (0.2999, 0.3004)], Digits::Double), Some(0.3));
        assert_eq!(of(&[(-65.0, -64.0), (-66.0, -65.0)], Digits::Double), Some(-65.0));
        assert_eq!(of(&[(2.0, 3.0)], Digits::Double), Some(2.0));
        assert_eq!(of(&[(-0.4, 0.2)], Digits::Double), Some(0.0));
        assert_eq!(of(&[(134_120.0, 135_870.0)], Digits::Double), Some(135_000.0));
        assert_eq!(of(&[(0.3f32.into(), 0.31)], Digits::Single), Some(0.3f32.into()));
        assert_eq!(of(&[(0.29, 0.31)], Digits::None), None);
    }
}
