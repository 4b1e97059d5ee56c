//! The two orders, restricted to a set of rows. Any subset of sorted rows is sorted.

use std::ops::Range;

use fearless_simd::{dispatch, mask32x16, prelude::*, u32x16};

use super::orders::{Order, Orders, Tie};
use crate::search::{Parent, bits};
use crate::spare::{Lent, Spare};
use crate::{Job, Result, simd};

/// Values by seat that take more memory than this are worth fetching early.
const FAR_BYTES: usize = 2 << 20;

/// A set of numbers: each word of its bits, with the count of those in the words before.
struct Counted(Vec<(u64, u32)>);

impl Counted {
    fn new(words: &[u64]) -> Self {
        let mut total = 0;
        let counted = |&word: &u64| {
            total += word.count_ones();
            (word, total - word.count_ones())
        };
        Self(words.iter().map(counted).collect())
    }

    #[inline(always)]
    fn below(&self, number: u32) -> u32 {
        let (word, start) = self.0[number as usize / 64];
        start + (word & ((1 << (number % 64)) - 1)).count_ones()
    }
}

/// A set of rows. Their seats are numbered from 0, in the order of their seats in the table.
pub struct Subset {
    pub x: View,
    pub y: View,
    /// The seat of each row by local number, where the two differ.
    pub seats: Option<Lent<u32>>,
    pub spare: Spare,
}

impl Subset {
    pub fn of(orders: &Orders, Parent { cover, rows, spare }: &Parent, job: &Job) -> Result<Self> {
        let mut seats = orders.seats.as_ref().map(|seats| at_seats(seats, rows, spare));
        let taken = match &mut seats {
            None => Counted::new(cover.words()),
            Some(seats) => {
                let mut words = vec![0; cover.words().len()];
                seats.iter().for_each(|&seat| words[seat as usize / 64] |= 1 << (seat % 64));
                let taken = Counted::new(&words);
                dispatch!(simd::level(), _s => for seat in seats.iter_mut() {
                    *seat = taken.below(*seat);
                });
                taken
            }
        };
        job.check()?;
        let view = |order| View::of(order, &taken, cover.size(), spare);
        let (x, y) = job.join(|| view(&orders.x), || view(&orders.y));
        job.check()?;
        Ok(Self { x, y, seats, spare: spare.clone() })
    }

    /// Values that come in `y` order, put in `x` order.
    pub fn in_x_order<T: Plain>(&self, values: impl IntoIterator<Item = T>) -> Lent<T> {
        at_seats(&by_seat(values, &self.y.seats, &self.spare), &self.x.seats, &self.spare)
    }

    /// Values that come in `x` order, put in the order of the rows.
    pub fn by_row(&self, values: Vec<f64>) -> Vec<f64> {
        let seated = by_seat(values, &self.x.seats, &self.spare);
        match &self.seats {
            Some(seats) => at_seats(&seated, seats, &self.spare).into(),
            None => seated.into(),
        }
    }
}

pub trait Plain: Copy + Default + Send + 'static {}

impl<T: Copy + Default + Send + 'static> Plain for T {}

/// Each value, put at its seat.
pub fn by_seat<T: Plain>(
    values: impl IntoIterator<Item = T>,
    seats: &[u32],
    spare: &Spare,
) -> Lent<T> {
    let mut seated = spare.filled(T::default(), seats.len());
    let places = &mut seated[..];
    seats.iter().zip(values).for_each(|(&seat, value)| places[seat as usize] = value);
    seated
}

/// The value at each of `seats`.
pub fn at_seats<T: Plain>(seated: &[T], seats: &[u32], spare: &Spare) -> Lent<T> {
    if size_of_val(seated) < FAR_BYTES {
        return spare.collect(seats.iter().map(|&seat| seated[seat as usize]));
    }
    spare.collect((0..seats.len()).map(|place| simd::fetched(seated, seats, place)))
}

/// One order, restricted to a set of rows.
pub struct View {
    /// The seat of each of the rows, in this order.
    pub seats: Lent<u32>,
    /// Their positions in the whole order.
    positions: Counted,
}

impl View {
    fn of(order: &Order, taken: &Counted, size: usize, spare: &Spare) -> Self {
        let mut seats = spare.filled(0, size + 16);
        let mut positions = vec![(0, size as u32); order.seats.len() / 64 + 1];
        let (blocks, tail) = order.seats.as_chunks::<64>();
        let mut last = [0; 64];
        last[..tail.len()].copy_from_slice(tail);
        dispatch!(simd::level(), s => {
            let (seats, words, mut count) = (&mut seats[..], &taken.0[..], 0);
            for (index, position) in positions.iter_mut().enumerate() {
                let (block, used) = blocks.get(index).map_or((&last, tail.len()), |block| (block, 64));
                let mut inside = 0;
                for &seat in block[..used].iter().rev() {
                    inside = 2 * inside + (words[seat as usize / 64].0 >> (seat % 64) & 1);
                }
                *position = (inside, count as u32);
                for (part, shift) in block.as_chunks::<16>().0.iter().zip([0, 16, 32, 48]) {
                    let wanted = (inside >> shift) as u16;
                    u32x16::load_array_ref(s, part)
                        .compress(mask32x16::from_bitmask(s, wanted.into()))
                        .store_slice(&mut seats[count..count + 16]);
                    count += wanted.count_ones() as usize;
                }
            }
            if size < order.seats.len() {
                for seat in &mut seats[..size] {
                    *seat = taken.below(*seat);
                }
            }
        });
        seats.truncate(size);
        Self { seats, positions: Counted(positions) }
    }

    /// How many of the rows come before a position of the whole order, or before its end.
    #[inline(always)]
    pub fn before(&self, position: u32) -> u32 {
        self.positions.below(position)
    }

    /// The seat at each of the `rows` positions of the whole order; one past the last for a row
    /// outside the view.
    pub fn seats_everywhere(&self, rows: usize, spare: &Spare) -> Lent<u32> {
        let mut everywhere = spare.filled(self.seats.len() as u32, rows);
        for (block, &(word, start)) in everywhere.chunks_mut(64).zip(&self.positions.0) {
            for (bit, &seat) in bits(word, 0).zip(&self.seats[start as usize..]) {
                block[bit] = seat;
            }
        }
        everywhere
    }

    /// The positions in this view of a run of the whole order.
    #[inline(always)]
    pub fn within(&self, tie: &Tie) -> Range<usize> {
        self.before(tie.start) as usize..self.before(tie.end) as usize
    }

    /// Visits every run of equal values in this view in order, those of one row too.
    #[inline(always)]
    pub fn each_run(&self, ties: &[Tie], mut visit: impl FnMut(Range<usize>)) {
        let (size, mut done) = (self.seats.len(), 0);
        let runs = ties.iter().map(|tie| self.within(tie)).filter(|run| run.len() > 1);
        for run in runs.chain(std::iter::once(size..size)) {
            (done..run.start).for_each(|place| visit(place..place + 1));
            done = run.end;
            if !run.is_empty() {
                visit(run);
            }
        }
    }

    /// For each position in this view, `value` of its run.
    pub fn per_position<T: Clone>(
        &self,
        ties: &[Tie],
        mut value: impl FnMut(Range<usize>) -> T,
    ) -> Vec<T> {
        let mut values = Vec::with_capacity(self.seats.len());
        self.each_run(ties, |run| values.resize(run.end, value(run)));
        values
    }
}
