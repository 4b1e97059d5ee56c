//! The rounds of the search: propose, judge, and set the rows of each claim aside (Friedman and
//! Fisher 1999), so that no effect is reported twice and none hides another.

use foldhash::{HashMap, HashSet};

use super::fitter::{Fitter, Proposal};
use super::held::Held;
use super::judge::{Discount, Freedom, Judged, Subject};
use super::{Effort, Scope, artefacts};
use crate::data::coded::Kind as Coding;
use crate::data::{Condition, Cover, Description, Test};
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
    freedom: Freedom,
}

/// What a round has worked out for one subject. It holds until the next claim.
struct Prepared {
    movers: Vec<usize>,
    /// The scores with all movers held fixed.
    held: Held,
    /// The best term on each mover, until a discount names that column.
    singles: HashMap<usize, Option<Proposal>>,
}

/// The column of a rule that is just a set of several levels.
fn pooled_column(rule: &Description) -> Option<usize> {
    match rule.conditions() {
        [Condition { column, test: Test::In(levels) }] if levels.len() > 1 => Some(*column),
        _ => None,
    }
}

pub struct Peeling<'a> {
    /// All rows that are searched, and those that the claims leave.
    whole: Scope<'a>,
    scope: Scope<'a>,
    pub subjects: Vec<Subject>,
    pub claims: Vec<Judged>,
    /// The best rules since the last claim, which do not stand out.
    pub runners_up: Vec<Judged>,
    refused: HashSet<Description>,
    prepared: HashMap<usize, Prepared>,
    most_claims: usize,
    job: &'a Job,
}

impl<'a> Peeling<'a> {
    pub fn new(scope: Scope<'a>, subjects: Vec<Subject>, most_claims: usize, job: &'a Job) -> Self {
        Self {
            whole: scope.clone(),
            scope,
            subjects,
            claims: Vec::new(),
            runners_up: Vec::new(),
            refused: HashSet::default(),
            prepared: HashMap::default(),
            most_claims,
            job,
        }
    }

    /// Judges rules that were found elsewhere, in order.
    pub fn confirm(&mut self, found: &[Judged], gate: Gate) -> Result<()> {
        for judged in found {
            let proposal = Proposal { rule: judged.rule.clone(), worth: 0.0 };
            let freedom = Freedom::Thresholds;
            self.judge(&Start { subject: judged.subject, proposal, freedom }, gate)?;
        }
        Ok(())
    }

