//! The two orders, restricted to a set of rows. Any subset of sorted rows is sorted.

use std::ops::Range;

use fearless_simd::dispatch;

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
        let mut seats = spare.filled(0, size + 1);
        let mut positions = vec![(0, size as u32); order.seats.len() / 64 + 1];
        dispatch!(simd::level(), _s => {
            let (seats, mut count) = (&mut seats[..], 0);
            for (block, position) in order.seats.chunks(64).zip(&mut positions) {
                let (mut inside, start) = (0, count);
                for &seat in block {
                    let (word, before) = taken.0[seat as usize / 64];
                    let up_to_seat = word << (63 - seat % 64);
                    // A row outside the set is overwritten by the next row inside it.
                    seats[count] = (before + up_to_seat.count_ones()).wrapping_sub(1);
                    count += (up_to_seat >> 63) as usize;
                    inside = inside >> 1 | up_to_seat & 1 << 63;
                }
                *position = (inside >> (64 - block.len()), start as u32);
            }
        });
        seats.pop();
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
