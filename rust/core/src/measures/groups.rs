//! One measure in each of many groups of rows.

use std::ops::Range;

use super::keys::first_rows;
use super::pearson::{Spread, from_sums};
use super::{CHUNK, Column, Measure, Method, check_lengths, keep_complete};
use crate::rank::Levels;
use crate::{Job, Result};

/// Small groups are gathered into tasks of about this many nanoseconds.
const TASK_NANOS: f64 = 100_000.0;
/// With fewer rows in the average group, sums for each group take more memory than they save time.
const LEAST_SUMMED: usize = 8;

/// The value and the number of complete rows in each group.
pub type Values = (Vec<f64>, Vec<u32>);

/// The values of the `groups` that the rows have been put in.
pub fn by_key(
    measure: &Measure,
    columns: [Column; 2],
    groups: &Levels,
    job: &Job,
) -> Result<Values> {
    check_lengths(columns[0].rows(), columns[1].rows())?;
    check_lengths(columns[0].rows(), groups.rows())?;
    let is_summed = measure.method == Method::Pearson
        && columns.iter().all(Column::is_plain)
        && groups.rows() >= LEAST_SUMMED * groups.distinct();
    if is_summed {
        return summed_pearson(columns, groups, job);
    }
    let sizes: Vec<u32> = groups.counts().collect();
    by_group(measure, columns, Some(groups.order()), &sizes, job)
}

/// The values of groups that have the given `sizes`, and follow each other in `rows`, or in the
/// columns themselves.
pub fn by_group(
    measure: &Measure,
    columns: [Column; 2],
    rows: Option<&[u32]>,
    sizes: &[u32],
    job: &Job,
) -> Result<Values> {
    check_lengths(columns[0].rows(), columns[1].rows())?;
    let floats = |group: Range<usize>, job: &Job| match rows {
        Some(rows) => measure.floats(columns, Some(&rows[group]), job),
        None => measure.floats(columns.map(|column| column.slice(group.clone())), None, job),
    };
    let (mut values, mut counts) = (vec![0.0; sizes.len()], vec![0; sizes.len()]);
    let (mut values_left, mut counts_left) = (&mut values[..], &mut counts[..]);
    let mut tasks = Vec::new();
    let (mut first_group, mut first_row, mut end, mut nanos) = (0, 0, 0, 0.0);
    for (index, &size) in sizes.iter().enumerate() {
        let size = size as usize;
        if measure.method.check_rows(size).is_err() {
            let [x, y] = floats(end..end + size, job)?;
            measure.method.check_rows(keep_complete(&x, &x, &y).len())?;
        }
        end += size;
        nanos += 200.0 + measure.nanos(size);
        if nanos >= TASK_NANOS || index + 1 == sizes.len() {
            job.check()?;
            let groups = first_group..index + 1;
            let (values, counts);
            (values, values_left) = values_left.split_at_mut(groups.len());
            (counts, counts_left) = counts_left.split_at_mut(groups.len());
            tasks.push((first_row, groups, values, counts));
            (first_group, first_row, nanos) = (index + 1, end, 0.0);
        }
    }

    job.plan(tasks.len() as u64);
    job.map_parts(tasks.into_iter(), |(mut start, groups, values, counts)| {
        for ((&size, value), count) in sizes[groups].iter().zip(values).zip(counts) {
            let job = &measure.job_for_part(size as usize, job);
            let [x, y] = floats(start..start + size as usize, job)?;
            let (found, complete) = measure.of(&x, &y, job)?;
            (*value, *count) = (found, complete as u32);
            start += size as usize;
        }
        job.advance(1);
        Ok(())
    })?;
    Ok((values, counts))
}

/// Pearson's r from one pass over the rows where they lie, with sums about each group's first
/// complete row. The few groups whose sums prove unsound are gathered and done again.
fn summed_pearson(columns: [Column; 2], groups: &Levels, job: &Job) -> Result<Values> {
    let [x, y] = columns.map(|column| column.values());
    let (x, y, dense) = (&x[..], &y[..], &groups.dense[..]);
    let is_complete = |row: usize| !x[row].is_nan() & !y[row].is_nan();
    let origin = |&row: &u32| [x, y].map(|values| values.get(row as usize).copied().unwrap_or(0.0));
    let origins: Vec<[f64; 2]> = first_rows(groups, is_complete, job)?.iter().map(origin).collect();

    // The parts do not depend on the threads, and so neither does the rounding.
    let part = CHUNK.max(32 * origins.len().next_power_of_two());
    let parts = job.map(dense.len().div_ceil(part), |index| {
        let mut sums = vec![[0.0; 6]; origins.len()];
        let end = dense.len().min((index + 1) * part);
        for start in (index * part..end).step_by(CHUNK) {
            job.check()?;
            let rows = start..end.min(start + CHUNK);
            for ((&group, x), y) in dense[rows.clone()].iter().zip(&x[rows.clone()]).zip(&y[rows]) {
                if !x.is_nan() & !y.is_nan() {
                    let origin = origins[group as usize];
                    let (x, y) = (x - origin[0], y - origin[1]);
                    add(&mut sums[group as usize], [x, y, x * x, y * y, x * y, 1.0]);
                }
            }
        }
        Ok(sums)
    })?;

    let (mut values, mut counts, mut unsound) = (Vec::new(), Vec::new(), Vec::new());
    for group in 0..origins.len() {
        let mut total = [0.0; 6];
        parts.iter().for_each(|sums| add(&mut total, sums[group]));
        let [x, y, xx, yy, xy, n] = total;
        let spreads = [Spread { n, sum: x, squares: xx }, Spread { n, sum: y, squares: yy }];
        values.push(from_sums(n, xy, [x, y], spreads.map(|spread| spread.centred())));
        counts.push(n as u32);
        unsound.push(!spreads.iter().all(Spread::is_sound));
    }
    if unsound.contains(&true) {
        let rows = job
            .map_parts(dense.chunks(CHUNK).enumerate(), |(chunk, part)| {
                let rows = part.iter().zip((chunk * CHUNK) as u32..);
                Ok(rows.filter(|row| unsound[*row.0 as usize]).map(|row| row.1).collect::<Vec<_>>())
            })?
            .concat();
        let codes = rows.iter().map(|&row| dense[row as usize]).collect();
        let again = Levels::from_codes(codes, unsound.len());
        job.check()?;
        let rows: Vec<u32> = again.order().iter().map(|&place| rows[place as usize]).collect();
        let sizes: Vec<u32> = again.counts().collect();
        let (sound, _) = by_group(&Method::Pearson.into(), columns, Some(&rows), &sizes, job)?;
        let slots = values.iter_mut().zip(unsound).filter(|slot| slot.1);
        slots.zip(sound).for_each(|(slot, value)| *slot.0 = value);
    }
    Ok((values, counts))
}

#[inline(always)]
fn add(sums: &mut [f64; 6], terms: [f64; 6]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
