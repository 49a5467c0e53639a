// Two threads count to N, in the form that the first argument names.
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::Arc;
use std::thread;

#[derive(Default)]
struct Meter {
    sent: AtomicU64,
    received: AtomicU64,
}

#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(T);

#[derive(Default)]
struct PaddedMeter {
    sent: Padded<AtomicU64>,
    received: Padded<AtomicU64>,
}

#[repr(align(64))]
struct Stats {
    sent: AtomicU64,
    received: AtomicU64,
}

static STATS: Stats = Stats { sent: AtomicU64::new(0), received: AtomicU64::new(0) };

#[inline(never)]
fn send(m: &Meter, n: u64) {
    for _ in 0..n {
        m.sent.fetch_add(1, Relaxed);
    }
}

#[inline(never)]
fn receive(m: &Meter, n: u64) {
    for _ in 0..n {
        m.received.fetch_add(1, Relaxed);
    }
}

#[inline(never)]
fn add(counter: &AtomicU64, n: u64) {
    for _ in 0..n {
        counter.fetch_add(2, Relaxed); // with 1 it would be folded into send
    }
}

#[inline(never)]
fn look(counter: &AtomicU64, n: u64) {
    for _ in 0..8 * n {
        counter.load(std::sync::atomic::Ordering::SeqCst);
    }
}

#[inline(never)]
fn hold(m: Arc<Meter>, n: u64) {
    for _ in 0..n {
        std::hint::black_box(Arc::clone(&m));
    }
}

#[inline(never)]
fn observe(m: Arc<Meter>, n: u64) {
    for _ in 0..n {
        std::hint::black_box(Arc::downgrade(&m));
    }
}

fn together(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    thread::scope(|s| {
        s.spawn(first);
        s.spawn(second);
    });
}

fn main() {
    let args: Vec<String> = std::env::args().collect();
    let n: u64 = args[2].parse().unwrap();
    let m = Box::new(Meter::default());
    let padded = Box::new(PaddedMeter::default());
    let counted = Arc::new(Meter::default());
    match args[1].as_str() {
        "heap" => together(|| send(&m, n), || receive(&m, n)),
        "global" => together(|| add(&STATS.sent, n), || add(&STATS.received, n)),
        "padded" => together(|| add(&padded.sent.0, n), || add(&padded.received.0, n)),
        "readonly" => together(|| look(&m.sent, n), || look(&m.received, n)),
        "same" => together(|| send(&m, n), || send(&m, n)),
        "strong" => together(|| hold(counted.clone(), n), || send(&counted, n)),
        "weak" => together(|| hold(counted.clone(), n), || observe(counted.clone(), n)),
        "handed" => {
            for _ in 0..20 {
                together(|| send(&m, n / 20), || ());
                together(|| (), || receive(&m, n / 20));
            }
        }
        _ => std::process::exit(2),
    }
}
