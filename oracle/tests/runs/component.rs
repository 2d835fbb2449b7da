//! WASI preview 2 components, on a guest whose source is `component/guest.wat`.

use std::sync::LazyLock;

use mirrorfuzz_oracle::component::{Component, is_component};
use mirrorfuzz_oracle::wasm::Setup;
use mirrorfuzz_oracle::{
    Case, Changes, End, Entry, Error, Limit, Outcome, RelPath, Sink, Source, World,
};

const GUEST: &[u8] = include_bytes!("../component/guest.wasm");

static COMPONENT: LazyLock<Component> =
    LazyLock::new(|| Component::new(GUEST, Setup::default(), None).unwrap());

fn run(word: &[u8], change: impl FnOnce(&mut World)) -> Outcome {
    let mut world = World::new("guest");
    change(&mut world);
    COMPONENT.run(&Case::with_args([word]), &world).unwrap().outcome
}

#[test]
fn an_argument_that_is_not_unicode_still_gives_an_outcome() {
    assert_eq!(run(b"z\xff", |_| {}).stdout, "z\u{fffd}".as_bytes());
}

#[test]
fn the_clock_and_the_random_stream_are_the_worlds() {
    let seen = |random| run(b"g", |world| (world.clock, world.random) = (77, random)).stdout;
    assert_eq!(seen(1)[8..], 77u64.to_le_bytes());
    assert_eq!(seen(1), seen(1));
    assert_ne!(seen(1), seen(2));
}

#[test]
fn a_case_sets_the_clock_and_the_streams_that_a_component_can_have() {
    let mut case = Case { clock: Some(99), ..Case::with_args(["g"]) };
    let run = |case: &Case| COMPONENT.run(case, &World::new("guest")).map(|run| run.outcome);
    assert_eq!(run(&case).unwrap().stdout[8..], 99u64.to_le_bytes());
    for sink in [Sink::Closed, Sink::Full] {
        case.streams.stdout = sink;
        assert_eq!(run(&case).unwrap().stdout, b"");
    }
    case.streams.stdin = Source::File;
    assert!(matches!(run(&case), Err(Error::Lacking(_))));
}

#[test]
fn it_changes_its_own_folder_and_no_other() {
    let made = Changes::from([(RelPath::new("new").unwrap(), Some(Entry::Dir))]);
    assert_eq!(run(b"hnew", |_| {}).changes, made);
    assert_eq!(run(b"h../new", |_| {}), Outcome { end: End::Exit(1), ..Outcome::default() });
}

#[test]
fn each_way_of_running_away_has_a_named_end() {
    assert_eq!(run(b"a", |_| {}).end, End::Trap("unreachable".into()));
    let ends = [
        run(b"b", |_| {}),
        run(b"c", |world| world.limits.output = 10),
        run(b"d", |world| world.limits.time_ms = 30),
        run(b"e", |world| world.limits.time_ms = 30),
        run(b"f", |world| world.limits.memory = 8 << 20),
        run(b"hnew", |world| world.limits.files = 0),
    ];
    let limits =
        [Limit::Depth, Limit::Output, Limit::Time, Limit::Time, Limit::Memory, Limit::Files];
    assert_eq!(ends.map(|outcome| outcome.end), limits.map(End::Limit));
}

#[test]
#[cfg(target_os = "linux")]
fn a_guest_that_shares_its_core_still_gets_its_whole_time() {
    use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
    use rustix::time::{ClockId, clock_gettime};
    let mut core = CpuSet::new();
    core.set(sched_getcpu());
    run(b"z", |_| {});
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                sched_setaffinity(None, &core).unwrap();
                let end = run(b"d", |world| world.limits.time_ms = 50).end;
                assert_eq!(end, End::Limit(Limit::Time));
                let used = clock_gettime(ClockId::ThreadCPUTime);
                assert!(used.tv_sec > 0 || used.tv_nsec >= 50_000_000);
            });
        }
    });
}

#[test]
fn a_damaged_cache_is_compiled_afresh() {
    let cache = tempfile::tempdir().unwrap();
    let load = || Component::new(GUEST, Setup::default(), Some(cache.path())).unwrap();
    load();
    let stored = std::fs::read_dir(&cache).unwrap().next().unwrap().unwrap().path();
    let sound = std::fs::read(&stored).unwrap();
    let echoed = |component: Component| component.run(&Case::with_args(["z"]), &World::new("x"));
    assert_eq!(echoed(load()).unwrap().outcome.stdout, b"z");
    std::fs::write(&stored, &sound[..sound.len() / 2]).unwrap();
    assert_eq!(echoed(load()).unwrap().outcome.stdout, b"z");
    assert!(std::fs::read(&stored).unwrap() == sound);
}

#[test]
fn a_component_that_is_cut_short_or_no_command_is_refused() {
    let refusal = |wasm| Component::new(wasm, Setup::default(), None).err().unwrap().to_string();
    assert!(is_component(&GUEST[..8]) && !is_component(b"\0asm\x01\0\0\0"));
    assert!(refusal(&GUEST[..GUEST.len() - 1]).contains("not a valid component"));
    assert!(refusal(&GUEST[..8]).contains("not a WASI 0.2 command"));
}
