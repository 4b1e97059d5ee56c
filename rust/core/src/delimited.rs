//! One look at the bytes of a CSV file, which spares the reader a look at each cell.

use fearless_simd::{mask8x64, prelude::*, u8x64};

use crate::{Job, Result, simd};

const CHUNK: usize = 1 << 18;
const LANES: usize = 64;
/// The bytes past its own that a lane looks at.
const AHEAD: usize = 3;

/// Whether a cell starts as 01067 does, and whether any text may need tidying: it is not ASCII, or
/// has a blank or a control character at an end. Either may be a false alarm.
pub fn oddities(bytes: &[u8], separator: u8, job: &Job) -> Result<[bool; 2]> {
    let look = |part: &[u8]| simd::dispatch!(|s| flags(s, part, separator));
    let parts = job.map(bytes.len().div_ceil(CHUNK), |chunk| {
        Ok(look(&bytes[chunk * CHUNK..bytes.len().min((chunk + 1) * CHUNK + AHEAD)]))
    })?;
    // The vectors leave out the last few bytes, and the first cell has no edge before it.
    let (edge, filler) = (&b"\n"[..], &[b'x'; LANES + AHEAD][..]);
    let start = [edge, &bytes[..bytes.len().min(AHEAD)], filler].concat();
    let end = [&bytes[bytes.len().saturating_sub(LANES + AHEAD)..], edge, filler].concat();
    let all = parts.into_iter().chain([look(&start), look(&end)]);
    Ok(all.fold([false; 2], |a, b| [a[0] | b[0], a[1] | b[1]]))
}

#[inline(always)]
fn flags<S: Simd>(s: S, bytes: &[u8], separator: u8) -> [bool; 2] {
    let none = u8x64::splat(s, 0).simd_eq(1u8);
    let (mut zeros, mut untidy) = (none, none);
    for window in bytes.windows(LANES + AHEAD).step_by(LANES) {
        let (a, b) =
            (u8x64::from_slice(s, &window[..LANES]), u8x64::from_slice(s, &window[1..][..LANES]));
        let (c, d) =
            (u8x64::from_slice(s, &window[2..][..LANES]), u8x64::from_slice(s, &window[3..]));
        let (a_edge, b_edge) = (is_edge(a, separator), is_edge(b, separator));
        let (a_blank, b_blank) = (a.simd_le(b' ') & !a_edge, b.simd_le(b' ') & !b_edge);
        let digits = (c - b'0').simd_le(9u8) & (d - b'0').simd_le(9u8);
        zeros |= (a_edge | a_blank) & b.simd_eq(b'0') & digits;
        untidy |= (a_edge & b_blank) | (a_blank & b_edge) | !a.simd_le(127u8);
        untidy |= a.simd_eq(b'\r') & !b.simd_eq(b'\n');
    }
    [zeros.any_true(), untidy.any_true()]
}

#[inline(always)]
fn is_edge<S: Simd>(bytes: u8x64<S>, separator: u8) -> mask8x64<S> {
    bytes.simd_eq(separator) | bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r') | bytes.simd_eq(b'"')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_oddity_is_seen_wherever_it_is() {
        let cases = [(",a b,10,0.5", [false; 2]), (",007", [true, false]), ("é", [false, true])];
        for (cell, expected) in cases.into_iter().chain([(", a", [false, true])]) {
            for place in (0..140).chain(CHUNK - 5..CHUNK + 2) {
                for after in ["", "\r\nx,1"] {
                    let text = "x".repeat(place) + cell + after;
                    assert_eq!(oddities(text.as_bytes(), b',', &Job::serial()).unwrap(), expected);
                }
            }
        }
    }
}
