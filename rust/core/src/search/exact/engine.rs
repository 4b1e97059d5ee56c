//! The level-by-level search (Leman, Feelders and Knobbe 2008; Downar 2014, algorithm 1).
//!
//! Several searches of one table advance together, so that a parent which they share is split
//! once. Parents run in parallel, and so do the columns and cuts of a large one. Candidates are
//! gathered in a fixed order, so the result is the same for any number of threads.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::candidate::{Candidate, Context, Node, Queue, beam_priority};
use super::diverse_beam::{self, Records};
use super::exhaustive::Fixed;
use super::nominal::Levels;
use super::plain::{self, Seen};
use super::{Settings, Strategy, Workload, distinct, ordered};
use crate::data::coded::Kind;
use crate::data::{Condition, Cover, Description, Parent, Split, Table};
use crate::models::{Model, Score};
use crate::runtime::BufferPool;
use crate::{Job, Result};

/// Columns are split this many at a time, which bounds the memory for a wide table.
const COLUMNS_AT_ONCE: usize = 32;
/// Lists of candidates are cut back when they pass this length.
const LONG_LIST: usize = 1 << 18;
/// In a table of more rows than this, several threads share a parent, as each parent in progress
/// takes about as much memory as the table.
const LONG_TABLE: usize = 500_000;
const THREADS_PER_LONG_PARENT: usize = 4;
/// Units of progress for one level.
const LEVEL_UNITS: u64 = 1 << 30;

/// One search: a model, and the columns that may not describe its subgroups.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub model: &'a dyn Model,
    pub excluded: &'a [usize],
}

pub struct Listed {
    pub description: Description,
    pub cover: Cover,
    pub score: Score,
    /// What is compared with [`Outcome::evidence`] of shuffled searches.
    pub evidence: f64,
}

pub struct Outcome {
    /// By falling score.
    pub findings: Vec<Listed>,
    /// The number of candidates that were scored.
    pub evaluated: u64,
    /// The greatest evidence of any candidate for the result. It does not depend on `top`.
    pub evidence: f64,
}

/// The best subgroups for each task.
pub fn search(
    table: &Table,
    tasks: &[Task],
    settings: &Settings,
    job: &Job,
) -> Result<Vec<Outcome>> {
    let fixed = match settings.strategy {
        Strategy::Beam => None,
        Strategy::Exhaustive => Some(Fixed::all(table, settings, job)?),
    };
    let pool =
        if table.rows > LONG_TABLE { BufferPool::retaining() } else { BufferPool::NONE.clone() };
    let splitter = Splitter { table, settings, fixed, pool };
    let mut runs: Vec<Run> = tasks.iter().map(|&task| Run::new(table, task, settings)).collect();
    let choices = runs.iter().map(|run| run.context.choices).sum::<f64>();
    let parents_at_once = if table.rows > LONG_TABLE && runs.len() == 1 {
        job.threads().div_ceil(THREADS_PER_LONG_PARENT)
    } else {
        (LONG_LIST / (choices as usize + 1)).max(8)
    };
    job.plan(LEVEL_UNITS * settings.depth as u64);
    for level in 1..=settings.depth {
        let last = level == settings.depth;
        let beams: Vec<_> = runs.iter_mut().map(|run| std::mem::take(&mut run.parents)).collect();
        let mut shared: BTreeMap<&Description, Vec<(usize, &Arc<Node>)>> = BTreeMap::new();
        for (run, beam) in beams.iter().enumerate() {
            beam.iter()
                .for_each(|node| shared.entry(&node.description).or_default().push((run, node)));
        }
        let shared: Vec<_> = shared.into_values().collect();
        for parents in shared.chunks(parents_at_once) {
            let refined = job.map(parents.len(), |index| {
                let refined = splitter.refine(&parents[index], &runs, last, job);
                job.advance(LEVEL_UNITS / shared.len() as u64);
                refined
            })?;
            for (&(run, _), refined) in parents.iter().flatten().zip(refined.into_iter().flatten())
            {
                runs[run].absorb(refined, last, job)?;
            }
        }
        if !last {
            let beams = job.map(runs.len(), |run| runs[run].next_beam(job))?;
            runs.iter_mut().zip(beams).for_each(|(run, beam)| run.descend(beam));
        }
    }
    drop(splitter);
    job.map(runs.len(), |run| runs[run].finish(job))
}

/// The refinements of one parent that are worth keeping.
#[derive(Default)]
struct Refined {
    candidates: Vec<Candidate>,
    evaluated: u64,
}

enum Column {
    Cut(Split),
    /// Which levels are tried depends on the model.
    Uncut(Levels),
}

struct Splitter<'a> {
    table: &'a Table<'a>,
    settings: &'a Settings,
    fixed: Option<Vec<Fixed>>,
    pool: BufferPool,
}

