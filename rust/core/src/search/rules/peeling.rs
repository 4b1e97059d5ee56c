//! The rounds of the search: propose, judge, and set the rows of each claim aside (Friedman and
//! Fisher 1999), so that no effect is reported twice and none hides another.

use foldhash::HashSet;

use super::fitter::{Fitter, Proposal};
use super::held::Held;
use super::judge::{Discount, Judged, Subject};
use super::{Scope, artefacts};
use crate::data::descriptor::Kind as Coding;
use crate::data::{Cover, Description};
use crate::search::findings::{Kind, MOST_ARTEFACTS, MOST_RUNNERS_UP, near_copies};
use crate::{Job, Result};

/// Rounds that end without a claim, before the search gives up. Each has discounted every artefact
/// that it proposed; real tables need two or three.
const PATIENCE: usize = 6;
/// A proposal of this worth would be about significant, were there nothing to explain it.
const PROMISING: f64 = 3.0;

/// Whether a rule may be reported, by the model's own fit.
pub type Gate<'a> = &'a mut dyn FnMut(&Judged) -> Result<bool>;

struct Start {
    subject: usize,
    proposal: Proposal,
    as_given: bool,
}

pub struct Peeling<'a> {
    /// All rows that are searched, and those that the claims leave.
    whole: Scope<'a>,
    scope: Scope<'a>,
    pub subjects: Vec<Subject>,
    pub claims: Vec<Judged>,
    /// The best rules of the last round, which do not stand out.
    pub runners_up: Vec<Judged>,
    /// For each subject, the descriptors that moved its scores in the last round.
    pub movers: Vec<Vec<usize>>,
    refused: HashSet<Description>,
    most_claims: usize,
    job: &'a Job,
}

impl<'a> Peeling<'a> {
    pub fn new(scope: Scope<'a>, subjects: Vec<Subject>, most_claims: usize, job: &'a Job) -> Self {
        Self {
            whole: scope.clone(),
            scope,
            movers: vec![Vec::new(); subjects.len()],
            subjects,
            claims: Vec::new(),
            runners_up: Vec::new(),
            refused: HashSet::default(),
            most_claims,
            job,
        }
    }

    /// Judges rules that were found elsewhere, in order.
    pub fn confirm(&mut self, found: &[Judged], gate: Gate) -> Result<()> {
        for Judged { subject, rule, .. } in found {
            let proposal = Proposal { rule: rule.clone(), worth: 0.0 };
            self.judge(&Start { subject: *subject, proposal, as_given: false }, gate)?;
        }
        Ok(())
    }

    /// Searches until nothing more stands out. `given` rules compete with those that are proposed.
    pub fn run(&mut self, given: &[Description], with_pairs: bool, gate: Gate) -> Result<()> {
        let mut idle_rounds = 0;
        while self.claims.len() < self.most_claims && idle_rounds < PATIENCE {
            let mut starts = Vec::new();
            for subject in 0..self.subjects.len() {
                starts.extend(self.propose(subject, given, with_pairs)?);
            }
            starts.sort_by(|a, b| b.proposal.worth.total_cmp(&a.proposal.worth));
            self.runners_up.clear();
            let (claims, refused) = (self.claims.len(), self.refused.len());
            for start in &starts {
                let enough = self.runners_up.len() >= MOST_RUNNERS_UP && start.proposal.worth < 0.0;
                if enough || self.claims.len() > claims {
                    break;
                }
                self.judge(start, gate)?;
            }
            match (self.claims.len() > claims, self.refused.len() > refused) {
                (true, _) => self.runners_up.clear(),
                (false, true) => idle_rounds += 1,
                (false, false) => break,
            }
        }
        Ok(())
    }

    /// Rules of any length with all descriptors held fixed, which is free of artefacts. And one
    /// term on each column that moves the targets with only itself held, as the others may have
    /// taken the relation with them.
    fn propose(
        &mut self,
        index: usize,
        given: &[Description],
        with_pairs: bool,
    ) -> Result<Vec<Start>> {
        let (scope, job, subject) = (&self.scope, self.job, &mut self.subjects[index]);
        let movers = Held::movers(&subject.estimand, scope, job)?;
        let boxes = subject.boxes.as_deref().unwrap_or_default();
        let mut held = Held::for_all(&subject.estimand, &movers, boxes, scope, job)?;
        if subject.boxes.is_none() {
            subject.boxes = Some(held.hold_boxes(&movers, scope, job)?);
        }
        let (subject, mut starts) = (&*subject, Vec::new());
        let mut add = |proposal: Proposal, as_given: bool| {
            starts.push(Start { subject: index, proposal, as_given });
        };
        if let Some(influence) = subject.influence(&held, |_| true, scope, job)? {
            let fitter = Fitter::new(scope, &influence, job);
            fitter.propose(scope.columns, with_pairs)?.into_iter().for_each(|p| add(p, false));
            for rule in given {
                let start = fitter.rated(rule.clone(), fitter.sums(rule));
                add(fitter.polish(start.clone())?, false);
                add(start, true);
            }
        }
        let singles = job.map(movers.len(), |place| {
            let (column, job) = (movers[place], &job.task());
            if subject.is_done_with(&[column]) {
                return Ok(None);
            }
            let held = Held::for_all(&subject.estimand, &[column], &[], scope, job)?;
            let influence = subject.influence(&held, |other| other == column, scope, job)?;
            let Some(influence) = influence.filter(|_| held.moved) else { return Ok(None) };
            Ok(Fitter::new(scope, &influence, job)
                .extensions(&Description::default(), &[column])?
                .pop())
        })?;
        singles.into_iter().flatten().for_each(|proposal| add(proposal, false));
        self.movers[index] = movers;
        starts.retain(|start| start.proposal.worth.is_finite());
        Ok(starts)
    }

