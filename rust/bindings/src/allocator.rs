//! The system's allocator, asking Linux for huge pages on large blocks, as NumPy does.
//!
//! Sorting and ranking jump about in arrays of millions of rows. On small pages most of those jumps
//! miss the address cache, and every new array takes thousands of page faults.

use std::alloc::{GlobalAlloc, Layout, System};

const LARGE: usize = 2 << 20;
const PAGE: usize = 4096;

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

/// Lets the allocator use freed blocks again, which takes a seventh off the search of a long table.
///
/// glibc hands a large block back to the system, which must then clear its pages for the next use.
/// What counts as large rises to the largest block yet freed, up to 32 MiB (see `mallopt(3)`).
pub fn keep_freed_blocks() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(31 << 20)));
}

fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE && !block.is_null() {
        let skipped = block.addr() % PAGE;
        // SAFETY: the pages are those of a live block, and this advice changes no contents.
        // Where it is refused, nothing is lost.
        unsafe {
            libc::madvise(block.wrapping_sub(skipped).cast(), size + skipped, libc::MADV_HUGEPAGE)
        };
    }
    block
}

// SAFETY: every call goes to the system's allocator with its arguments unchanged.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
