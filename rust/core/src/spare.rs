//! Large buffers that a search uses again for each parent.
//!
//! The system takes back a large block when it is freed, and clears its pages for the next use.
//! On ten million rows that would be an eighth of a search.

use std::any::Any;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError};

/// The buffers that are not in use.
#[derive(Clone)]
pub struct Spare(Option<Arc<Mutex<Idle>>>);

type Idle = Vec<Box<dyn Any + Send>>;

impl Spare {
    /// Keeps no buffer, which suits small ones.
    pub const NONE: &Self = &Self(None);

    pub fn keeping() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn empty<T: Send + 'static>(&self) -> Lent<T> {
        let kept = self.with_idle(|idle| {
            let place = idle.iter().rposition(|buffer| buffer.is::<Vec<T>>())?;
            idle.remove(place).downcast::<Vec<T>>().ok()
        });
        Lent { buffer: kept.map(|buffer| *buffer).unwrap_or_default(), home: self.clone() }
    }

    pub fn filled<T: Clone + Send + 'static>(&self, value: T, len: usize) -> Lent<T> {
        let mut lent = self.empty();
        lent.reserve_exact(len);
        lent.resize(len, value);
        lent
    }

    #[inline(always)]
    pub fn collect<T: Send + 'static>(&self, items: impl ExactSizeIterator<Item = T>) -> Lent<T> {
        let mut lent = self.empty();
        lent.reserve_exact(items.len());
        lent.extend(items);
        lent
    }

    fn with_idle<T>(&self, work: impl FnOnce(&mut Idle) -> Option<T>) -> Option<T> {
        work(&mut self.0.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// A vector whose memory goes back to its [`Spare`].
pub struct Lent<T: Send + 'static> {
    buffer: Vec<T>,
    home: Spare,
}

impl<T: Send> Drop for Lent<T> {
    fn drop(&mut self) {
        self.home.with_idle(|idle| {
            self.buffer.clear();
            idle.push(Box::new(std::mem::take(&mut self.buffer)));
            Some(())
        });
    }
}

impl<T: Send> From<Vec<T>> for Lent<T> {
    fn from(buffer: Vec<T>) -> Self {
        Self { buffer, home: Spare::NONE.clone() }
    }
}

impl<T: Send> From<Lent<T>> for Vec<T> {
    fn from(mut lent: Lent<T>) -> Self {
        lent.home = Spare::NONE.clone();
        std::mem::take(&mut lent.buffer)
    }
}

impl<T: Send> Deref for Lent<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.buffer
    }
}

impl<T: Send> DerefMut for Lent<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.buffer
    }
}
