// Takes 60,000, 30,000 and 10,000 page faults on three lines.
extern "C" {
    fn getpagesize() -> i32;
    fn mmap(at: *mut u8, size: usize, protection: i32, flags: i32, fd: i32, offset: i64) -> *mut u8;
    fn madvise(at: *mut u8, size: usize, advice: i32) -> i32;
}

const READ_WRITE: i32 = 3;
const PRIVATE_ANONYMOUS: i32 = 0x22;
const NO_HUGE_PAGES: i32 = 15;

#[inline(never)]
fn touch_all(pages: &mut [u8], size: usize) {
    for i in 0..60_000 {
        pages[i * size] = 1; // line:60000
    }
    for i in 60_000..90_000 {
        pages[i * size] = 2; // line:30000
    }
    for i in 90_000..100_000 {
        pages[i * size] = 3; // line:10000
    }
}

fn main() {
    unsafe {
        let size = getpagesize() as usize;
        let start = mmap(std::ptr::null_mut(), 100_000 * size, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0);
        madvise(start, 100_000 * size, NO_HUGE_PAGES);
        touch_all(std::slice::from_raw_parts_mut(start, 100_000 * size), size);
    }
}
