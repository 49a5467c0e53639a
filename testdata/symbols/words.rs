// Counts words with the standard containers, for their deep chains of inlined generics.
use std::collections::{BTreeMap, HashMap};

fn main() {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for word in std::env::args().map(|arg| arg.to_lowercase()) {
        *counts.entry(word).or_default() += 1;
    }
    let mut by_count: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
    for (word, count) in &counts {
        by_count.entry(*count).or_default().push(word);
    }
    for (count, words) in by_count.iter_mut().rev() {
        words.sort();
        println!("{count} {}", words.join(" "));
    }
}
