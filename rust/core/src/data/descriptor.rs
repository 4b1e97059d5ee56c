//! The rows of a table that meet a condition, found from its columns' codes.

use std::ops::Range;

use fearless_simd::{prelude::*, u16x32};

use super::coded::{Kind, MAX_LEVELS, add_where, sole_value};
use super::{Coded, Condition, Cover, Description, Test, Threshold, bits};
use crate::simd;

/// Which numbers a threshold on an ordered column may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Digits {
    Double,
    Single,
    /// Only the column's own values, which stand for dates, levels or ranks.
    None,
}

/// A coded column and, where it is ordered, its values.
#[derive(Clone, Copy)]
pub struct Descriptor<'a> {
    pub coded: &'a Coded,
    pub values: &'a [f64],
    pub digits: Digits,
}

impl Descriptor<'_> {
    /// Clears the bits of the rows that fail `test`.
    fn filter(&self, test: &Test, words: &mut [u64]) {
        let null = self.coded.null();
        match (test, &self.coded.kind) {
            (
                &(Test::AtLeast(Threshold(at)) | Test::AtMost(Threshold(at))),
                Kind::Ordered { edges },
            ) => {
                let bucket = edges.partition_point(|&edge| edge <= at);
                let mixed = sole_value(edges, bucket).is_none().then_some(bucket as u16);
                if matches!(test, Test::AtLeast(_)) {
                    self.keep(bucket as u16..null, mixed, |value| value >= at, words);
                } else {
                    self.keep(0..bucket as u16 + 1, mixed, |value| value <= at, words);
                }
            }
            (Test::In(levels), _) => self.coded.keep_listed(levels, true, words),
            (Test::NotIn(levels), _) => {
                self.coded.keep_listed(&[levels, &[null][..]].concat(), false, words);
            }
            (Test::Null, _) => self.keep(null..null + 1, None, |_| true, words),
            (Test::NotNull, _) => self.keep(0..null, None, |_| true, words),
            _ => unreachable!("a threshold on a nominal column"),
        }
    }

    /// Keeps the rows with a code in `range`. Rows with the code `mixed`
    /// must also pass `holds`.
    fn keep(
        &self,
        range: Range<u16>,
        mixed: Option<u16>,
        holds: impl Fn(f64) -> bool,
        words: &mut [u64],
    ) {
        let (start, width) = (range.start, range.end - range.start);
        let mixed = mixed.unwrap_or(u16::MAX);
        let mut doubtful = vec![0; words.len()];
        simd::dispatch!(|s| {
            let (blocks, start, width, mixed) =
                (self.coded.codes.as_chunks::<64>().0, start, width, mixed);
            for ((word, doubtful), codes) in words.iter_mut().zip(&mut doubtful).zip(blocks) {
                let mut inside = 0;
                for half in [0, 32] {
                    let codes = u16x32::from_slice(s, &codes[half..half + 32]);
                    inside |= (codes - start).simd_lt(width).to_bitmask() << half;
                    *doubtful |= codes.simd_eq(mixed).to_bitmask() << half;
                }
                *word &= inside;
                *doubtful &= *word;
            }
        });
        // With no branch between them, the reads of these rows' values all wait for memory at once.
        let mut rows = Vec::new();
        doubtful.iter().enumerate().for_each(|(index, &word)| rows.extend(bits(word, 64 * index)));
        for row in rows {
            words[row / 64] &= !(u64::from(!holds(self.values[row])) << (row % 64));
        }
    }

    /// Those of `rows` whose code is in `range`.
    pub fn with_codes(&self, range: Range<u16>, rows: &Cover) -> Cover {
        let mut words = rows.words().to_vec();
        self.keep(range, None, |_| true, &mut words);
        Cover::from_words(words, rows.table_rows())
    }

    /// The nearest value of the column that fails a threshold test.
    pub fn first_outside(&self, test: &Test) -> Option<f64> {
        let (sign, limit) = match *test {
            Test::AtMost(Threshold(at)) => (1.0, at),
            Test::AtLeast(Threshold(at)) => (-1.0, -at),
            _ => return None,
        };
        let beyond = |nearest: f64, &value: &f64| {
            let value = if sign * value > limit { sign * value } else { f64::INFINITY };
            if value < nearest { value } else { nearest }
        };
        let (blocks, tail) = self.values.as_chunks::<16>();
        let mut lanes = [f64::INFINITY; 16];
        simd::dispatch!(|_| for block in blocks {
            for (nearest, value) in lanes.iter_mut().zip(block) {
                *nearest = beyond(*nearest, value);
            }
        });
        let nearest = tail.iter().fold(lanes.into_iter().fold(f64::INFINITY, f64::min), beyond);
        (nearest > limit).then_some(sign * nearest)
    }

    /// The same test, with its threshold at the nearest value of the column that passes.
    pub fn at_a_value(&self, test: &Test) -> Test {
        let nearest = |beyond: Test, at: f64| Threshold(self.first_outside(&beyond).unwrap_or(at));
        match *test {
            Test::AtMost(Threshold(at)) if at < f64::INFINITY => {
                Test::AtMost(nearest(Test::AtLeast(Threshold(at.next_up())), at))
            }
            Test::AtLeast(Threshold(at)) if at > f64::NEG_INFINITY => {
                Test::AtLeast(nearest(Test::AtMost(Threshold(at.next_down())), at))
            }
            _ => test.clone(),
        }
    }

    /// The codes and the values of some rows, in the same buckets.
    pub fn gather(&self, rows: &[u32]) -> (Coded, Vec<f64>) {
        let codes = rows.iter().map(|&row| self.coded.codes[row as usize]).collect();
        let values = rows.iter().filter_map(|&row| self.values.get(row as usize).copied());
        (Coded::new(codes, self.coded.null(), self.coded.kind.clone()), values.collect())
    }

    /// The same test with the shorter list of levels.
    pub fn shortest(&self, test: &Test) -> Test {
        let all = self.coded.levels().len();
        let others = |levels: &[u16]| (0..all as u16).filter(|l| !levels.contains(l)).collect();
        match test {
            _ if all >= MAX_LEVELS => test.clone(),
            Test::NotIn(levels) if 2 * levels.len() >= all => Test::In(others(levels)),
            Test::In(levels) if levels.len() + 1 == all && all > 2 => Test::NotIn(others(levels)),
            _ => test.clone(),
        }
    }
}

/// The descriptors of one table.
pub struct Table<'a> {
    pub columns: Vec<Descriptor<'a>>,
    pub rows: usize,
}

impl Table<'_> {
    pub fn cover(&self, description: &Description) -> Cover {
        self.cover_within(description, &Cover::all(self.rows))
    }

    /// The rows of `within` that meet `description`.
    pub fn cover_within(&self, description: &Description, within: &Cover) -> Cover {
        let mut words = within.words().to_vec();
        for Condition { column, test } in description.conditions() {
            self.columns[*column].filter(test, &mut words);
        }
        Cover::from_words(words, self.rows)
    }

    /// A nominal column with a level for each way to meet or fail the first terms of a rule.
    pub fn cells(&self, rule: &Description) -> Coded {
        let terms: Vec<usize> = rule.columns().into_iter().take(6).collect();
        let mut codes = vec![0u16; self.rows];
        for (bit, &column) in terms.iter().enumerate() {
            let cover = self.cover(&rule.only_column(column));
            add_where(&mut codes, &cover, 1 << bit);
        }
        let count = 1 << terms.len();
        Coded::new(codes, count as u16 + 1, Kind::Nominal { levels: (0..count).collect() })
    }
}
