// Takes nearly all its page faults inside the library, under three lines. An argument shrinks the first.
use std::collections::BTreeMap;

fn fill(rates: &mut BTreeMap<u64, u64>, n: u64) {
    for i in 0..n {
        rates.insert(i, i); // line:first
    }
}

fn main() {
    let mut rates = BTreeMap::new();
    fill(&mut rates, if std::env::args().len() > 1 { 10_000 } else { 150_000 });
    let ones = vec![1u64; 200_000]; // line:second
    let text = "x".repeat(1_000_000); // line:third
    std::hint::black_box((rates, ones, text));
}
