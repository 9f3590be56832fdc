//! Fills and sorts collections, on a thread and then on the main one, for a moment each.
use std::collections::BTreeMap;

mod shelf {
    #[inline(never)]
    pub fn churn() -> usize {
        let words: super::BTreeMap<_, _> = (0..5000).map(|i| (format!("{}", i * 7919), i)).collect();
        words.len()
    }
}

fn work() {
    for _ in 0..300 {
        assert!(shelf::churn() > 0);
    }
}

fn main() {
    std::thread::spawn(work).join().unwrap();
    work();
}
