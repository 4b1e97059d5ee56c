//! The threading policy, cancellation, progress and memory.
//!
//! Rayon's global pool hangs in a forked child, so nothing here touches it: a [`Job`] is either
//! serial or runs inside a pool that belongs to this process.

mod buffers;
mod lazy;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) use buffers::{Buffer, BufferPool};
pub(crate) use lazy::Lazy;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Idle pools that are kept for later calls.
const MOST_IDLE_POOLS: usize = 8;
/// Room for results is made for this many tasks at a time. For millions at once it would take
/// seconds in which no stop is heard.
const TASKS_AT_ONCE: usize = 1 << 14;

/// Work reaches rayon with its type erased. Compiling rayon again for each closure would take a
/// third of the build.
type Work<'a> = Box<dyn FnOnce() + Send + 'a>;

#[derive(Default)]
struct Signals {
    cancelled: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
}

/// What a running computation may use, and how it hears of a stop.
#[derive(Clone)]
pub struct Job {
    threads: usize,
    reports: bool,
    signals: Arc<Signals>,
}

impl Job {
    /// A job on the calling thread that nobody cancels.
    pub fn serial() -> Self {
        Self { threads: 1, reports: false, signals: Arc::default() }
    }

    /// Runs `work` on the calling thread, turning a panic into an error.
    pub fn run_here<T>(work: impl FnOnce(&Job) -> Result<T>) -> Result<T> {
        Self::serial().guarded(work)
    }

    /// Runs `work` on a pool of `threads` threads.
    pub fn run<T: Send>(threads: usize, work: impl FnOnce(&Job) -> Result<T> + Send) -> Result<T> {
        Self::supervise(threads, work, |_, _| true)
    }

    /// As [`Job::run`]. The calling thread waits, and every 50 ms calls `poll` with the units of
    /// work done and planned; the job is cancelled once `poll` returns false.
    pub fn supervise<T: Send>(
        threads: usize,
        work: impl FnOnce(&Job) -> Result<T> + Send,
        mut poll: impl FnMut(u64, u64) -> bool,
    ) -> Result<T> {
        let job = &Self { threads: threads.max(1), reports: true, signals: Arc::default() };
        let mut result = Err(Error::Cancelled);
        job.watch(Box::new(|| result = job.guarded(work)), &mut poll)?;
        job.check().and(result)
    }

