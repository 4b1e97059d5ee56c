//! One search from start to end: the method that suits the model, and the exact fit of each rule.

use foldhash::HashMap;

use super::exact::{self, Listed, Task, Workload};
use super::findings::{Finding, Kind, MOST_RUNNERS_UP, Standing, evidence, near_copies, order};
use super::multiplicity::{self, ALPHA};
use super::rules::{self, Inflation, Judged, Scope, Wanted};
use super::{Settings, Strategy, tautology};
use crate::data::{Cover, Description, Sample, Table, Test};
use crate::inference::tails::z_of_ln_two_sided;
use crate::inference::{Estimand, Statistic};
use crate::models::{Closeness, Fit, Model, Score, Variety};
use crate::{Job, Result};

/// A single search looks for this many claims at least, so that `top` only cuts its list.
const LEAST_CLAIMS: usize = 10;

/// A model, the rows that it was built on, and the columns that may not describe its subgroups.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub model: &'a dyn Model,
    pub sample: &'a Sample,
    pub excluded: &'a [usize],
}

#[derive(Default)]
pub struct Answer {
    /// In the order of the result.
    pub findings: Vec<Finding>,
    /// The number of candidates that were scored.
    pub evaluated: u64,
    /// The greatest evidence for any claim. It does not depend on `top`.
    pub evidence: f64,
    /// The rows that were set aside because the two targets are equal in them by construction.
    pub equal_rows: usize,
}

/// Answers each question. With `top` at 0, only the evidence is wanted.
pub fn find(
    table: &Table,
    questions: &[Question],
    settings: &Settings,
    job: &Job,
) -> Result<Vec<Answer>> {
    if !settings.diverse {
        let tasks: Vec<Task> = questions.iter().map(Question::task).collect();
        let outcomes = exact::search(table, &tasks, settings, job)?;
        let answer = |(outcome, question): (exact::Outcome, &Question)| {
            let findings = fitted(question, outcome.findings, job, |listed, fit| {
                let Listed { description, cover, evidence, .. } = listed;
                let (kind, p_adjusted, reversal) = (None, f64::NAN, false);
                Finding { description, cover, fit, kind, p_adjusted, evidence, reversal }
            })?;
            let (evaluated, evidence) = (outcome.evaluated, outcome.evidence);
            Ok(Answer { findings, evaluated, evidence, equal_rows: 0 })
        };
        return outcomes.into_iter().zip(questions).map(answer).collect();
    }
    let alone = questions.len() == 1;
    job.plan(if alone { 0 } else { questions.len() as u64 });
    job.map(questions.len(), |index| {
        let own = &if alone { job.clone() } else { job.task() };
        let search = Search { table, question: &questions[index], settings, job: own };
        let answer = search.run();
        job.advance(u64::from(!alone));
        answer
    })
}

/// A verdict on each descriptor, given the `terms` of the claims. A model without estimands has none.
pub fn drivers(
    table: &Table,
    question: &Question,
    settings: &Settings,
    terms: &[rules::Term],
    job: &Job,
) -> Result<Option<Vec<rules::Driver>>> {
    let search = Search { table, question, settings, job };
    let (columns, estimands) = (search.columns(), question.model.estimands(job)?);
    if estimands.is_empty() {
        return Ok(None);
    }
    rules::drivers(&search.scope(&columns, &estimands)?, estimands, terms, job).map(Some)
}

impl<'a> Question<'a> {
    fn task(&self) -> Task<'a> {
        Task { model: self.model, excluded: self.excluded }
    }
}

fn fitted(
    question: &Question,
    listed: Vec<Listed>,
    job: &Job,
    finding: impl Fn(Listed, Fit) -> Finding,
) -> Result<Vec<Finding>> {
    let fits = job.map(listed.len(), |i| question.model.fit(&listed[i].cover, &job.task()))?;
    let defined = listed.into_iter().zip(fits).filter(|(_, fit)| !fit.score.is_nan());
    Ok(defined.map(|(listed, fit)| finding(listed, fit)).collect())
}

struct Search<'a> {
    table: &'a Table<'a>,
    question: &'a Question<'a>,
    settings: &'a Settings,
    job: &'a Job,
}

