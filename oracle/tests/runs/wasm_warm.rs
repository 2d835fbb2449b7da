//! A run that starts from an image is the run that starts cold, whatever the initializer does.

use std::path::Path;
use std::sync::LazyLock;

use mirrorfuzz_oracle::wasm::{Module, Options, Runtime, Setup, Start, Trace};
use mirrorfuzz_oracle::{Case, End, Limit, Sink, Source, World};
use proptest::prelude::*;

use crate::support::{EVERY_RUNTIME, guest, seeded, tree, world};

/// What a step can do, by name. Each leaves what it learns at address 256, or gives it as its result.
const DEEDS: [(&str, &str); 20] = [
    ("random", "(call $random_get (i32.const 256) (i32.const 5))"),
    ("uptime", "(call $clock_time_get (i32.const 1) (i64.const 0) (i32.const 256))"),
    (
        "grow",
        "(i32.store (i32.shl (memory.grow (i32.const 1)) (i32.const 16)) (global.get $sum)) (memory.size)",
    ),
    ("kind of output", "(call $fd_fdstat_get (i32.const 1) (i32.const 256))"),
    ("set flags", "(call $fd_fdstat_set_flags (i32.const 1) (i32.const 4))"),
    (
        "read mounted",
        "(drop (call $open)) (drop (call $read (i32.load (i32.const 256)))) (call $fd_close (i32.load (i32.const 256)))",
    ),
    ("stat mounted", "(call $stat (i32.const 100) (i32.const 7))"),
    (
        "spin",
        "(loop (br_if 0 (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const 3000)))) (local.get 0)",
    ),
    ("time of day", "(call $clock_time_get (i32.const 0) (i64.const 0) (i32.const 256))"),
    ("stat /tmp", "(call $stat (i32.const 120) (i32.const 4))"),
    ("variables", "(call $environ_get (i32.const 256) (i32.const 300))"),
    ("stat input", "(call $fd_filestat_get (i32.const 0) (i32.const 256))"),
    ("seek input", "(call $fd_seek (i32.const 0) (i64.const 0) (i32.const 2) (i32.const 256))"),
    ("arguments", "(call $args_sizes_get (i32.const 256) (i32.const 260))"),
    ("read input", "(call $read (i32.const 0))"),
    ("stat own file", "(call $stat (i32.const 106) (i32.const 1))"),
    ("stat /dev/stdin", "(call $stat (i32.const 140) (i32.const 10))"),
    ("leave open", "(call $open)"),
    (
        "make a folder",
        "(drop (call $path_create_directory (i32.const 3) (i32.const 120) (i32.const 6))) (call $stat (i32.const 120) (i32.const 6))",
    ),
    ("print", "(call $print (global.get $sum)) (i32.const 0)"),
];

static COLD: LazyLock<Runtime> = LazyLock::new(|| {
    let mut options = Options::default();
    options.start = Start::Cold;
    Runtime::with_options(None, options).unwrap()
});

static MOUNTED: LazyLock<tempfile::TempDir> = LazyLock::new(|| mounted("first"));

fn mounted(contents: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("f"), contents).unwrap();
    folder
}