    fn watch(&self, work: Work, poll: &mut dyn FnMut(u64, u64) -> bool) -> Result<()> {
        let Signals { cancelled, done, total } = &*self.signals;
        // The channel closes when the work ends.
        let (running, ended) = channel::<()>();
        pool(self.threads)?.in_place_scope(|scope| {
            scope.spawn(move |_| {
                work();
                drop(running);
            });
            while ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if self.check().is_ok() && !poll(done.load(Relaxed), total.load(Relaxed)) {
                    cancelled.store(true, Relaxed);
                }
            }
        });
        Ok(())
    }

    fn guarded<T>(&self, work: impl FnOnce(&Job) -> Result<T>) -> Result<T> {
        catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("panic");
            Err(Error::Internal(text.into()))
        })
    }

    /// The same job for one of many parallel tasks: serial, silent, and still cancellable.
    pub fn task(&self) -> Self {
        Self { threads: 1, ..self.silent() }
    }

    /// The same job with its progress reports switched off.
    pub fn silent(&self) -> Self {
        Self { reports: false, ..self.clone() }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    pub fn is_parallel(&self) -> bool {
        self.threads > 1
    }

    /// Fails once the job is cancelled. Cheap; call it at least every 100 ms of work.
    pub fn check(&self) -> Result<()> {
        if self.signals.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Announces more units of work.
    pub fn plan(&self, units: u64) {
        if self.reports {
            self.signals.total.fetch_add(units, Relaxed);
        }
    }

    /// Records finished units of work.
    pub fn advance(&self, units: u64) {
        if self.reports {
            self.signals.done.fetch_add(units, Relaxed);
        }
    }

    /// `task(0)..task(count - 1)` in order, in parallel where the job is, checking for a stop
    /// before each. Tasks should take microseconds at least: each is scheduled on its own.
    pub fn map<T: Send>(
        &self,
        count: usize,
        task: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        for first in (0..count).step_by(TASKS_AT_ONCE) {
            let slots = 0..TASKS_AT_ONCE.min(count - first);
            let slots: Vec<Mutex<Option<Result<T>>>> = slots.map(|_| Mutex::new(None)).collect();
            self.each(slots.len(), &|place| {
                let result = self.check().and_then(|()| task(first + place));
                slots[place].lock().is_ok_and(|mut slot| slot.insert(result).is_ok())
            });
            results.reserve(slots.len());
            for result in slots.into_iter().filter_map(|slot| slot.into_inner().ok()?) {
                results.push(result?);
            }
        }
        Ok(results)
    }

    /// As [`Job::map`], for tasks that each own something, such as a part of an output.
    pub fn map_parts<P: Send, T: Send>(
        &self,
        parts: impl Iterator<Item = P>,
        task: impl Fn(P) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let parts: Vec<_> = parts.map(|part| Mutex::new(Some(part))).collect();
        self.map(parts.len(), |index| {
            let part = parts[index].lock().ok().and_then(|mut part| part.take());
            task(part.expect("each part is taken once"))
        })
    }

    /// Runs the tasks until one returns false.
    fn each(&self, count: usize, task: &(dyn Fn(usize) -> bool + Sync)) -> bool {
        if self.is_parallel() && count > 1 {
            (0..count).into_par_iter().with_max_len(1).all(task)
        } else {
            (0..count).all(task)
        }
    }

    /// Both results, in parallel where the job is.
    pub fn join<A: Send, B: Send>(
        &self,
        first: impl FnOnce() -> A + Send,
        second: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        let (mut a, mut b) = (None, None);
        self.both(Box::new(|| a = Some(first())), Box::new(|| b = Some(second())));
        a.zip(b).expect("both have run")
    }

    fn both(&self, first: Work, second: Work) {
        if self.is_parallel() {
            rayon::join(first, second)
        } else {
            (first(), second())
        };
    }
}

/// Fails unless the system would grant `bytes` more of memory.
///
/// Rust aborts the process when an allocation fails, so work that grows with its input asks here
/// first, with an estimate of its peak. The memory is given back untouched.
pub fn reserve(bytes: f64) -> Result<()> {
    const MIB: f64 = (1 << 20) as f64;
    // The allocator takes address space for a thread in steps of this size.
    const SLACK: f64 = 64.0 * MIB;
    if bytes < 8.0 * MIB {
        return Ok(());
    }
    let mut room = Vec::<u8>::new();
    let granted = room.try_reserve_exact((bytes + SLACK) as usize);
    std::hint::black_box(&mut room);
    granted.map_err(|_| {
        Error::Memory(format!(
            "This job needs about {:.0} MiB more memory, which the system refuses. \
             Use fewer rows or columns.",
            (bytes + SLACK) / MIB
        ))
    })
}

/// An idle pool of this process with `threads` threads, so that concurrent callers never queue
/// behind each other's work.
fn pool(threads: usize) -> Result<Arc<ThreadPool>> {
    // Never waited for: in a forked child, a lock that another thread held stays held for ever.
    static POOLS: Mutex<Vec<(u32, Arc<ThreadPool>)>> = Mutex::new(Vec::new());
    let process = std::process::id();
    // Pools inherited through a fork have no threads. They stay listed, as dropping one would
    // signal those threads through locks that may have been held at the fork.
    let idle =
        |(owner, pool): &(u32, Arc<ThreadPool>)| *owner == process && Arc::strong_count(pool) == 1;
    if let Ok(pools) = POOLS.try_lock()
        && let Some((_, pool)) =
            pools.iter().find(|entry| idle(entry) && entry.1.current_num_threads() == threads)
    {
        return Ok(pool.clone());
    }
    let built = ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(8 << 20)
        .thread_name(|index| format!("corrmine-{index}"))
        .build()
        .map_err(|error| {
            Error::Memory(format!("Cannot start {threads} threads: {error}. Lower n_jobs."))
        })?;
    let pool = Arc::new(built);
    if let Ok(mut pools) = POOLS.try_lock() {
        while let Some(old) =
            (0..pools.len()).rev().filter(|&i| idle(&pools[i])).nth(MOST_IDLE_POOLS - 1)
        {
            pools.remove(old);
        }
        pools.push((process, pool.clone()));
    }
    Ok(pool)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn map_keeps_order_for_any_thread_count() {
        for threads in [1, 2, 4] {
            let count = TASKS_AT_ONCE + 50;
            let squares = Job::run(threads, |job| job.map(count, |i| Ok(i * i))).unwrap();
            assert_eq!(squares, (0..count).map(|i| i * i).collect::<Vec<_>>());
        }
    }

    #[test]
    fn tasks_that_never_run_take_no_memory() {
        let failing = |job: &Job| job.map(usize::MAX, |_| Err::<f64, _>(Error::Cancelled));
        assert!(matches!(Job::run(2, failing), Err(Error::Cancelled)));
    }

    #[test]
    fn a_refused_poll_stops_the_work() {
        let forever = |job: &Job| -> Result<()> {
            loop {
                job.check()?;
            }
        };
        assert!(matches!(Job::supervise(2, forever, |_, _| false), Err(Error::Cancelled)));
    }

    #[test]
    fn memory_that_no_machine_has_is_refused() {
        assert!(reserve(1e7).is_ok());
        assert!(matches!(reserve(1e18), Err(Error::Memory(_))));
    }

    #[test]
    fn a_panic_becomes_an_error() {
        let result = Job::run(2, |_| -> Result<()> { panic!("boom") });
        assert!(matches!(result, Err(Error::Internal(text)) if text == "boom"));
    }
}
