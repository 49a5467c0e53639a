// The Rust form of pages.c. Tests also add a closure, which renumbers the others.

extern "C" {
    fn getpagesize() -> i32;
    fn mmap(at: *mut u8, bytes: usize, protection: i32, flags: i32, file: i32, offset: i64) -> *mut u8;
    fn madvise(at: *mut u8, bytes: usize, advice: i32) -> i32;
}

// edit
unsafe fn fresh(bytes: usize) -> *mut u8 {
    const READ_WRITE: i32 = 3;
    const PRIVATE_ANONYMOUS: i32 = 0x22;
    const NO_HUGE_PAGES: i32 = 15;
    let pages = mmap(std::ptr::null_mut(), bytes, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0);
    madvise(pages, bytes, NO_HUGE_PAGES);
    pages
}

#[inline(always)]
unsafe fn helper(pages: *mut u8, count: usize, size: usize) {
    for i in 0..count {
        *pages.add(i * size) = 1;
    }
}

#[inline(never)]
unsafe fn hot(size: usize) {
    let (a, b, c) = (fresh(9000 * size), fresh(9000 * size), fresh(9000 * size));
    // closure
    // edit
    let first = || {
        for i in 0..3000 {
            *a.add(i * size) = 1;
        }
    };
    first();
    // edit
    for i in 0..4000 { *b.add(i * size) = 1; } // line:doubled
    helper(c, 3000, size);
}

fn main() {
    unsafe { hot(getpagesize() as usize) }
}
