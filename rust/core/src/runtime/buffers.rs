//! Large buffers that a search uses again for each parent.
//!
//! The system takes back a large block when it is freed, and clears its pages for the next use.
//! On ten million rows that would be an eighth of a search.

use std::any::Any;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError};

/// The buffers that are not in use.
#[derive(Clone)]
pub struct BufferPool(Option<Arc<Mutex<Idle>>>);

type Idle = Vec<Box<dyn Any + Send>>;

impl BufferPool {
    /// Keeps no buffer, which suits small ones.
    pub const NONE: &Self = &Self(None);

    pub fn retaining() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn empty<T: Send + 'static>(&self) -> Buffer<T> {
        let kept = self.with_idle(|idle| {
            let place = idle.iter().rposition(|buffer| buffer.is::<Vec<T>>())?;
            idle.remove(place).downcast::<Vec<T>>().ok()
        });
        Buffer { buffer: kept.map(|buffer| *buffer).unwrap_or_default(), pool: self.clone() }
    }

    pub fn filled<T: Clone + Send + 'static>(&self, value: T, len: usize) -> Buffer<T> {
        let mut buffer = self.empty();
        buffer.reserve_exact(len);
        buffer.resize(len, value);
        buffer
    }

    #[inline(always)]
    pub fn collect<T: Send + 'static>(&self, items: impl ExactSizeIterator<Item = T>) -> Buffer<T> {
        let mut buffer = self.empty();
        buffer.reserve_exact(items.len());
        buffer.extend(items);
        buffer
    }

    fn with_idle<T>(&self, work: impl FnOnce(&mut Idle) -> Option<T>) -> Option<T> {
        work(&mut self.0.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// A vector whose memory goes back to its [`BufferPool`].
pub struct Buffer<T: Send + 'static> {
    buffer: Vec<T>,
    pool: BufferPool,
}

impl<T: Send> Drop for Buffer<T> {
    fn drop(&mut self) {
        self.pool.with_idle(|idle| {
            self.buffer.clear();
            idle.push(Box::new(std::mem::take(&mut self.buffer)));
            Some(())
        });
    }
}

impl<T: Send> From<Vec<T>> for Buffer<T> {
    fn from(buffer: Vec<T>) -> Self {
        Self { buffer, pool: BufferPool::NONE.clone() }
    }
}

impl<T: Send> From<Buffer<T>> for Vec<T> {
    fn from(mut buffer: Buffer<T>) -> Self {
        buffer.pool = BufferPool::NONE.clone();
        std::mem::take(&mut buffer.buffer)
    }
}

impl<T: Send> Deref for Buffer<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.buffer
    }
}

impl<T: Send> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.buffer
    }
}
