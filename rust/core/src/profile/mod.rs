//! A model's estimate along one column: in each of its levels, or in windows that move along it.
//!
//! | File | Job |
//! |---|---|
//! | `estimator` | One estimate on any weighted rows, with their influence on it |
//! | `sliding` | The correlations of windows that differ by a few rows |

mod estimator;
mod sliding;

use std::ops::Range;

use estimator::Estimator;
use foldhash::HashMap;

use crate::data::{Clusters, Cover, Design, Sample, effective_size, take};
use crate::inference::tails::Z_95;
use crate::inference::{Estimate, Estimated, Layout, Variance};
use crate::measures::Method;
use crate::models::Spec;
use crate::rank::Levels;
use crate::runtime::reserve;
use crate::{Error, Job, Result};

/// Past an hour of one core, a profile is refused.
const MOST_NANOS: f64 = 3600e9;
/// The windows of a sliding correlation whose variance is computed. On Fisher's scale it changes
/// slowly, and this is more than a plot has pixels.
const MOST_ANCHORS: usize = 1000;
/// The fewest stretches that a whole series is cut into. A window with half as many is cut anew.
const STRETCHES: usize = 8;

/// Runs of the rows in `order`. Their starts and their stops both ascend.
pub struct Windows<'a> {
    pub order: &'a [u32],
    pub starts: &'a [u32],
    pub stops: &'a [u32],
    /// Without it, all rows of a window count alike.
    pub taper: Option<Taper<'a>>,
}

/// Epanechnikov's weights, which fall with the distance in ranks from a window's centre.
pub struct Taper<'a> {
    /// The column's values and their midranks, in the windows' order.
    pub values: &'a [f64],
    pub ranks: &'a [f64],
    /// For each window, a place in that order.
    pub centres: &'a [u32],
    /// The distance at which a weight is 0. No row of a window is that far.
    pub reach: f64,
}

impl Windows<'_> {
    fn count(&self) -> usize {
        self.starts.len()
    }

    fn span(&self, window: usize) -> Range<usize> {
        self.starts[window] as usize..self.stops[window] as usize
    }

    /// Windows such that each starts at least `gap(size)` rows after the one before, of that size.
    fn spaced(&self, gap: impl Fn(usize) -> usize) -> Vec<usize> {
        let mut next = 0;
        let is_due = |&window: &usize| {
            let span = self.span(window);
            let due = span.start >= next;
            next = if due { span.start + gap(span.len()).max(1) } else { next };
            due
        };
        (0..self.count()).filter(is_due).collect()
    }
}

/// Each window's estimate, and the ends of its 95% interval. NaN stands for what is undefined.
#[derive(Default)]
pub struct Curve {
    pub values: Vec<f64>,
    pub low: Vec<f64>,
    pub high: Vec<f64>,
}

impl FromIterator<[f64; 3]> for Curve {
    fn from_iter<I: IntoIterator<Item = [f64; 3]>>(points: I) -> Self {
        let (values, low, high) = points.into_iter().map(Into::<(_, _, _)>::into).collect();
        Self { values, low, high }
    }
}

/// The rows of one window.
struct Local<'a> {
    rows: &'a [u32],
    /// With the taper in its weights.
    design: Design,
    /// For a tapered window, the column's values less that at the centre.
    offsets: Option<Vec<f64>>,
}

impl Local<'_> {
    /// The variance on the scale of the test, raised to allow for its own error. NaN where the
    /// window has too few units.
    fn variance(&self, estimate: &Estimate) -> f64 {
        let all = Cover::all(self.rows.len());
        match Layout::new(&[&all], &self.design).variance(&[estimate], estimate.variance()) {
            (_, Some(clustered)) if clustered.has_too_few_units() => f64::NAN,
            (own, _) => {
                Variance { value: own.value.max(estimate.least_variance), ..own }.as_known(0.95)
            }
        }
    }
}

/// A model and its rows, ready for any windows.
pub struct Profiler {
    estimator: Estimator,
    sample: Sample,
}

impl Profiler {
    pub fn new(spec: &Spec, sample: Sample, job: &Job) -> Result<Self> {
        Ok(Self { estimator: Estimator::of(spec, &sample, job)?, sample })
    }