    fn judge(&mut self, start: &Start, gate: Gate) -> Result<()> {
        let (Proposal { rule, worth }, subject) = (&start.proposal, &self.subjects[start.subject]);
        if self.refused.contains(rule) || subject.is_done_with(&rule.columns()) {
            return Ok(());
        }
        let judged = subject.judge(start.subject, rule, start.as_given, &self.scope, self.job)?;
        let mut discounts = vec![Discount::Cells(rule.clone())];
        if let Some(judged) = judged.filter(|j| !subject.is_done_with(&j.rule.columns())) {
            let cover = self.scope.table.cover(&judged.rule);
            let repeats =
                |other: &Judged| near_copies(&cover, &self.scope.table.cover(&other.rule));
            let is_new = !judged.explained && !self.claims.iter().any(repeats);
            if is_new && judged.is_significant() {
                if gate(&judged)? {
                    self.accept(judged);
                    return Ok(());
                }
            } else if is_new && !self.runners_up.iter().any(repeats) {
                self.runners_up.push(judged.clone());
            }
            discounts.push(match judged.rule.columns()[..] {
                [column] if judged.explained && self.is_ordered(column) => Discount::Column(column),
                _ => Discount::Cells(judged.rule),
            });
        }
        if *worth > PROMISING {
            self.refused.insert(rule.clone());
            discounts.dedup();
            // The discounts wait for the next round, so that they spoil no proposal of this one.
            self.subjects[start.subject].discounts.extend(discounts);
        }
        Ok(())
    }

    fn is_ordered(&self, column: usize) -> bool {
        matches!(self.scope.coded(column).kind, Coding::Ordered { .. })
    }

    fn accept(&mut self, claim: Judged) {
        if claim.kind == Kind::Trend {
            let trend = Discount::Trend(claim.rule.columns()[0]);
            self.subjects.iter_mut().for_each(|subject| subject.discounts.push(trend.clone()));
        } else {
            self.scope = self.scope.on(self.scope.active.without(&self.scope.cover(&claim.rule)));
        }
        self.claims.push(claim);
    }

    /// The rows that the claims leave, but for claim number `but`.
    fn left_by_others(&self, but: usize) -> Cover {
        let others = self.claims.iter().enumerate();
        let others = others.filter(|(place, claim)| *place != but && claim.kind != Kind::Trend);
        let set_aside =
            |left: Cover, (_, claim): (_, &Judged)| left.without(&self.whole.cover(&claim.rule));
        others.fold(self.whole.active.clone(), set_aside)
    }

    /// Fits each claim again on the rows that the later ones leave. One that only stood for them
    /// goes.
    pub fn refit(&mut self, gate: Gate) -> Result<()> {
        let mut place = 0;
        while place + 1 < self.claims.len() {
            let (claim, scope) = (&self.claims[place], self.whole.on(self.left_by_others(place)));
            // Where the others cover most of its rows, too few are left to say anything.
            let mostly_left =
                2 * scope.cover(&claim.rule).size() > self.whole.cover(&claim.rule).size();
            if claim.kind == Kind::Relation && mostly_left {
                let mut subject = self.subjects[claim.subject].clone();
                subject.discounts.retain(|discount| matches!(discount, Discount::Trend(_)));
                match subject.judge(claim.subject, &claim.rule, false, &scope, self.job)? {
                    Some(again) if again.is_significant() && again.sign == claim.sign => {
                        if again.kind == Kind::Relation && gate(&again)? {
                            self.claims[place] = again;
                        }
                    }
                    _ => {
                        self.claims.remove(place);
                        continue;
                    }
                }
            }
            place += 1;
        }
        Ok(())
    }

    /// The strongest differences that a range or a shift accounts for, one a column. They are
    /// measured on all rows, as they are reported; a column of a claim has been spoken of.
    pub fn artefacts(&self, movers: &[Vec<usize>], gate: Gate) -> Result<Vec<Judged>> {
        let (scope, mut found) = (&self.whole, Vec::<Judged>::new());
        for (index, (subject, movers)) in self.subjects.iter().zip(movers).enumerate() {
            for cut in
                artefacts::cuts(subject, movers, scope, self.job)?.iter().take(3 * MOST_ARTEFACTS)
            {
                let column = cut.rule.columns()[0];
                if found.len() == MOST_ARTEFACTS || found.iter().any(|f| f.rule.mentions(column)) {
                    continue;
                }
                let Some(judged) = artefacts::judge(index, subject, cut, scope, self.job)? else {
                    continue;
                };
                let cover = scope.cover(&judged.rule);
                let repeats = |other: &Judged| near_copies(&cover, &scope.cover(&other.rule));
                let claimed =
                    self.claims.iter().any(|claim| claim.rule.mentions(column) || repeats(claim));
                if (judged.reversal || !claimed) && !found.iter().any(repeats) && gate(&judged)? {
                    found.push(judged);
                }
            }
        }
        Ok(found)
    }
}