impl Splitter<'_> {
    /// Scores the refinements of one description for each run that has it in its beam.
    fn refine(
        &self,
        users: &[(usize, &Arc<Node>)],
        runs: &[Run],
        last: bool,
        job: &Job,
    ) -> Result<Vec<Refined>> {
        let (&Settings { min_size, sets, .. }, rows) = (self.settings, self.table.rows);
        let description = &users[0].1.description;
        let parent =
            Parent { pool: self.pool.clone(), ..Parent::new(self.table.cover(description)) };
        let large =
            rows >= 4096 || runs[users[0].0].context.model.traits().nanos_per_candidate > 5e3;
        let job = &if large { job.clone() } else { job.task() };
        // An exhaustive search must pass through subgroups that leave too few rows outside.
        let largest =
            if self.fixed.is_some() && !last { rows } else { rows.saturating_sub(min_size) };
        let sizes = min_size..parent.rows.len().min(largest + 1);
        let mut refined: Vec<Refined> = users.iter().map(|_| Refined::default()).collect();
        let wanted =
            |column: &usize| users.iter().any(|&(run, _)| !runs[run].excluded.contains(column));
        let wanted: Vec<usize> = (0..self.table.columns.len()).filter(wanted).collect();
        for block in wanted.chunks(COLUMNS_AT_ONCE) {
            let columns =
                job.map(block.len(), |i| Ok(self.column(block[i], description, &parent, &sizes)))?;
            for (&(run, node), refined) in users.iter().zip(&mut refined) {
                let run = &runs[run];
                let influence = OnceLock::new();
                let splits = job.map(block.len(), |index| {
                    let column =
                        columns[index].as_ref().filter(|_| !run.excluded.contains(&block[index]));
                    Ok(column.map(|column| match column {
                        Column::Cut(split) => Cow::Borrowed(split),
                        Column::Uncut(levels) => {
                            let pulls = levels
                                .needs_influence(sets)
                                .then(|| influence.get_or_init(|| run.pulls(&parent, job)));
                            Cow::Owned(levels.screened(
                                pulls.and_then(Option::as_deref),
                                sets,
                                &sizes,
                            ))
                        }
                    }))
                })?;
                let splits: Vec<&Split> = splits
                    .iter()
                    .flatten()
                    .map(Cow::as_ref)
                    .filter(|s| !s.cuts.is_empty())
                    .collect();
                if !splits.is_empty() {
                    let scores = run.context.model.score(&parent, &splits, job)?;
                    run.collect(node, &splits, scores, last, refined);
                }
            }
        }
        Ok(refined)
    }

    fn column(
        &self,
        index: usize,
        description: &Description,
        parent: &Parent,
        sizes: &Range<usize>,
    ) -> Option<Column> {
        let column = &self.table.columns[index];
        Some(match (&self.fixed, &column.coded.kind) {
            (Some(fixed), _) => Column::Cut(fixed[index].within(description, parent, sizes)?),
            (None, Kind::Ordered { edges }) => {
                Column::Cut(ordered::split(index, column, edges, parent, self.settings.bins, sizes))
            }
            (None, Kind::Nominal { .. }) => Column::Uncut(Levels::new(index, column, parent)),
        })
    }
}

/// The state of one search.
struct Run<'a> {
    context: Context<'a>,
    excluded: &'a [usize],
    influence: OnceLock<Option<Vec<f32>>>,
    parents: Vec<Arc<Node>>,
    /// The row sets that have been parents.
    refined: Seen,
    /// The candidates for the next beam.
    next: Vec<Candidate>,
    /// The candidates for the result, and a score below which none can be one.
    pool: Vec<Candidate>,
    floor: f64,
    /// The greatest evidence among those that have left the pool.
    evidence: f64,
    records: Records,
    evaluated: u64,
}

impl<'a> Run<'a> {
    fn new(table: &'a Table, Task { model, excluded }: Task<'a>, settings: &'a Settings) -> Self {
        let choices = Workload::of(table, excluded, &model.traits(), settings).choices;
        Self {
            context: Context { table, model, settings, choices },
            excluded,
            influence: OnceLock::new(),
            parents: vec![Arc::default()],
            refined: Seen::default(),
            next: Vec::new(),
            pool: Vec::new(),
            floor: f64::NEG_INFINITY,
            evidence: 0.0,
            records: Records::default(),
            evaluated: 0,
        }
    }

    /// The model's influence values of the parent's rows, standardised.
    fn pulls(&self, parent: &Parent, job: &Job) -> Option<Vec<f32>> {
        let standardised = || {
            let raw = self.context.model.influence(&job.task())?;
            let mean = raw.iter().sum::<f64>() / raw.len() as f64;
            let spread =
                (raw.iter().map(|v| (v - mean).powi(2)).sum::<f64>() / raw.len() as f64).sqrt();
            (spread > 0.0).then(|| raw.iter().map(|v| ((v - mean) / spread) as f32).collect())
        };
        let all = self.influence.get_or_init(standardised).as_ref()?;
        Some(parent.rows.iter().map(|&row| all[row as usize]).collect())
    }

    fn exhaustive(&self) -> bool {
        self.context.settings.strategy == Strategy::Exhaustive
    }