    /// Searches until nothing more stands out. `given` rules compete with those that are proposed.
    pub fn run(&mut self, given: &[Description], effort: Effort, gate: Gate) -> Result<()> {
        let mut idle_rounds = 0;
        let patience = if effort == Effort::Full { PATIENCE } else { 2 };
        while self.claims.len() < self.most_claims && idle_rounds < patience {
            let mut starts = Vec::new();
            for subject in 0..self.subjects.len() {
                starts.extend(self.propose(subject, given, effort)?);
            }
            starts.sort_by(|a, b| b.proposal.worth.total_cmp(&a.proposal.worth));
            let (claims, refused) = (self.claims.len(), self.refused.len());
            // Each costs several passes, so a long table has one, and only for want of claims.
            let runners_up =
                if effort == Effort::Full { MOST_RUNNERS_UP } else { usize::from(claims == 0) };
            for start in &starts {
                let has_chance = start.proposal.worth > 0.0 || start.freedom == Freedom::Nothing;
                if self.claims.len() == claims && (has_chance || self.runners_up.len() < runners_up)
                {
                    self.judge(start, gate)?;
                }
            }
            if effort == Effort::Sweep {
                self.runners_up.truncate(runners_up);
            }
            match (self.claims.len() > claims, self.refused.len() > refused) {
                (true, _) => {}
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
        effort: Effort,
    ) -> Result<Vec<Start>> {
        let known = self.prepared.remove(&index);
        let Prepared { movers, held, mut singles } =
            known.map_or_else(|| self.prepare(index, effort), Ok)?;
        let (scope, job, subject) = (&self.scope, self.job, &self.subjects[index]);
        let mut starts = Vec::new();
        let mut add = |proposal: Proposal, freedom: Freedom| {
            starts.push(Start { subject: index, proposal, freedom });
        };
        if let Some(influence) = subject.influence(&held, |_| true, scope, job)? {
            let fitter = Fitter::new(scope, &influence, job);
            fitter
                .propose(scope.columns, effort)?
                .into_iter()
                .for_each(|p| add(p, Freedom::Everything));
            for rule in given {
                let start = fitter.rated(rule.clone(), fitter.sums(rule));
                add(fitter.polish(start.clone())?, Freedom::Everything);
                add(start, Freedom::Nothing);
            }
        }
        if effort == Effort::Full {
            let open = Vec::from_iter(movers.iter().copied().filter(|c| !singles.contains_key(c)));
            let single = |place: usize| subject.best_alone(open[place], scope, &job.task());
            singles.extend(open.iter().copied().zip(job.map(open.len(), single)?));
            let proposals = movers.iter().filter_map(|column| singles[column].clone());
            proposals.for_each(|proposal| add(proposal, Freedom::Everything));
            // A sweep keeps nothing, as the scores of a long table would add to the peak of memory.
            self.prepared.insert(index, Prepared { movers, held, singles });
        }
        starts.retain(|start| start.proposal.worth.is_finite());
        Ok(starts)
    }

    fn prepare(&mut self, index: usize, effort: Effort) -> Result<Prepared> {
        let (scope, job, subject) = (&self.scope, self.job, &mut self.subjects[index]);
        let movers = match &subject.movers {
            Some(known) if effort == Effort::Sweep => known.clone(),
            _ => Held::movers(&subject.estimand, scope, job)?,
        };
        subject.movers.get_or_insert_with(|| movers.clone());
        let boxes = subject.boxes.as_deref().unwrap_or_default();
        let mut held = Held::for_all(&subject.estimand, &movers, boxes, scope, job)?;
        if subject.boxes.is_none() {
            subject.boxes = Some(held.hold_boxes(&movers, scope, job)?);
        }
        Ok(Prepared { movers, held, singles: HashMap::default() })
    }

    fn judge(&mut self, start: &Start, gate: Gate) -> Result<()> {
        let (Proposal { rule, worth }, subject) = (&start.proposal, &self.subjects[start.subject]);
        if self.refused.contains(rule) || subject.is_done_with(&rule.columns()) {
            return Ok(());
        }
        let judged = subject.judge(start.subject, rule, start.freedom, &self.scope, self.job)?;
        let judged = judged.filter(|judged| !subject.is_done_with(&judged.rule.columns()));
        let mut claim = self.as_claim(judged.clone(), gate)?;
        if claim.is_none()
            && (*worth > PROMISING || start.freedom == Freedom::Thresholds)
            && let Some(column) = pooled_column(judged.as_ref().map_or(rule, |own| &own.rule))
        {
            claim = self.as_claim(self.strongest_level(start, column)?, gate)?;
        }
        if let Some(claim) = claim {
            self.accept(claim);
            return Ok(());
        }
        let mut discounts = vec![Discount::Cells(rule.clone())];
        if let Some(judged) = judged {
            if !judged.is_significant()
                && self.is_new(&judged, &self.claims)
                && self.is_new(&judged, &self.runners_up)
            {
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
            if let Some(Prepared { singles, .. }) = self.prepared.get_mut(&start.subject) {
                singles.retain(|&column, _| !discounts.iter().any(|d| d.names(column)));
            }
            // The discounts wait for the next round, so that they spoil no proposal of this one.
            self.subjects[start.subject].discounts.extend(discounts);
        }
        Ok(())
    }

    fn is_new(&self, judged: &Judged, known: &[Judged]) -> bool {
        let cover = self.scope.table.cover(&judged.rule);
        !known.iter().any(|other| near_copies(&cover, &self.scope.table.cover(&other.rule)))
    }

    fn as_claim(&self, judged: Option<Judged>, gate: Gate) -> Result<Option<Judged>> {
        Ok(match judged.filter(|own| own.is_significant() && self.is_new(own, &self.claims)) {
            Some(judged) if gate(&judged)? => Some(judged),
            _ => None,
        })
    }

    /// For a set of levels, the verdict on the best single one. Levels whose means lie far apart can
    /// share a relation that no longer shows once they are pooled.
    fn strongest_level(&self, start: &Start, column: usize) -> Result<Option<Judged>> {
        let (subject, mut scope) = (&self.subjects[start.subject], self.scope.clone());
        scope.settings.sets = false;
        if start.freedom != Freedom::Nothing
            && let Some(single) = subject.best_alone(column, &scope, self.job)?
            && single.worth > PROMISING
        {
            return subject.judge(start.subject, &single.rule, start.freedom, &scope, self.job);
        }
        Ok(None)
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
        self.runners_up.clear();
        self.prepared.clear();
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
                match subject.judge(
                    claim.subject,
                    &claim.rule,
                    Freedom::Everything,
                    &scope,
                    self.job,
                )? {
                    Some(again) if again.is_significant() && again.sign == claim.sign => {
                        if again.kind == Kind::Relation && gate(&again)? {
                            self.claims[place] = again;
                        }
                    }
                    // One level stands, even if it fails once it is pooled with others.
                    Some(again)
                        if pooled_column(&again.rule).is_some()
                            && pooled_column(&claim.rule).is_none() => {}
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

    /// The strongest differences that a range or a shift accounts for. They are measured on all
    /// rows, as they are reported.
    pub fn artefacts(&self) -> Result<Vec<Judged>> {
        let (scope, mut found) = (&self.whole, Vec::new());
        for (index, subject) in self.subjects.iter().enumerate() {
            let cuts = artefacts::cuts(
                subject,
                subject.movers.as_deref().unwrap_or_default(),
                scope,
                self.job,
            )?;
            let cuts = &cuts[..cuts.len().min(2 * MOST_ARTEFACTS)];
            let judge =
                |place| artefacts::judge(index, subject, &cuts[place], scope, &self.job.task());
            found.extend(self.job.map(cuts.len(), judge)?.into_iter().flatten());
        }
        Ok(found)
    }

    /// The first few `artefacts` with a column and rows of their own, which no claim has either.
    pub fn distinct(&self, mut artefacts: Vec<Judged>, gate: Gate) -> Result<Vec<Judged>> {
        let mut kept: Vec<Judged> = Vec::new();
        artefacts.sort_by_key(|judged| !judged.stands_out());
        for mut judged in artefacts {
            // One paradox is told once.
            judged.reversal &= !kept.iter().any(|other| other.reversal);
            let (cover, column) = (self.whole.cover(&judged.rule), judged.rule.columns()[0]);
            let repeats = |other: &Judged| {
                other.rule.mentions(column) || near_copies(&cover, &self.whole.cover(&other.rule))
            };
            let is_new =
                !kept.iter().any(repeats) && (judged.reversal || !self.claims.iter().any(repeats));
            if kept.len() < MOST_ARTEFACTS && is_new && gate(&judged)? {
                kept.push(judged);
            }
        }
        Ok(kept)
    }
}
