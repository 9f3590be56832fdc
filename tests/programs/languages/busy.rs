//! Fills and sorts collections, on a thread and then on the main one, for a moment each.
use std::collections::BTreeMap;
use std::time::Instant;

mod shelf {
    #[inline(never)]
    pub fn churn() -> usize {
        let words: super::BTreeMap<_, _> = (0..5000).map(|i| (format!("{}", i * 7919), i)).collect();
        words.len()
    }
}

fn work() {
    let start = Instant::now();
    while shelf::churn() > 0 && start.elapsed().as_millis() < 200 {}
}

fn main() {
    std::thread::spawn(work).join().unwrap();
    work();
}
