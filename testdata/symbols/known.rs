// Takes 600, 300 and 100 page faults in three functions, all through one inlined call.
extern "C" {
    fn getpagesize() -> i32;
    fn mmap(at: usize, size: usize, protection: i32, flags: i32, fd: i32, offset: i64) -> *mut u8;
    fn madvise(at: *mut u8, size: usize, advice: i32) -> i32;
}

#[inline(always)]
unsafe fn touch(byte: *mut u8) {
    *byte = 1; // line:touch
}

unsafe fn fresh(pages: usize) -> (*mut u8, usize) {
    let (read_write, private_anonymous, no_huge_pages) = (3, 0x22, 15);
    let page = getpagesize() as usize;
    let memory = mmap(0, pages * page, read_write, private_anonymous, -1, 0);
    madvise(memory, pages * page, no_huge_pages);
    (memory, page)
}

#[inline(never)]
unsafe fn most() {
    let (memory, page) = fresh(600);
    for i in 0..600 {
        touch(memory.add(i * page)); // line:600
    }
}

#[inline(never)]
unsafe fn some() {
    let (memory, page) = fresh(300);
    for i in 0..300 {
        touch(memory.add(i * page)); // line:300
    }
}

#[inline(never)]
unsafe fn few() {
    let (memory, page) = fresh(100);
    for i in 0..100 {
        touch(memory.add(i * page)); // line:100
    }
}

fn main() {
    unsafe {
        most();
        some();
        few();
    }
}
