//! Whatever a test holds, it is read back as it was written.

use mirrorfuzz_oracle::{Entry, Limit, RelPath};
use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use proptest::string::bytes_regex;
use proptest::test_runner::{Config, RngSeed};
use proptest::{option, sample};

use super::row::{parse_row, write_row};
use super::{Manifest, Step, Suite, Test};
use crate::{Case, End, Outcome, Tier, World};

/// Text or any bytes, since a row spells them differently, that match `pattern`.
fn bytes(pattern: &str) -> BoxedStrategy<Vec<u8>> {
    bytes_regex(&format!("(?s:{pattern})|(?s-u:{pattern})")).unwrap().boxed()
}

fn step() -> impl Strategy<Value = Step> {
    let (any_bytes, name) = (bytes(".{0,6}"), bytes(r"[^\x00=./]{1,6}"));
    let path = vec(name.clone(), 1..3).prop_map(|parts| RelPath::new(parts.join(&b'/')).unwrap());
    let entry = prop_oneof![
        Just(Entry::Dir),
        any_bytes.clone().prop_map(Entry::File),
        bytes(r"[^\x00]{1,6}").prop_map(Entry::Link)
    ];
    let end = prop_oneof![
        any::<u8>().prop_map(End::Exit),
        ".{0,6}".prop_map(End::Trap),
        (1..64).prop_map(End::Signal),
        Just(End::Limit(Limit::Fuel))
    ];
    let (word, files) = (bytes(r"[^\x00]{0,6}"), btree_map(path.clone(), entry.clone(), 0..3));
    let case = (vec(word.clone(), 0..3), btree_map(name, word, 0..3), any_bytes.clone(), files)
        .prop_map(|(args, env, stdin, files)| Case { args, env, stdin, files, ..Case::default() })
        .prop_filter("a file lies inside a file", |case| case.validate().is_ok());
    let expected = (any_bytes.clone(), any_bytes, btree_map(path, option::of(entry), 0..3), end)
        .prop_map(|(stdout, stderr, changes, end)| Outcome {
            stdout,
            stderr,
            changes,
            attributes: None,
            end,
        });
    (case, expected).prop_map(|(case, expected)| Step { case, expected })
}

fn test() -> impl Strategy<Value = Test> {
    let tier = sample::select(&[Tier::Hard, Tier::Wording, Tier::Preference]);
    let (labels, duals) = (btree_set("hidden|.{0,6}", 0..3), vec(".{1,6}", 0..2));
    (vec(step(), 1..4), ".{0,6}", labels, any::<bool>(), duals, tier).prop_map(
        |(steps, name, labels, hidden, duals, tier)| Test {
            name,
            labels,
            hidden,
            duals,
            tier,
            ..Test::new(steps)
        },
    )
}

proptest! {
    #![proptest_config(Config {
        cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn any_test_survives_a_row(test in test()) {
        let row = String::from_utf8(write_row(&test, "canary"))?;
        prop_assert_eq!(parse_row(&row)?.into_test(), Some(test));
    }

    #[test]
    fn a_saved_suite_opens_with_its_tests_and_its_digest(tests in vec(test(), 0..4)) {
        let mut suite = Suite { manifest: Manifest::new(World::new("tool")), tests };
        suite.keep_secret()?;
        suite.tidy();
        let folder = tempfile::tempdir()?;
        suite.save(folder.path(), false)?;
        let opened = Suite::open(folder.path())?;
        prop_assert_eq!((opened.digest(), opened.tests), (suite.digest(), suite.tests));
    }
}
