//! No sequence of calls, however senseless, upsets the host.

use mirrorfuzz_oracle::Case;
use proptest::prelude::*;
use proptest::sample::select;

use crate::host_calls::DRIVER;
use crate::host_world::EXTENDED;
use crate::support::script::{Script, extended_signatures};
use crate::support::{seeded, tree, with_stdin, world};

/// Where the test leaves paths and vectors of buffers for calls to point at.
const BAIT: usize = 60_000;

fn call() -> impl Strategy<Value = String> {
    let argument = |width| match width {
        'I' => select(&[0, 1, 2, 66, 5000, 1 << 40, i64::MAX, i64::MIN, -1][..]).boxed(),
        _ => prop_oneof![
            40 => 0..8_i64,
            20 => (0..48_i64).prop_map(|offset| BAIT as i64 + offset),
            1 => select(&[131_071, 131_072, i32::MAX as i64, -1][..]),
        ]
        .boxed(),
    };
    let calls: Vec<_> =
        extended_signatures().filter(|(name, _)| !name.starts_with("proc_")).collect();
    let raw = select(calls).prop_flat_map(move |(name, params)| {
        let words = |values: Vec<i64>| -> String {
            values.iter().map(|value| format!(" {value}")).collect()
        };
        params
            .chars()
            .map(argument)
            .collect::<Vec<_>>()
            .prop_map(move |values| format!("{name}{}", words(values)))
    });
    // Calls that make sense, so that the others meet open, renamed and deleted things.
    let path = "([345]:|/)?((a|d|l|dev|tmp|work|\\.\\.?)/){0,2}(a|d|l|dev|null|tmp|work|\\.\\.?)/?";
    let sensible = format!(
        "open x {path} (r|rw|rwc|wct|rn)|(mkdir|rmdir|unlink|stat|cd|chmod [0-7]00) {path}|pwd|(rename|link|symlink) {path} {path}"
    );
    prop_oneof![raw, proptest::string::string_regex(&sensible).unwrap()]
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn any_calls_end_in_an_outcome_whose_changes_make_a_tree(
        calls in prop::collection::vec(call(), 1..100),
        extended: bool,
    ) {
        let mut image = Script::new(&calls).image;
        let bait = b"d/a/../l/dev/null\0\0\0\0\0\0\0\x60\xea\0\0\x05\0\0\0\x68\xea\0\0\x09\0\0\0";
        image[BAIT..][..bait.len()].copy_from_slice(bait);
        let mut case = Case { files: tree("a=1 d/a=2 d/d/ l>d"), ..with_stdin(image) };
        let mut world = world();
        (world.limits.file_bytes, world.limits.files, world.limits.fuel) = (20_000, 12, 5_000_000);
        // The plain guest passes over the calls that it does not import.
        let driver = if extended { &EXTENDED } else { &DRIVER };
        let run = driver.run(&case, &world)?;
        prop_assert_eq!(&driver.run(&case, &world)?, &run);
        case.apply(&run.outcome);
        prop_assert_eq!(run.outcome.attributes, extended.then(|| case.attributes.clone()));
        case.validate()?;
        prop_assert!(case.files.len() <= 12);
    }
}