    fn could_be_result(&self, candidate: &Candidate) -> bool {
        let context = &self.context;
        context.reports(candidate)
            && candidate.score.score > context.model.traits().least_score
            && (!context.settings.diverse
                || self.records.gains(candidate, context.chance_gain(candidate.conditions)))
    }

    fn collect(
        &self,
        node: &Arc<Node>,
        splits: &[&Split],
        scores: Vec<Score>,
        last: bool,
        into: &mut Refined,
    ) {
        let Context { settings, table, .. } = self.context;
        let cuts = splits.iter().flat_map(|split| split.cuts.iter().map(|cut| (split.column, cut)));
        for ((column, cut), score) in cuts.zip(scores) {
            into.evaluated += u64::from(settings.leaves_enough(cut.size, table.rows));
            let hopeless = plain::clearly_below(score.score, self.floor)
                && score.strength.abs() <= self.evidence;
            let useless = score.score.is_nan() || (last && hopeless);
            if !useless || (self.exhaustive() && !last) {
                let added = Condition { column, test: cut.test.clone() };
                let candidate = Candidate::new(node, added, score, cut.size);
                if !last || self.could_be_result(&candidate) {
                    into.candidates.push(candidate);
                }
            }
        }
    }

    fn absorb(&mut self, refined: Refined, last: bool, job: &Job) -> Result<()> {
        let context = self.context;
        let Settings { diverse, top, beam_width, .. } = *context.settings;
        self.evaluated += refined.evaluated;
        if last {
            self.pool.extend(refined.candidates);
        } else {
            for candidate in &refined.candidates {
                if self.could_be_result(candidate) {
                    self.pool.push(candidate.clone());
                }
                if diverse && context.reports(candidate) {
                    self.records.note(candidate);
                }
            }
            self.next.extend(refined.candidates);
        }
        if self.pool.len() > LONG_LIST {
            self.evidence = self.greatest_evidence(job)?;
            let kept = if diverse { LONG_LIST / 2 } else { top };
            if diverse {
                self.pool.sort_by(|a, b| b.score.score.total_cmp(&a.score.score));
                self.pool.truncate(kept);
            } else {
                self.pool = self.plain_list(job)?;
            }
            self.floor =
                self.pool.get(kept.wrapping_sub(1)).map_or(self.floor, |last| last.score.score);
        }
        if self.next.len() > LONG_LIST + beam_width && !self.exhaustive() {
            self.next = self.next_beam(job)?;
        }
        Ok(())
    }

    fn next_beam(&self, job: &Job) -> Result<Vec<Candidate>> {
        let (context, settings) = (&self.context, self.context.settings);
        if self.exhaustive() {
            Ok(self.next.iter().filter(|c| c.size > settings.min_size).cloned().collect())
        } else if settings.diverse {
            diverse_beam::choose(
                context,
                &self.next,
                &self.records,
                settings.beam_width,
                &self.refined,
                job,
            )
        } else {
            let priority = |candidate: &Candidate| beam_priority(candidate, settings);
            plain::best(context, &self.next, priority, settings.beam_width, &self.refined, job)
        }
    }

    fn descend(&mut self, beam: Vec<Candidate>) {
        self.next.clear();
        for candidate in beam {
            let description = candidate.description();
            if !self.exhaustive() {
                self.refined.insert(self.context.table.cover(&description).fingerprint());
            }
            let strength = self.context.reports(&candidate).then_some(candidate.score.strength);
            self.parents.push(Arc::new(Node { description, shape: candidate.shape, strength }));
        }
    }

    fn plain_list(&self, job: &Job) -> Result<Vec<Candidate>> {
        let top = self.context.settings.top;
        plain::best(&self.context, &self.pool, |c| c.score.score, top, &Seen::default(), job)
    }

    fn greatest_evidence(&self, job: &Job) -> Result<f64> {
        let context = &self.context;
        let mut queue = Queue::new(&self.pool, |candidate| (0, context.evidence(candidate)));
        while let Some(candidate) = queue.pop().map(|index| &self.pool[index]) {
            if context.admits(candidate, &context.cover(candidate, job)?, job) {
                return Ok(context.evidence(candidate).max(self.evidence));
            }
        }
        Ok(self.evidence)
    }

    fn finish(&self, job: &Job) -> Result<Outcome> {
        let evidence = self.greatest_evidence(job)?;
        let mut chosen = if self.context.settings.diverse {
            distinct::choose(&self.context, &self.pool, job)?
        } else {
            self.plain_list(job)?
        };
        chosen.sort_by(|a, b| b.score.score.total_cmp(&a.score.score));
        let finding = |candidate: &Candidate| {
            let cover = self.context.cover(candidate, job)?;
            let evidence = self.context.evidence(candidate);
            Ok(Listed {
                description: candidate.description(),
                cover,
                score: candidate.score,
                evidence,
            })
        };
        Ok(Outcome {
            findings: chosen.iter().map(finding).collect::<Result<_>>()?,
            evaluated: self.evaluated,
            evidence,
        })
    }
}
