//! Fitting one rule to the rows' influence: add, move or drop a term for as long as that pays.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::histogram::{Histogram, minus};
use super::influence::{Influence, ScoreTest, Sums};
use super::terms::{self, Forms};
use super::{Effort, Scope, pairs};
use crate::data::{Coded, Description};
use crate::{Job, Result};

/// The best single columns that are grown into rules, and as many pairs. Any column of a rule leads
/// to it, and the next round starts afresh, so a few are enough.
const STARTS: usize = 3;
/// The share of its price that a term after the first pays while a rule grows. A rule of three terms
/// is often worth its price where no two of them are, and each term must still earn its place when
/// the rule is judged. Chance gives the best further term about this share.
const CREDIT: f64 = 0.55;

#[derive(Clone)]
pub struct Proposal {
    pub rule: Description,
    /// Its z², less its price.
    pub worth: f64,
}

pub struct Fitter<'a> {
    pub scope: &'a Scope<'a>,
    pub influence: &'a Influence,
    pub test: ScoreTest,
    pub job: &'a Job,
    /// A term is looked at several times: to move it, to round it, and to count its tries.
    profiles: Mutex<HashMap<(Description, usize), Arc<Histogram<4>>>>,
}

impl<'a> Fitter<'a> {
    pub fn new(scope: &'a Scope, influence: &'a Influence, job: &'a Job) -> Self {
        let test = scope.score_test(influence.free_noise);
        Self { scope, influence, test, job, profiles: Mutex::default() }
    }

    pub fn sums(&self, rule: &Description) -> Sums {
        self.influence.total(&self.scope.cover(rule))
    }

    pub fn rated(&self, rule: Description, sums: Sums) -> Proposal {
        let squared = self.test.squared(sums);
        let length = rule.columns().len() as f64;
        let price = self.scope.price(&rule) * (1.0 + CREDIT * (length - 1.0)) / length;
        let worth = squared - price - self.scope.surcharge(&rule, squared);
        Proposal { rule, worth: if self.test.allows(sums) { worth } else { f64::NEG_INFINITY } }
    }

    /// The histogram of `column`, over the rows that meet `others`.
    pub fn profile(&self, others: &Description, column: usize) -> Result<Arc<Histogram<4>>> {
        let known = || self.profiles.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (others.clone(), column);
        if let Some(bins) = known().get(&key) {
            return Ok(bins.clone());
        }
        let rows = self.scope.rows_of(others);
        let bins = Arc::new(self.influence.histogram(self.scope.coded(column), &rows, self.job)?);
        known().insert(key, bins.clone());
        Ok(bins)
    }

    /// `parent` with the best term that the histogram of `column` offers.
    fn extended(&self, parent: &Description, column: usize, bins: &[Sums]) -> Option<Proposal> {
        let room = self.scope.longest().checked_sub(parent.conditions().len() + 1)?;
        let forms = Forms { intervals: room > 0, sets: self.scope.settings.sets };
        self.scope.count(bins.iter().filter(|bin| bin[0] > 0.0).count());
        let term = terms::best(
            self.scope.coded(column),
            bins,
            &self.test,
            forms,
            self.scope.inflation.at(column, 0.0),
        )?;
        Some(self.rated(parent.with(column, term.tests), term.sums))
    }

    /// For each of `columns`, `parent` with the best term on it; best first.
    pub fn extensions(&self, parent: &Description, columns: &[usize]) -> Result<Vec<Proposal>> {
        let coded: Vec<&Coded> = columns.iter().map(|&column| self.scope.coded(column)).collect();
        let rows = self.scope.rows_of(parent);
        let extend =
            |place: usize, bins: Histogram<4>| self.extended(parent, columns[place], &bins);
        let found = self.influence.each_histogram(&coded, &rows, self.job, extend)?;
        let mut found: Vec<_> = found.into_iter().flatten().collect();
        found.sort_by(|a, b| b.worth.total_cmp(&a.worth));
        Ok(found)
    }

    /// Moves or drops each term in turn, until none pays.
    pub fn polish(&self, mut best: Proposal) -> Result<Proposal> {
        let (mut turn, mut settled) = (0, 0);
        loop {
            let columns = best.rule.columns();
            if settled >= columns.len() {
                return Ok(best);
            }
            let column = columns[turn % columns.len()];
            let others = best.rule.without_column(column);
            let bins = self.profile(&others, column)?;
            let moved = self.extended(&others, column, &bins);
            let dropped =
                (columns.len() > 1).then(|| self.rated(others, super::histogram::total(&bins)));
            (turn, settled) = (turn + 1, settled + 1);
            for (option, now_settled) in [(moved, 1), (dropped, 0)] {
                if let Some(better) = option.filter(|option| option.worth > best.worth + 1e-6) {
                    (best, settled) = (better, now_settled);
                }
            }
        }
    }

