//! Each fuzz target, on seeded changes to well-formed input. `scripts/fuzz` runs them under libFuzzer.

#[cfg(fuzzing)]
mod guided;
mod targets;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Replaces a few bytes with others from the same input, or with any byte.
type Change = (Index, usize, Index, usize, Option<u8>);

fn changed(mut input: Vec<u8>, changes: &[Change]) -> Vec<u8> {
    for (at, removed, from, copied, byte) in changes {
        let (at, from) = (at.index(input.len() + 1), from.index(input.len() + 1));
        let new: Vec<u8> =
            byte.map_or_else(|| input[from..].iter().take(*copied).copied().collect(), |byte| vec![byte]);
        input.splice(at..input.len().min(at + removed), new);
    }
    input
}

#[test]
fn no_changed_input_breaks_a_target() {
    for target in targets::TARGETS {
        let changes =
            prop::collection::vec((any::<Index>(), 0..3usize, any::<Index>(), 0..12usize, any::<Option<u8>>()), 0..4);
        let cases = if matches!(target.name, "manifest" | "receipt") { 150 } else { 600 };
        let config = Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        let inputs =
            (prop::sample::select((target.seeds)()), changes).prop_map(|(seed, changes)| changed(seed, &changes));
        let outcome = TestRunner::new(config).run(&inputs, |input| {
            (target.run)(&input);
            Ok(())
        });
        assert!(outcome.is_ok(), "{}: {outcome:?}", target.name);
    }
}
