// Loops that each wait for one field.
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::Arc;

const N: usize = 1 << 21;
const STEPS: usize = 20000;

#[derive(Default)]
pub struct Price { pub net: u64, pub tax: u64 }
#[derive(Default)]
pub struct Item { pub next: usize, pub price: Price, pub spare: [u64; 5] }
#[derive(Default)]
pub struct Tally { pub hits: AtomicU64, pub misses: AtomicU64 }

fn mix(x: u64) -> u64 { (x ^ (x >> 29)).wrapping_mul(0x9e3779b97f4a7c15).wrapping_add(1) }

#[inline(never)]
fn chase(items: &[Item], mut at: usize) -> usize {
    for _ in 0..STEPS { at = items[at].next }
    at
}

#[inline(never)]
fn probe(items: &Vec<Item>, mut x: u64) -> u64 {
    for _ in 0..STEPS { x = mix(x.wrapping_add(items[(x >> 43) as usize].price.tax)) }
    x
}

#[inline(never)]
fn count(tally: &Tally) {
    for _ in 0..16 * STEPS { tally.misses.fetch_add(1, Ordering::Relaxed); }
}

fn main() {
    let items: Vec<Item> = (0..N).map(|i| Item { next: (i * 1664525 + 1013904223) % N, ..Default::default() }).collect();
    let tally = Arc::new(Tally::default());
    let (mut at, mut x) = (0, 1);
    for _ in 0..40 {
        at = chase(black_box(&items), at);
        x = probe(black_box(&items), x);
        count(black_box(&*tally));
    }
    black_box((at, x));
}