    /// Adds terms on `columns` for as long as they pay.
    pub fn grow(&self, mut best: Proposal, columns: &[usize]) -> Result<Proposal> {
        let mut open = columns.to_vec();
        loop {
            best = self.polish(best)?;
            if let Some(part) = self.stronger_part(&best.rule) {
                open.retain(|&column| part.mentions(column) || !best.rule.mentions(column));
                best = self.rated(part.clone(), self.sums(&part));
                continue;
            }
            if best.rule.conditions().len() >= self.scope.longest() {
                return Ok(best);
            }
            let others: Vec<_> = open.iter().copied().filter(|&c| !best.rule.mentions(c)).collect();
            match self.extensions(&best.rule, &others)?.into_iter().next() {
                Some(longer) if longer.worth > best.worth => best = longer,
                _ => return Ok(best),
            }
        }
    }

    /// The rule with one more term, if that gains its whole price on top of the part that it pays.
    pub fn clearly_longer(&self, best: &Proposal) -> Result<Option<Description>> {
        let (scope, rule) = (self.scope, &best.rule);
        if rule.conditions().len() >= scope.longest() {
            return Ok(None);
        }
        let others: Vec<_> = scope.columns.iter().copied().filter(|&c| !rule.mentions(c)).collect();
        let is_clear = |longer: &Proposal| {
            longer.worth - best.worth > scope.price(&longer.rule) - scope.price(rule)
        };
        let longer = self.extensions(rule, &others)?.into_iter().next().filter(is_clear);
        Ok(longer.map(|longer| longer.rule).filter(|rule| self.stronger_part(rule).is_none()))
    }

    /// Where a rule is only the place at which two separate effects meet, the stronger of them.
    /// That is so if a term and the others, each with an effect of its own, fit better than the
    /// rule does by more than the one parameter that they add (Akaike's 2).
    fn stronger_part(&self, rule: &Description) -> Option<Description> {
        let columns = rule.columns();
        if columns.len() < 2 || !self.scope.separates_effects {
            return None;
        }
        let both = self.sums(rule);
        columns.iter().find_map(|&column| {
            let parts = [rule.without_column(column), rule.only_column(column)];
            let [a, b] = parts.each_ref().map(|part| self.sums(part));
            let rows = self.test.rows;
            let [va, vb] = [a, b].map(|[size, ..]| size * (1.0 - size / rows));
            let shared = both[0] - a[0] * b[0] / rows;
            let determinant = va * vb - shared * shared;
            let effects = [a[1] * vb - b[1] * shared, b[1] * va - a[1] * shared];
            let as_sum = (effects[0] * a[1] + effects[1] * b[1]) / determinant;
            let apart = minus(a, both)[0] > 0.0 && minus(b, both)[0] > 0.0;
            let alike = effects.iter().all(|effect| effect * both[1] > 0.0);
            let stronger = usize::from(self.test.pooled(b) > self.test.pooled(a));
            (apart && alike && as_sum > self.test.pooled(both) + 2.0)
                .then(|| parts[stronger].clone())
        })
    }

    /// The rules that grow from the best single terms on `columns`, and from the best pairs of
    /// them; best first. A sweep tries no pairs, and grows only what is better than chance.
    pub fn propose(&self, columns: &[usize], effort: Effort) -> Result<Vec<Proposal>> {
        let singles = self.extensions(&Description::default(), columns)?;
        let mut starts: Vec<Proposal> = singles.iter().take(STARTS).cloned().collect();
        if effort == Effort::Full && self.scope.longest() > 1 {
            starts.extend(pairs::screen(self, columns, &singles)?.into_iter().take(STARTS));
        }
        starts.sort_by(|a, b| b.worth.total_cmp(&a.worth));
        let mut grown: Vec<Proposal> = Vec::new();
        for start in starts {
            let within =
                |rule: &Proposal| start.rule.columns().iter().all(|&c| rule.rule.mentions(c));
            if !grown.iter().any(within) {
                let promising = effort == Effort::Full || start.worth > 0.0;
                grown.push(if promising { self.grow(start, columns)? } else { start });
            }
        }
        grown.retain(|proposal| proposal.worth.is_finite());
        grown.sort_by(|a, b| b.worth.total_cmp(&a.worth));
        Ok(grown)
    }
}
