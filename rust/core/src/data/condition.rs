//! Conditions, and descriptions as merged conjunctions of them.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};
use std::mem::discriminant;
use std::sync::Arc;

use crate::rank::key_of;

/// A value of an ordered column; never NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Threshold(pub f64);

impl Eq for Threshold {}

impl Ord for Threshold {
    fn cmp(&self, other: &Self) -> Ordering {
        key_of(self.0).cmp(&key_of(other.0))
    }
}

impl PartialOrd for Threshold {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Threshold {
    fn hash<H: Hasher>(&self, state: &mut H) {
        key_of(self.0).hash(state);
    }
}

/// What a condition asks of a value. A null meets `Null` alone. Levels are sorted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Test {
    AtLeast(Threshold),
    AtMost(Threshold),
    In(Arc<[u16]>),
    NotIn(Arc<[u16]>),
    Null,
    NotNull,
}

impl Test {
    /// One test that holds where both do, if there is one.
    fn merge(&self, other: &Self) -> Option<Self> {
        use Test::*;
        let keep = |levels: &[u16], others: &[u16], present| {
            In(levels.iter().copied().filter(|level| others.contains(level) == present).collect())
        };
        Some(match (self, other) {
            (AtLeast(a), AtLeast(b)) => AtLeast(*a.max(b)),
            (AtMost(a), AtMost(b)) => AtMost(*a.min(b)),
            (In(a), In(b)) => keep(a, b, true),
            (In(a), NotIn(b)) | (NotIn(b), In(a)) => keep(a, b, false),
            (NotIn(a), NotIn(b)) => {
                let mut levels = [&a[..], &b[..]].concat();
                levels.sort_unstable();
                levels.dedup();
                NotIn(levels.into())
            }
            (Null, _) | (_, Null) => return None,
            (NotNull, test) | (test, NotNull) => test.clone(),
            _ => return None,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Condition {
    pub column: usize,
    pub test: Test,
}

impl Condition {
    /// A hash of everything but the threshold, which variants of one rule share.
    pub fn shape(&self) -> u64 {
        let levels = match &self.test {
            Test::In(levels) | Test::NotIn(levels) => &levels[..],
            _ => &[],
        };
        let state = foldhash::quality::FixedState::default();
        state.hash_one((self.column, discriminant(&self.test), levels))
    }
}

/// A conjunction, merged and sorted. The empty one holds for every row.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Description(Vec<Condition>);

impl Description {
    pub fn conditions(&self) -> &[Condition] {
        &self.0
    }

    pub fn mentions(&self, column: usize) -> bool {
        self.0.iter().any(|condition| condition.column == column)
    }

    /// The sum of the conditions' shapes, so that a condition can be taken out by subtraction.
    pub fn shape(&self) -> u64 {
        self.0.iter().fold(0, |sum, condition| sum.wrapping_add(condition.shape()))
    }

    pub fn and(&self, added: &Condition) -> Self {
        let mut added = added.clone();
        let mut conditions = Vec::with_capacity(self.0.len() + 1);
        for old in &self.0 {
            match (old.column == added.column).then(|| old.test.merge(&added.test)).flatten() {
                Some(merged) => added.test = merged,
                None => conditions.push(old.clone()),
            }
        }
        conditions.push(added);
        conditions.sort();
        Self(conditions)
    }

    pub fn without(&self, index: usize) -> Self {
        let mut conditions = self.0.clone();
        conditions.remove(index);
        Self(conditions)
    }

    /// The columns that it names, ascending.
    pub fn columns(&self) -> Vec<usize> {
        self.0.chunk_by(|a, b| a.column == b.column).map(|term| term[0].column).collect()
    }

    /// Each column with its tests: one, or the two ends of an interval.
    pub fn terms(&self) -> Vec<(usize, Vec<Test>)> {
        let term =
            |term: &[Condition]| (term[0].column, term.iter().map(|c| c.test.clone()).collect());
        self.0.chunk_by(|a, b| a.column == b.column).map(term).collect()
    }

    pub fn with(&self, column: usize, tests: Vec<Test>) -> Self {
        tests.into_iter().fold(self.clone(), |rule, test| rule.and(&Condition { column, test }))
    }

    pub fn without_column(&self, column: usize) -> Self {
        Self(self.0.iter().filter(|condition| condition.column != column).cloned().collect())
    }

    pub fn only_column(&self, column: usize) -> Self {
        Self(self.0.iter().filter(|condition| condition.column == column).cloned().collect())
    }

    /// The rule for equal scores: fewer conditions, then fewer negated levels, then column order.
    pub fn simplicity(self) -> impl Ord {
        let negated = |condition: &Condition| match &condition.test {
            Test::NotIn(levels) => levels.len(),
            _ => 0,
        };
        (self.0.len(), self.0.iter().map(negated).sum::<usize>(), self)
    }
}