/// A module whose initializer does one of these deeds in each step. Its `_start` does them all, and
/// prints a sum of whatever the run has learnt.
fn warming(runtime: &Runtime, steps: &[&str], mount: &Path) -> Module {
    let index = |name: &&str| DEEDS.iter().position(|deed| deed.0 == *name).unwrap();
    let script: String = steps.iter().map(|name| format!("\\{:02x}", index(name))).collect();
    let deed = |(at, (_, code))| format!("(func $d{at} (type $deed) (local i32) {code})");
    let (count, all) = (steps.len(), DEEDS.len());
    let deeds: String = DEEDS.into_iter().enumerate().map(deed).collect();
    let names: String = (0..all).map(|at| format!(" $d{at}")).collect();
    let text = guest(&format!(
        r#"(type $deed (func (result i32))) (table funcref (elem {names})) {deeds}
        (global $sum (mut i32) (i32.const 1)) (global $step (mut i64) (i64.const 0))
        (data (i32.const 100) "/data/f") (data (i32.const 120) "/tmp/d") (data (i32.const 140) "/dev/stdin")
        (data (i32.const 2000) "{script}")
        (func $stat (param i32 i32) (result i32)
          (call $path_filestat_get (i32.const 3) (i32.const 1) (local.get 0) (local.get 1) (i32.const 256)))
        (func $open (result i32)
          (call $path_open (i32.const 3) (i32.const 1) (i32.const 100) (i32.const 7) (i32.const 0)
            (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 256)))
        (func $read (param i32) (result i32)
          (i64.store (i32.const 0) (i64.const 0x0000_0008_0000_0110))
          (call $fd_read (local.get 0) (i32.const 0) (i32.const 1) (i32.const 264)))
        (func $do (param $deed i32) (local $at i32)
          (i32.store (i32.const 252) (call_indirect (type $deed) (local.get $deed)))
          (loop (global.set $sum (i32.add (i32.mul (global.get $sum) (i32.const 31))
                                          (i32.load offset=252 (local.get $at))))
            (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 4))) (i32.const 128)))))
        (func (export "mirrorfuzz_warm") (result i32)
          (call $do (i32.load8_u offset=2000 (i32.wrap_i64 (global.get $step))))
          (global.set $step (i64.add (global.get $step) (i64.const 1)))
          (i64.lt_u (global.get $step) (i64.const {count})))
        (func (export "_start") (local $deed i32)
          (loop (call $do (local.get $deed))
            (br_if 0 (i32.lt_u (local.tee $deed (i32.add (local.get $deed) (i32.const 1))) (i32.const {all}))))
          (call $print (i32.load (i32.const 65536))))"#
    ));
    let extension = r#"(module (import "mirrorfuzz" "next_mode" (func (param i32) (result i32)))"#;
    let mut setup = Setup::default();
    setup.mounts.push(("/data".into(), mount.to_owned()));
    let wasm = wat::parse_str(text.replacen("(module", extension, 1)).unwrap();
    Module::new(runtime, wasm, setup).unwrap()
}

type Change<'a> = &'a dyn Fn(&mut Case, &mut World);

/// A case and a world that differ from the plainest ones in the ways that these bits say.
fn situation(bits: u16) -> (Case, World) {
    let (mut case, mut world) = (Case::default(), world());
    let changes: [Change; 14] = [
        &|case, _| case.args.push("a".into()),
        &|case, _| case.stdin = "input".into(),
        &|case, _| case.files = tree("f=own"),
        &|case, _| drop(case.env.insert("A".into(), bits.to_string().into())),
        &|case, _| case.clock = Some(bits.into()),
        &|case, _| case.streams.stdin = Source::File,
        &|case, _| case.streams.stdout = Sink::Terminal(Default::default()),
        &|_, world| world.random = 9,
        &|_, world| world.clock = 77,
        &|_, world| world.lag = 500,
        &|_, world| drop(world.env.insert("B".into(), "b".into())),
        &|_, world| world.limits.fuel = u64::from(bits) * 3,
        &|_, world| world.limits.memory = 2 << 16,
        &|_, world| world.limits.depth = 2,
    ];
    for (_, change) in changes.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1) {
        change(&mut case, &mut world);
    }
    (case, world)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn no_case_leaves_anything_for_the_next_and_each_runs_as_it_would_cold(
        steps in prop::collection::vec(prop_oneof![2 => 0..11_usize, 1 => 0..DEEDS.len()], 1..7),
        bits in prop::collection::vec(any::<[u16; 2]>().prop_map(|[a, b]| a & b), 60),
        way in 0..EVERY_RUNTIME.len(),
    ) {
        let steps = Vec::from_iter(steps.iter().map(|&deed| DEEDS[deed].0));
        let [cold, warm] = [&*COLD, &EVERY_RUNTIME[way]].map(|it| warming(it, &steps, MOUNTED.path()));
        let probed = [cold.probed()?, warm.probed()?];
        for (case, world) in bits.into_iter().map(situation) {
            let mut traces = [Trace::default(), Trace::default()];
            let expected = cold.run(&case, &world)?;
            prop_assert_eq!(&warm.run(&case, &world)?, &expected, "{:?} {:?}", steps, case);
            for (probed, trace) in probed.iter().zip(&mut traces) {
                prop_assert_eq!(&probed.run_with_operands(&case, &world, trace)?, &expected);
            }
            prop_assert_eq!(&traces[0], &traces[1]);
        }
    }
}

