// Loops in which the line marked with the loop's name does nearly all the waiting.
// Usage: loops all ROUNDS
use std::hint::black_box;

#[derive(Clone)]
struct Node {
    next: usize,
    _rest: [u64; 7],
}

#[inline(never)]
fn chase(nodes: &[Node], mut steps: u64) -> u64 {
    let (mut at, mut sum) = (0, 0u64);
    while steps > 0 {
        at = nodes[at].next; // line:chase
        sum = (sum ^ steps) >> 1;
        steps -= 1;
    }
    sum + at as u64
}

#[inline(never)]
fn probe(table: &[u64], mut steps: u64) -> u64 {
    let mut x = 1u64;
    while steps > 0 {
        x ^= table[(x >> 40) as usize]; // line:probe
        x = (x ^ (x >> 29)).wrapping_mul(0x9e3779b97f4a7c15);
        steps -= 1;
    }
    x
}

#[inline(never)]
fn divide(mut steps: u64) -> u64 {
    let mut x = steps;
    while steps > 0 {
        x = u64::MAX / x; // line:divide
        x |= 3;
        steps -= 1;
    }
    x
}

fn main() {
    const NODES: usize = 1 << 21;
    let rounds: u64 = std::env::args().nth(2).unwrap().parse().unwrap();
    let nodes: Vec<Node> = (0..NODES).map(|i| Node { next: (i * 1664525 + 1013904223) % NODES, _rest: [0; 7] }).collect();
    black_box(chase(&nodes, rounds * 8_000));
    black_box(probe(&vec![2; 1 << 24], rounds * 8_000));
    black_box(divide(rounds * 150_000));
}
