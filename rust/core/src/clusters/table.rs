//! The caller's rows, and the layout that the vector kernels read.

/// Rows in a tile. A set of them is one `u32`.
pub const LANES: usize = 32;

/// One value for each row of a tile.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Lanes(pub [f64; LANES]);

/// A borrowed table of finite numbers, stored row by row or column by column.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    values: &'a [f64],
    pub rows: usize,
    pub width: usize,
    strides: (usize, usize),
}

impl<'a> Table<'a> {
    pub fn by_rows(values: &'a [f64], width: usize) -> Self {
        Self { values, rows: values.len() / width, width, strides: (width, 1) }
    }

    pub fn by_columns(values: &'a [f64], width: usize) -> Self {
        let rows = values.len() / width;
        Self { values, rows, width, strides: (1, rows) }
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.values[row * self.strides.0 + column * self.strides.1]
    }

    pub fn row(&self, row: usize) -> Vec<f64> {
        (0..self.width).map(|column| self.get(row, column)).collect()
    }

    pub(super) fn tiles(&self, rows: &[usize]) -> Tiles {
        Tiles::from_fn(rows.len(), self.width, |index, column| self.get(rows[index], column))
    }
}

/// Rows in tiles of [`LANES`], each tile column by column. The last row pads the last tile.
pub struct Tiles {
    columns: Vec<Lanes>,
    pub rows: usize,
    pub width: usize,
}

impl Tiles {
    pub fn from_fn(rows: usize, width: usize, value: impl Fn(usize, usize) -> f64) -> Self {
        let mut columns = Vec::with_capacity(rows.div_ceil(LANES) * width);
        for start in (0..rows).step_by(LANES) {
            columns.extend((0..width).map(|column| {
                Lanes(std::array::from_fn(|lane| value((start + lane).min(rows - 1), column)))
            }));
        }
        Self { columns, rows, width }
    }

    /// The number of tiles.
    pub fn count(&self) -> usize {
        self.rows.div_ceil(LANES)
    }

    #[inline]
    pub fn tile(&self, tile: usize) -> &[Lanes] {
        &self.columns[tile * self.width..][..self.width]
    }

    /// The lanes of a tile that are not padding.
    #[inline]
    pub fn filled(&self, tile: usize) -> u32 {
        u32::MAX >> ((tile + 1) * LANES).saturating_sub(self.rows)
    }

    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.tile(row / LANES)[column].0[row % LANES]
    }

    pub fn row(&self, row: usize) -> Vec<f64> {
        (0..self.width).map(|column| self.get(row, column)).collect()
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self::from_fn(rows.len(), self.width, |index, column| self.get(rows[index], column))
    }
}

/// The positions of the set bits, lowest first.
#[inline]
pub fn lanes_of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