impl Search<'_> {
    fn run(&self) -> Result<Answer> {
        let estimands = self.question.model.estimands(self.job)?;
        let mut answer = match estimands.is_empty() {
            true => self.listed(self.settings, self.question.excluded)?,
            false => self.fitted(estimands)?,
        };
        let standing = |finding: &Finding| Standing {
            artefact: matches!(finding.kind, Some(Kind::Range(_) | Kind::Shift)),
            reversal: finding.reversal,
            p_adjusted: finding.p_adjusted,
            score: finding.fit.score,
        };
        let standings: Vec<Standing> = answer.findings.iter().map(standing).collect();
        let mut findings: Vec<_> = answer.findings.into_iter().map(Some).collect();
        let places = order(&standings, self.settings.top);
        answer.findings = places.into_iter().filter_map(|place| findings[place].take()).collect();
        Ok(answer)
    }

    fn most_claims(&self) -> usize {
        match self.settings.top {
            0 => 1,
            top if self.settings.searches > 1.0 => top,
            top => top.max(LEAST_CLAIMS),
        }
    }

    /// The exact search, for what has no influence values. Its cuts are not fitted.
    fn listed(&self, settings: &Settings, excluded: &[usize]) -> Result<Answer> {
        let (table, model) = (self.table, self.question.model);
        let top = if model.traits().ranks_by_score { settings.top } else { self.most_claims() };
        let settings = Settings { top, ..settings.clone() };
        let outcome =
            exact::search(table, &[Task { model, excluded }], &settings, self.job)?.remove(0);
        let choices = Workload::of(table, excluded, &model.traits(), &settings).choices;
        let findings = fitted(self.question, outcome.findings, self.job, |listed, fit| {
            let conditions = listed.description.conditions();
            let sets = conditions.iter().map(|condition| match &condition.test {
                Test::In(levels) | Test::NotIn(levels) => {
                    let tries =
                        |size| multiplicity::of_levels(table.columns[condition.column].coded, size);
                    tries(levels.len()) - tries(1)
                }
                _ => 0.0,
            });
            let tries = multiplicity::of_steps(choices, conditions.len()) + sets.sum::<f64>();
            let ln_p = if fit.p_value.is_nan() { 0.0 } else { fit.p_value.max(1e-300).ln() };
            let test = [ln_p, tries + settings.searches.ln()];
            Finding::selected(listed.description, listed.cover, fit, Kind::Relation, test)
        })?;
        let evidence = findings.iter().map(|finding| finding.evidence).fold(0.0, f64::max);
        Ok(Answer { findings, evaluated: outcome.evaluated, evidence, equal_rows: 0 })
    }

    fn columns(&self) -> Vec<usize> {
        (0..self.table.columns.len()).filter(|c| !self.question.excluded.contains(c)).collect()
    }

    fn scope<'a>(&'a self, columns: &'a [usize], estimands: &[Estimand]) -> Result<Scope<'a>> {
        let Self { table, settings, job, question: &Question { model, sample, .. }, .. } = *self;
        let active = tautology::other_rows(sample);
        let finer = model.traits().finer_than_estimands;
        Ok(Scope {
            table,
            columns,
            settings: settings.clone(),
            design: &sample.design,
            inflation: Inflation::of(estimands, table, &sample.design, job)?.into(),
            ln_searches: (self.settings.searches
                * (estimands.len() * (1 + usize::from(finer))) as f64)
                .ln(),
            separates_effects: model.separates_effects(),
            rows: active.rows().into(),
            active,
            evaluated: Default::default(),
        })
    }

    fn fitted(&self, estimands: Vec<Estimand>) -> Result<Answer> {
        let Self { table, settings, job, question: &Question { model, excluded, .. }, .. } = *self;
        let (columns, finer) = (self.columns(), model.traits().finer_than_estimands);
        let scope = self.scope(&columns, &estimands)?;
        // Fitting cannot steer by these limits, and an exact search can.
        let mut given: Vec<Description> = Vec::new();
        let mut answer = Answer { equal_rows: table.rows - scope.rows.len(), ..Answer::default() };
        if settings.strategy == Strategy::Exhaustive
            || settings.value_range.is_some()
            || *settings.conditions.start() > 1
        {
            let settings = Settings { top: self.most_claims(), ..settings.clone() };
            let outcome = exact::search(table, &[self.question.task()], &settings, job)?.remove(0);
            given.extend(outcome.findings.into_iter().map(|listed| listed.description));
            answer.evaluated = outcome.evaluated;
        }

        let statistics: Vec<Statistic> = estimands.iter().map(|e| e.statistic).collect();
        let mut fits: HashMap<Description, Option<Fit>> = HashMap::default();
        let mut gate = |judged: &Judged| {
            if !fits.contains_key(&judged.rule) {
                fits.insert(judged.rule.clone(), self.fit(judged, statistics[judged.subject])?);
            }
            // A claim must show in the numbers that are reported, on the whole table.
            let shows = |fit: &Fit| {
                // Where other claims or a shift mask over half of it, a reader would not see it,
                // unless the rest would stand out by itself.
                let enough = z_of_ln_two_sided(ALPHA.ln() - judged.ln_tries);
                let least = enough.min(z_of_ln_two_sided(judged.ln_p) / 2.0);
                let masked = statistics.len() == 1 && fit.z * judged.sign < least;
                fit.p_value < ALPHA && !masked
            };
            let needs_to = judged.is_significant() && !judged.reversal;
            Ok(fits[&judged.rule].as_ref().is_some_and(|fit| !needs_to || shows(fit)))
        };
        let wanted =
            Wanted { most_claims: self.most_claims(), given: &given, artefacts: settings.top > 0 };
        let movers = if finer { rules::movers(&estimands[0], &scope, job)? } else { Vec::new() };
        let [mut judged, artefacts, runners_up] =
            rules::search(scope.clone(), estimands, &wanted, &mut gate, job)?;
        let evidences = judged.iter().chain(&runners_up).map(|j| evidence(j.ln_p, j.ln_tries));
        answer.evidence = evidences.fold(0.0, f64::max);
        answer.evaluated += scope.evaluated();
        judged.extend(artefacts);
        let room = if self.settings.searches > 1.0 { 1 } else { MOST_RUNNERS_UP };
        let room = settings.top.min(judged.len() + room);
        for runner_up in runners_up {
            let cover = table.cover(&runner_up.rule);
            let repeats = |other: &Judged| near_copies(&cover, &table.cover(&other.rule));
            if judged.len() < room && !judged.iter().any(repeats) && gate(&runner_up)? {
                judged.push(runner_up);
            }
        }
        for Judged { rule, kind, ln_p, ln_tries, reversal, .. } in judged {
            if let Some(fit) = fits.remove(&rule).flatten() {
                let cover = table.cover(&rule);
                let finding = Finding::selected(rule, cover, fit, kind, [ln_p, ln_tries]);
                answer.findings.push(Finding { reversal, ..finding });
            }
        }
        if answer.findings.is_empty() && settings.top > 0 && settings.searches == 1.0 {
            // No proposal could be judged, as beside one wild value. The plain best are untested.
            let plain = self.listed(&Settings { depth: 1, ..settings.clone() }, excluded)?.findings;
            let untested = |finding| Finding { p_adjusted: 1.0, evidence: 0.0, ..finding };
            answer.findings.extend(plain.into_iter().take(MOST_RUNNERS_UP).map(untested));
        }
        if finer {
            self.add_finer(&mut answer, &[excluded, &movers].concat())?;
        }
        Ok(answer)
    }

    /// The exact fit of a rule, if the user's limits allow it and its rows can bear it.
    fn fit(&self, judged: &Judged, statistic: Statistic) -> Result<Option<Fit>> {
        let (model, settings) = (self.question.model, self.settings);
        let cover = self.table.cover(&judged.rule);
        let close = |r: f64| {
            Closeness::of(if statistic == Statistic::Correlation { r } else { 0.0 }, false)
        };
        let fit = model.fit(&cover, self.job)?;
        let score = Score {
            score: fit.score,
            strength: if fit.z.is_nan() { judged.sign } else { fit.z },
            value: fit.values[0].first().copied().unwrap_or(f64::NAN),
            closeness: [0, 1].map(|side| fit.closeness[side].max(close(judged.values[side]))),
        };
        let variety = Variety::asked_of(&score, true, settings.min_size);
        let allowed =
            settings.reports(&score, cover.size(), self.table.rows, judged.rule.conditions().len());
        Ok((allowed && model.admits(&cover, variety, self.job)).then_some(fit))
    }

    /// Adds the single conditions in which the measure itself sees what its estimands do not. There
    /// is no telling those from a shift, so the `excluded` columns are all that move a target.
    fn add_finer(&self, answer: &mut Answer, excluded: &[usize]) -> Result<()> {
        let searches = 2.0 * self.settings.searches;
        let more =
            self.listed(&Settings { depth: 1, searches, ..self.settings.clone() }, excluded)?;
        answer.evaluated += more.evaluated;
        answer.evidence = answer.evidence.max(more.evidence);
        let is_claim = |finding: &Finding| finding.p_adjusted < ALPHA;
        if !answer.findings.iter().any(is_claim) {
            let claims: Vec<Finding> = more.findings.into_iter().filter(is_claim).collect();
            let repeats =
                |cover: &Cover| claims.iter().any(|claim| near_copies(cover, &claim.cover));
            answer.findings.retain(|finding| !repeats(&finding.cover));
            answer.findings.extend(claims);
        }
        Ok(())
    }
}