    /// Without `band`, the intervals are left out.
    pub fn curve(&self, windows: &Windows, band: bool, job: &Job) -> Result<Curve> {
        reserve(64.0 * (windows.count() + windows.order.len()) as f64)?;
        let sizes = (0..windows.count()).map(|window| windows.span(window).len());
        let size = sizes.sum::<usize>() / windows.count().max(1);
        let nanos = windows.count() as f64 * self.estimator.nanos(size);
        let plain = windows.taper.is_none() && !self.sample.design.moves_estimates();
        let slid = self
            .estimator
            .correlation()
            .filter(|_| plain && band)
            .map(|method| (method, sliding::nanos(method, windows.order.len(), size)));
        // The variances take one estimate of each row.
        let slid = slid.filter(|&(_, own)| own + self.estimator.nanos(windows.order.len()) < nanos);
        if slid.map_or(nanos, |(_, own)| own) > MOST_NANOS {
            return Err(Error::Limit(format!(
                "These {} windows would take over an hour. Ask for fewer with points=.",
                windows.count()
            )));
        }
        if let Some((method, _)) = slid {
            return self.slide(method, windows, job);
        }
        let estimator = self.estimator.along(&self.sample, windows, job)?;
        let estimator = estimator.as_ref().unwrap_or(&self.estimator);
        job.plan(windows.count() as u64);
        let points = job.map(windows.count(), |window| {
            let point =
                estimator.point(&self.sample, &self.local(windows, window), band, &job.task());
            job.advance(1);
            point
        })?;
        Ok(points.into_iter().collect())
    }

    fn local<'a>(&self, windows: &'a Windows, window: usize) -> Local<'a> {
        let span = windows.span(window);
        let rows = &windows.order[span.clone()];
        let mut design = self.sample.design.take(rows);
        design.clusters.iter_mut().for_each(|clusters| *clusters = within_window(clusters));
        let Some(Taper { values, ranks, centres, reach }) = windows.taper else {
            return Local { rows, design, offsets: None };
        };
        let centre = centres[window] as usize;
        let weight = |(row, rank): (usize, &f64)| {
            design.weight(row) * (1.0 - ((rank - ranks[centre]) / reach).powi(2))
        };
        design.weights = Some(ranks[span.clone()].iter().enumerate().map(weight).collect());
        let offsets = values[span].iter().map(|value| value - values[centre]).collect();
        Local { rows, design, offsets: Some(offsets) }
    }

    /// Exact correlations for all windows. Their variances come from windows that do not overlap,
    /// and are interpolated between those.
    fn slide(&self, method: Method, windows: &Windows, job: &Job) -> Result<Curve> {
        let [x, y] = [0, 1].map(|target| take(&self.sample.targets[target], windows.order));
        let values = sliding::correlations(method, [&x, &y], windows, job)?;
        let worth = |window: usize| (windows.span(window).len() as f64 - 3.0).max(0.0);
        let mut anchors = windows.spaced(|size| size.max(x.len() / MOST_ANCHORS));
        anchors.push(windows.count() - 1);
        anchors.dedup();
        let of_one_row = job.map(anchors.len(), |place| {
            let local = self.local(windows, anchors[place]);
            let estimate = self.estimator.estimate(&self.sample, &local, &job.task())?;
            let variance = estimate.map_or(f64::NAN, |estimate| local.variance(&estimate));
            Ok((anchors[place], variance * worth(anchors[place])))
        })?;
        let known: Vec<_> = of_one_row.into_iter().filter(|anchor| anchor.1.is_finite()).collect();
        let (mut low, mut high) = (vec![f64::NAN; values.len()], vec![f64::NAN; values.len()]);
        let first = known.first().map(|&(_, variance)| (0, variance));
        let last = known.last().map(|&(_, variance)| (values.len(), variance));
        let known: Vec<_> = first.into_iter().chain(known).chain(last).collect();
        for (&(from, before), &(to, after)) in known.iter().zip(known.iter().skip(1)) {
            let rise = (after - before) / (to - from) as f64;
            for window in from..to {
                // The ends are tanh(atanh r ± m). This t is tanh m to 0.1% up to a margin of 0.4,
                // and a little more beyond.
                let m2 = Z_95 * Z_95 * (before + rise * (window - from) as f64);
                let t = (m2 / (worth(window) + m2 / 1.5)).sqrt().min(1.0 - f64::EPSILON);
                let r = values[window];
                (low[window], high[window]) = ((r - t) / (1.0 - r * t), (r + t) / (1.0 + r * t));
            }
        }
        Ok(Curve { values, low, high })
    }
}

/// The clusters of one window's rows, numbered anew so that it costs only its own rows.
///
/// Stretches that were cut for the whole table can be as long as a window, and then tell nothing of
/// its variance. It is cut into shorter ones instead.
fn within_window(clusters: &Clusters) -> Clusters {
    let mut numbers = HashMap::default();
    let number = |cluster: &u32| {
        let next = numbers.len() as u32;
        *numbers.entry(*cluster).or_insert(next)
    };
    let mut own: Vec<u32> = clusters.of.iter().map(number).collect();
    let levels = Levels::from_codes(own.clone(), numbers.len());
    if !clusters.stated && effective_size(levels.counts().map(f64::from)) < STRETCHES as f64 / 2.0 {
        for (place, &row) in levels.order().iter().enumerate() {
            own[row as usize] = (place * STRETCHES / levels.rows()) as u32;
        }
    }
    Clusters::new(own, clusters.stated)
}
