//! One measure in each of many groups of rows.

use std::ops::Range;

use super::{Column, Measure, check_lengths, keep_complete};
use crate::{Job, Result};

/// Small groups are gathered into tasks of about this many nanoseconds.
const TASK_NANOS: f64 = 100_000.0;

/// The value and the number of complete rows in each group.
///
/// The groups have the given `sizes`, and follow each other in `rows`, or in the columns themselves.
pub fn by_group(
    measure: &Measure,
    columns: [Column; 2],
    rows: Option<&[u32]>,
    sizes: &[u32],
    job: &Job,
) -> Result<Vec<(f64, usize)>> {
    check_lengths(columns[0].rows(), columns[1].rows())?;
    let mut end = 0;
    let range = |&size: &u32| {
        end += size as usize;
        end - size as usize..end
    };
    let groups: Vec<Range<usize>> = sizes.iter().map(range).collect();
    let floats = |group: &Range<usize>, job: &Job| match rows {
        Some(rows) => measure.floats(columns, Some(&rows[group.clone()]), job),
        None => measure.floats(columns.map(|column| column.slice(group.clone())), None, job),
    };
    for group in groups.iter().filter(|group| measure.method.check_rows(group.len()).is_err()) {
        let [x, y] = floats(group, job)?;
        measure.method.check_rows(keep_complete(&x, &x, &y).len())?;
    }

    let mut nanos = 0.0;
    let fills_task = |group: &Range<usize>| {
        nanos += 200.0 + measure.nanos(group.len());
        let full = nanos >= TASK_NANOS;
        nanos = if full { 0.0 } else { nanos };
        full
    };
    let tasks: Vec<_> = groups.split_inclusive(fills_task).collect();
    job.plan(tasks.len() as u64);
    let results = job.map(tasks.len(), |task| {
        let of_group = |group: &Range<usize>| {
            let job = &measure.job_for_part(group.len(), job);
            let [x, y] = floats(group, job)?;
            measure.of(&x, &y, job)
        };
        let results = tasks[task].iter().map(of_group).collect::<Result<Vec<_>>>();
        job.advance(1);
        results
    })?;
    Ok(results.concat())
}
