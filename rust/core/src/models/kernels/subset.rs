//! The two orders, restricted to a set of rows. Any subset of sorted rows is sorted.

use std::ops::Range;

use fearless_simd::{mask32x16, prelude::*, u32x16};

use super::orders::{Order, Orders, Tie};
use crate::data::{Parent, bits};
use crate::rank::Counted;
use crate::runtime::{Buffer, BufferPool};
use crate::{Job, Result, simd};

/// Values by address that take more memory than this are worth fetching early.
const FAR_BYTES: usize = 2 << 20;

/// A set of rows. Their addresses are numbered from 0, in the order of their addresses in the table.
pub struct Subset {
    pub x: View,
    pub y: View,
    /// The address of each row by local number, where the two differ.
    pub addresses: Option<Buffer<u32>>,
    pub pool: BufferPool,
}

impl Subset {
    pub fn of(orders: &Orders, Parent { cover, rows, pool }: &Parent, job: &Job) -> Result<Self> {
        let mut addresses =
            orders.addresses.as_ref().map(|addresses| gather(addresses, rows, pool));
        let taken = match &mut addresses {
            None => Counted::new(cover.words()),
            Some(addresses) => Counted::renumber(addresses, cover.table_rows()),
        };
        job.check()?;
        let view = |order| View::of(order, &taken, cover.size(), pool);
        let (x, y) = job.join(|| view(&orders.x), || view(&orders.y));
        job.check()?;
        Ok(Self { x, y, addresses, pool: pool.clone() })
    }

    /// Values that come in `y` order, put in `x` order.
    pub fn in_x_order<T: Plain>(&self, values: impl IntoIterator<Item = T>) -> Buffer<T> {
        gather(&scatter(values, &self.y.addresses, &self.pool), &self.x.addresses, &self.pool)
    }

    /// Values that come in `x` order, put in the order of the rows.
    pub fn by_row(self, values: Vec<f64>) -> Vec<f64> {
        drop(self.y);
        let stored = scatter(values, &self.x.addresses, &self.pool);
        drop(self.x);
        match &self.addresses {
            Some(addresses) => gather(&stored, addresses, &self.pool).into(),
            None => stored.into(),
        }
    }
}

pub trait Plain: Copy + Default + Send + 'static {}

impl<T: Copy + Default + Send + 'static> Plain for T {}

/// Each value, put at its address.
pub fn scatter<T: Plain>(
    values: impl IntoIterator<Item = T>,
    addresses: &[u32],
    pool: &BufferPool,
) -> Buffer<T> {
    let mut stored = pool.filled(T::default(), addresses.len());
    let places = &mut stored[..];
    addresses.iter().zip(values).for_each(|(&address, value)| places[address as usize] = value);
    stored
}

/// The value at each of `addresses`.
pub fn gather<T: Plain>(stored: &[T], addresses: &[u32], pool: &BufferPool) -> Buffer<T> {
    if size_of_val(stored) < FAR_BYTES {
        return pool.collect(addresses.iter().map(|&address| stored[address as usize]));
    }
    pool.collect((0..addresses.len()).map(|place| simd::fetched(stored, addresses, place)))
}

/// One order, restricted to a set of rows.
pub struct View {
    /// The address of each of the rows, in this order.
    pub addresses: Buffer<u32>,
    /// Their positions in the whole order.
    positions: Counted,
}

impl View {
    fn of(order: &Order, taken: &Counted, size: usize, pool: &BufferPool) -> Self {
        let mut addresses = pool.filled(0, size + 16);
        let mut positions = vec![(0, size as u32); order.addresses.len() / 64 + 1];
        let (blocks, tail) = order.addresses.as_chunks::<64>();
        let mut last = [0; 64];
        last[..tail.len()].copy_from_slice(tail);
        simd::dispatch!(|s| {
            let (addresses, words, mut count) = (&mut addresses[..], &taken.0[..], 0);
            for (index, position) in positions.iter_mut().enumerate() {
                let (block, used) =
                    blocks.get(index).map_or((&last, tail.len()), |block| (block, 64));
                let mut inside = 0;
                for &address in block[..used].iter().rev() {
                    inside = 2 * inside + (words[address as usize / 64].0 >> (address % 64) & 1);
                }
                *position = (inside, count as u32);
                for (part, shift) in block.as_chunks::<16>().0.iter().zip([0, 16, 32, 48]) {
                    let wanted = (inside >> shift) as u16;
                    u32x16::load_array_ref(s, part)
                        .compress(mask32x16::from_bitmask(s, wanted.into()))
                        .store_slice(&mut addresses[count..count + 16]);
                    count += wanted.count_ones() as usize;
                }
            }
            if size < order.addresses.len() {
                for address in &mut addresses[..size] {
                    *address = taken.below(*address);
                }
            }
        });
        addresses.truncate(size);
        Self { addresses, positions: Counted(positions) }
    }

    /// How many of the rows come before a position of the whole order, or before its end.
    #[inline(always)]
    pub fn before(&self, position: u32) -> u32 {
        self.positions.below(position)
    }

    /// The address at each of the `rows` positions of the whole order; one past the last for a row
    /// outside the view.
    pub fn addresses_everywhere(&self, rows: usize, pool: &BufferPool) -> Buffer<u32> {
        let mut everywhere = pool.filled(self.addresses.len() as u32, rows);
        for (block, &(word, start)) in everywhere.chunks_mut(64).zip(&self.positions.0) {
            for (bit, &address) in bits(word, 0).zip(&self.addresses[start as usize..]) {
                block[bit] = address;
            }
        }
        everywhere
    }

    /// The positions in this view of a run of the whole order.
    #[inline(always)]
    pub fn within(&self, tie: &Tie) -> Range<usize> {
        self.before(tie.start) as usize..self.before(tie.end) as usize
    }

    /// For each position in this view, `value` of its run of equal values.
    pub fn per_position(
        &self,
        ties: &[Tie],
        mut value: impl FnMut(Range<usize>) -> u32,
    ) -> Vec<u32> {
        let size = self.addresses.len();
        let mut values = Vec::with_capacity(size);
        let runs = ties.iter().map(|tie| self.within(tie)).filter(|run| run.len() > 1);
        for run in runs.chain(std::iter::once(size..size)) {
            values.extend((values.len()..run.start).map(|place| value(place..place + 1)));
            if !run.is_empty() {
                values.resize(run.end, value(run));
            }
        }
        values
    }
}
