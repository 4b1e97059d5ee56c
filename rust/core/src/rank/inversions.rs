//! The inversions of a permutation, element by element.

use fearless_simd::{mask32x16, prelude::*, u32x16};

use crate::{Job, Result, simd};

const CHUNK: usize = 1 << 16;

/// For each element of a permutation, the inversions that it takes part in.
pub fn inversions(permutation: &[u32], job: &Job) -> Result<Vec<u32>> {
    // The values seen so far, as bits, under a 16-ary tree whose nodes hold prefix counts.
    let mut seen = vec![0u64; permutation.len().div_ceil(64)];
    let widths = std::iter::successors(Some(seen.len().div_ceil(16)), |&width| {
        (width > 1).then(|| width.div_ceil(16))
    });
    let mut levels: Vec<Vec<[u32; 16]>> = widths.map(|width| vec![[0; 16]; width]).collect();
    let mut inversions = vec![0; permutation.len()];
    for (block, (values, inversions)) in
        permutation.chunks(CHUNK).zip(inversions.chunks_mut(CHUNK)).enumerate()
    {
        job.check()?;
        simd::dispatch!(|s| {
            for ((&value, inversions), position) in
                values.iter().zip(inversions).zip((block * CHUNK) as u32..)
            {
                let mut place = value as usize / 64;
                let mut smaller = (seen[place] & ((1 << (value % 64)) - 1)).count_ones();
                seen[place] |= 1 << (value % 64);
                for level in &mut levels {
                    let node = &mut level[place / 16];
                    smaller += node[place % 16];
                    let counts = u32x16::load_array_ref(s, node);
                    *node = mask32x16::from_bitmask(s, 0xfffe << (place % 16))
                        .select(counts + 1, counts)
                        .to_array();
                    place /= 16;
                }
                *inversions = (position - smaller) + (value - smaller);
            }
        });
    }
    Ok(inversions)
}
