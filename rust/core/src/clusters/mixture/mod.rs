//! A mixture of Gaussians and uniform noise that finds its own number of components.
//!
//! The structure is searched on a sample (`search`), refined on a larger one (`em`), and only the
//! final labelling reads every row.

mod component;
mod em;
mod search;
mod units;

use rand::SeedableRng;

use self::component::Sample;
use self::em::Mixture;
use self::units::Units;
use super::quadratic::nearest_in;
use super::{Quadratic, Rng, Table, nearest, sample};
use crate::{Job, Result};

const SEARCH_ROWS: usize = 3000;
const SEARCH_ROWS_PER_COLUMN: usize = 40;
const REFINE_FACTOR: usize = 10;
/// The rows in which noise is gathered for the second search, over those of a search.
const NOISE_FACTOR: usize = 60;

/// A row belongs to the first `k` with the least `forms[k] + offsets[k]`. The noise is number 0.
pub struct Components {
    pub forms: Vec<Quadratic>,
    pub offsets: Vec<f64>,
}

/// Each row's component, and at most `most` components in the table's own units.
pub fn fit(job: &Job, table: Table, most: usize, seed: u64) -> Result<(Vec<i32>, Components)> {
    let mut rng = Rng::seed_from_u64(seed);
    let search_rows = SEARCH_ROWS.max(SEARCH_ROWS_PER_COLUMN * table.width);
    let rows = sample(&mut rng, table.rows, REFINE_FACTOR * search_rows);
    let units = Units::measure(job, table, &rows)?;
    let rows = units.without_copies(table, rows);
    let search = |rows: &[usize], rng: &mut Rng| {
        if rows.is_empty() || units.is_empty() {
            return Ok(Mixture::noise());
        }
        let chosen: Vec<_> =
            sample(rng, rows.len(), search_rows).iter().map(|&at| rows[at]).collect();
        search::grow(job, &Sample::new(job, table, &units, &chosen)?, most, rng)
    };

    let mut mixture = search(&rows, &mut rng)?;
    if !units.is_empty() && rows.len() > search_rows {
        let large = Sample::new(job, table, &units, &rows)?;
        mixture = search::refine(job, &large, mixture)?;
        // A cluster too small to show in the first sample is far more common among the noise.
        let pool = sample(&mut rng, table.rows, NOISE_FACTOR * search_rows);
        let noise = units.restore(&mixture).noise_among(job, table, &pool)?;
        let extra = search(&units.without_copies(table, noise), &mut rng)?;
        mixture = search::extend(job, &large, mixture, extra, most)?;
    }
    let components = units.restore(&mixture);
    Ok((nearest(job, table, &components.forms, &components.offsets)?, components))
}

impl Components {
    fn noise_among(&self, job: &Job, table: Table, rows: &[usize]) -> Result<Vec<usize>> {
        let blocks: Vec<_> = rows.chunks(1024).collect();
        let noise = job.map(blocks.len(), |block| {
            let found = nearest_in(job, &table.tiles(blocks[block]), &self.forms, &self.offsets)?;
            let rows = blocks[block].iter().zip(found).filter(|(_, (k, _))| *k == 0);
            Ok(rows.map(|(&row, _)| row).collect::<Vec<_>>())
        })?;
        Ok(noise.concat())
    }
}
