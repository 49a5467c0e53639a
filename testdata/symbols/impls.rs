// Two impls for one generic type, and two closures of one function.
use std::hint::black_box;

// It takes pieces that are too small for a huge page, and large enough to be mapped afresh.
#[collapse_debuginfo(yes)]
macro_rules! touch {
    ($pages:expr) => {
        for _ in 0..$pages / 100 {
            let memory = black_box(vec![0u8; 101 * 4096].leak());
            for page in 1..101 {
                memory[page * 4096] = 1;
            }
            black_box(memory);
        }
    };
}

trait Shape {
    fn area(&self);
}
struct Circle<T>(T);

impl Shape for Circle<f32> {
    #[inline(never)]
    fn area(&self) {
        touch!(1000)
    }
}

impl Shape for Circle<u8> {
    #[inline(never)]
    fn area(&self) {
        touch!(2000)
    }
}

#[inline(never)]
fn call<F: Fn()>(f: F) {
    black_box(&f as &dyn Fn())()
}

fn main() {
    black_box(Circle(1f32)).area();
    black_box(Circle(1u8)).area();
    call(|| touch!(3000));
    call(|| touch!(4000));
}
