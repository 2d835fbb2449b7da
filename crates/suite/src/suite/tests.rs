//! Whatever a test holds, it is read back as it was written.

use mirrorfuzz_oracle::{
    Attributes, Entry, Limit, RelPath, Sink, Source, Streams, TerminalSize, Tree,
};
use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use proptest::string::bytes_regex;
use proptest::test_runner::{Config, RngSeed};
use proptest::{option, sample};

use super::row::{parse_row, write_row};
use super::{Manifest, Step, Suite, Test};
use crate::tree::{WorkingFolder, entry_at, still_linked};
use crate::{Case, End, Outcome, Tier, World};

/// Text or any bytes, since a row spells them differently, that match `pattern`.
fn bytes(pattern: &str) -> BoxedStrategy<Vec<u8>> {
    bytes_regex(&format!("(?s:{pattern})|(?s-u:{pattern})")).unwrap().boxed()
}

fn step() -> impl Strategy<Value = Step> {
    let (any_bytes, name) = (bytes(".{0,6}"), bytes(r"[^\x00=./]{1,6}"));
    // Few names and contents, so that steps meet each other's files, and some can be hard links.
    let part = prop_oneof![6 => bytes("[a-e]"), 1 => name.clone()];
    let path = prop_oneof![4 => vec(part.clone(), 1), 1 => vec(part, 2)]
        .prop_map(|parts| RelPath::new(parts.join(&b'/')).unwrap());
    let entry = prop_oneof![
        6 => Just(Entry::File(b"same".into())),
        1 => Just(Entry::Dir),
        1 => any_bytes.clone().prop_map(Entry::File),
        1 => bytes(r"[^\x00]{1,6}").prop_map(Entry::Link)
    ];
    let end = prop_oneof![
        any::<u8>().prop_map(End::Exit),
        ".{0,6}".prop_map(End::Trap),
        (1..64).prop_map(End::Signal),
        Just(End::Limit(Limit::Fuel))
    ];
    let (word, files) = (bytes(r"[^\x00]{0,6}"), btree_map(path.clone(), entry.clone(), 0..5));
    let source = sample::select(&[Source::Pipe, Source::File, Source::Terminal]);
    let sink = prop_oneof![
        sample::select(&[Sink::Pipe, Sink::Closed, Sink::Full]),
        any::<(u16, u16)>()
            .prop_map(|(columns, rows)| Sink::Terminal(TerminalSize { columns, rows }))
    ];
    let streams = (source, sink).prop_map(|(stdin, stdout)| Streams { stdin, stdout });
    let given = (vec(word.clone(), 0..3), btree_map(name, word, 0..3), any_bytes.clone(), files);
    let case = (given, any::<u64>(), option::of(0..=Case::LAST_CLOCK), streams)
        .prop_map(|((args, env, stdin, files), seed, clock, streams)| Case {
            attributes: attributes(&files, seed),
            args,
            env,
            stdin,
            files,
            clock,
            streams,
        })
        .prop_filter("a file lies inside a file", |case| case.validate().is_ok());
    let expected = (any_bytes.clone(), any_bytes, btree_map(path, option::of(entry), 0..4), end)
        .prop_map(|(stdout, stderr, changes, end)| Outcome {
            stdout,
            stderr,
            changes,
            attributes: None,
            end,
        });
    (case, expected).prop_map(|(case, expected)| Step { case, expected })
}

/// Some modes and hard links that `files` can have.
fn attributes(files: &Tree, seed: u64) -> Attributes {
    let mut rng = fastrand::Rng::with_seed(seed);
    let paths = Vec::from_iter(files.keys().flat_map(|path| path.parents().chain([path.clone()])));
    let mut mode = || [0o644, 0o644, 0o644, 0o755, 0o1000][rng.usize(..5)];
    let modes = paths.iter().map(|path| (path.clone(), mode())).collect();
    let mut attributes = Attributes { modes, ..Attributes::default() }.of(files);
    let inodes = paths.into_iter().map(|path| (path, rng.u8(..4) == 0));
    attributes.hard_links = still_linked(inodes, files, &attributes);
    attributes
}

/// Gives most steps the attributes of a run, which never lists as changed what it left as it was.
fn with_attributes(mut steps: Vec<Step>, mut seed: u64) -> Vec<Step> {
    let mut folder = WorkingFolder::default();
    for Step { case, expected } in &mut steps {
        let start = folder.start(case);
        let all = expected.changes.clone();
        expected.changes.retain(|path, entry| {
            let is_folder = |above| all.get(&above).is_none_or(|it| *it == Some(Entry::Dir));
            entry.as_ref() != entry_at(&start.files, path) && path.parents().all(is_folder)
        });
        let mut left = start.clone().into_owned();
        left.apply(expected);
        seed /= 4;
        let says_anything = !start.files.is_empty() || !expected.changes.is_empty();
        if seed % 4 > 0 && says_anything && left.validate().is_ok() {
            expected.attributes = Some(attributes(&left.files, seed));
        }
        folder.keep(start, expected);
    }
    steps
}

fn test() -> impl Strategy<Value = Test> {
    let tier = sample::select(&[Tier::Hard, Tier::Wording, Tier::Preference]);
    let (labels, duals) = (btree_set("hidden|.{0,6}", 0..3), vec(".{1,6}", 0..2));
    let steps =
        (vec(step(), 1..4), any::<u64>()).prop_map(|(all, seed)| with_attributes(all, seed));
    (steps, ".{0,6}", labels, any::<bool>(), duals, tier).prop_map(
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

#[test]
fn a_note_named_clock_in_a_suite_from_before_stays_a_note() {
    let row = r#"{"args": ["a"], "expect": {}}"#;
    let tests = Vec::from_iter(parse_row(row).unwrap().into_test());
    let suite = Suite { manifest: Manifest::new(World::new("tool")), tests };
    let folder = tempfile::tempdir().unwrap();
    suite.save(folder.path(), false).unwrap();
    let edit = |name: &str, old: &str, new: &str| {
        let path = folder.path().join(name);
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(text.contains(old), "{text}");
        std::fs::write(path, text.replace(old, new)).unwrap();
    };
    edit("visible.jsonl", r#""args""#, r#""clock":"2031-07-19","streams":2,"args""#);
    assert!(Suite::open(folder.path()).is_err());
    edit("suite.toml", "row_keys = 2", "");
    assert_eq!(Suite::open(folder.path()).unwrap().tests, suite.tests);

    Suite::update(folder.path(), |_| Ok(())).unwrap();
    assert_eq!(Suite::open(folder.path()).unwrap().digest(), suite.digest());
    edit("visible.jsonl", r#""clock_note":"2031-07-19","streams_note":2"#, "");
}