#[test]
fn an_image_ends_before_the_first_step_that_reads_the_case() {
    let is_kept = |deed, bits| {
        let (case, world) = situation(bits);
        let spared = |steps: &[&str]| {
            warming(&EVERY_RUNTIME[2], steps, MOUNTED.path()).image_fuel(&case, &world).unwrap()
        };
        let (before, after) = (spared(&["spin", "print"]), spared(&["spin", deed, "spin"]));
        assert!(before > 0 && after >= before, "{deed}");
        after > before
    };
    let kept =
        |bits| DEEDS.iter().map(|deed| deed.0).take_while(|deed| is_kept(deed, bits)).count();
    // With a clock and variables of its own, and its input in a file, a case leaves less to share.
    assert_eq!([0, 0b11_1000].map(kept), [12, 8]);
    assert!(DEEDS[12..].iter().all(|deed| !is_kept(deed.0, 0)));
}

#[test]
fn a_planted_defect_acts_in_the_initializer_too() {
    let steps = ["spin", "random", "read mounted"];
    let [cold, warm] = [&*COLD, &EVERY_RUNTIME[2]].map(|it| warming(it, &steps, MOUNTED.path()));
    let sites = [cold.defect_sites().unwrap(), cold.omission_sites().unwrap()].concat();
    let [cold, warm] = [cold, warm].map(|module| module.planted(&sites).unwrap());
    let (case, mut world) = situation(0b111);
    world.limits.fuel = 500_000;
    let clean = warm.run_clean(&case, &world).unwrap();
    let differs = |site: &_| {
        let run = warm.run(&case, &world, site).unwrap();
        assert_eq!(run, cold.run(&case, &world, site).unwrap(), "{site:?}");
        run != clean
    };
    assert!(sites.iter().filter(|site| differs(site)).count() > 20);
}

#[test]
fn a_stored_image_is_used_only_while_the_mounts_are_the_same() {
    let cache = tempfile::tempdir().unwrap();
    let entries = || Vec::from_iter(cache.path().read_dir().unwrap().flatten().map(|it| it.path()));
    let steps = [&["read mounted"][..], &["spin"; 5000]].concat();
    let run = |runtime: &Runtime, contents| {
        let mount = mounted(contents);
        warming(runtime, &steps, mount.path()).run(&Case::default(), &world()).unwrap()
    };
    let stored = Runtime::new(Some(cache.path().into())).unwrap();
    let first = run(&stored, "first");
    let times =
        || Vec::from_iter(entries().iter().map(|it| it.metadata().unwrap().modified().ok()));
    let before = times();
    assert_eq!((before.len(), &first), (2, &run(&COLD, "first")));
    assert_eq!((run(&stored, "first"), times()), (first.clone(), before));
    let other = run(&stored, "other");
    assert!(other != first && other == run(&COLD, "other"));

    for entry in entries() {
        let mut bytes = std::fs::read(&entry).unwrap();
        bytes[100] ^= 1;
        std::fs::remove_file(&entry).and_then(|()| std::fs::write(&entry, bytes)).unwrap();
    }
    assert_eq!(run(&stored, "other"), other);
}

#[test]
fn an_initializer_that_never_ends_runs_out_of_fuel() {
    let items =
        r#"(func (export "mirrorfuzz_warm") (result i32) (i32.const 1)) (func (export "_start"))"#;
    let mut world = world();
    world.limits.fuel = 100_000;
    let run = crate::support::module(&guest(items)).run(&Case::default(), &world).unwrap();
    assert_eq!(run.outcome.end, End::Limit(Limit::Fuel));
}
