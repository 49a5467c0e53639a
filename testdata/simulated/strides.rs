// Loads one number from each of 100,000 cache lines that it has not touched.
#[inline(never)]
fn walk(cells: &[u64]) -> u64 {
    let mut total = 0u64;
    for line in 0..100_000 {
        total ^= cells[8 + std::hint::black_box(line) * 8]; // line:inner
    }
    total
}

fn main() {
    let cells = vec![0u64; 1_000_000];
    std::process::exit(walk(std::hint::black_box(&cells)) as i32);
}
