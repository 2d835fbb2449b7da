//! Every fast path gives exactly what a fresh instance gives, whatever ran before.

use std::sync::LazyLock;

use mirrorfuzz_oracle::wasm::{Module, Probed, Trace};
use mirrorfuzz_oracle::{Case, End, World};
use proptest::prelude::*;
use rayon::prelude::*;

use crate::support::{EVERY_RUNTIME, guest, module_on, printed, seeded, with_stdin, world};

const PAGE: u32 = 65536;

/// Obeys pairs of words from standard input: what to do, and where or how much.
const OBEDIENT: &str = r#"
  (tag $e)
  (global $total (mut i32) (i32.const 7))
  (data (i32.const 40000) "data that a run may overwrite")
  (data (i32.const 60000) "more")
  (func $down (param i32) (call $down (local.get 0)))
  (func $checksum (local $at i32) (local $sum i64)
    (loop $next
      (local.set $sum (i64.add (i64.mul (local.get $sum) (i64.const 31)) (i64.load (local.get $at))))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8)))
                             (i32.shl (memory.size) (i32.const 16)))))
    (call $print (i32.wrap_i64 (i64.xor (local.get $sum) (i64.shr_u (local.get $sum) (i64.const 32))))))
  (func $obey (param $what i32) (param $n i32)
    (block (block (block (block (block (block (block (block (block (block (block (block (block
      (br_table 0 1 2 3 4 5 6 7 8 9 10 11 12 (local.get $what)))
      (return (i32.store8 (local.get $n) (i32.const 0xab))))
      (return (call $print (i32.load8_u (local.get $n)))))
      (return (call $print (memory.grow (i32.and (local.get $n) (i32.const 3))))))
      (return (memory.fill (local.get $n) (i32.const 0xcd) (i32.const 9000))))
      (return (drop (call $random_get (local.get $n) (i32.const 16)))))
      (global.set $total (i32.add (global.get $total) (local.get $n)))
      (return (call $print (global.get $total))))
      (return (call $checksum)))
      (i32.store8 (i32.const 20) (i32.add (i32.const 0x61) (i32.and (local.get $n) (i32.const 3))))
      (return (call $print (call $path_create_directory (i32.const 3) (i32.const 20) (i32.const 1)))))
      (drop (call $clock_time_get (i32.const 0) (i64.const 0) (i32.const 24)))
      (return (call $print (call $fd_close (i32.add (i32.const 2) (i32.and (local.get $n) (i32.const 1)))))))
      (block $caught (try_table (catch $e $caught) (throw $e)))
      (return))
      (call $proc_exit (local.get $n)))
      (call $down (local.get $n)))
    (loop (br 0)))
  (func (export "_start") (local $at i32) (local $end i32)
    (local.set $end (call $input))
    (loop $next
      (if (i32.lt_u (local.get $at) (local.get $end)) (then
        (call $obey (i32.load offset=1024 (local.get $at)) (i32.load offset=1028 (local.get $at)))
        (local.set $at (i32.add (local.get $at) (i32.const 8)))
        (br $next)))))"#;

const STORE: u32 = 0;
const LOAD: u32 = 1;
const GROW: u32 = 2;
const FILL: u32 = 3;
const CHECKSUM: u32 = 6;

/// The guest on every runtime. Its instances live through all tests, and so do their histories.
static GUESTS: LazyLock<Vec<(Module, Probed)>> = LazyLock::new(|| {
    let both = |module: Module| (module.probed().map(|probed| (module, probed))).unwrap();
    EVERY_RUNTIME.iter().map(|runtime| both(module_on(runtime, &guest(OBEDIENT)))).collect()
});

fn orders(orders: &[(u32, u32)]) -> Case {
    with_stdin(
        orders
            .iter()
            .flat_map(|&(what, n)| [what, n])
            .flat_map(u32::to_le_bytes)
            .collect::<Vec<_>>(),
    )
}

fn tight_world() -> World {
    let mut world = world();
    (world.limits.fuel, world.limits.depth) = (1_500_000, 100);
    (world.limits.memory, world.limits.output, world.limits.files) = (5 * u64::from(PAGE), 30, 2);
    world
}

fn cases() -> impl Strategy<Value = Vec<Case>> {
    let what = prop_oneof![12 => 0..9_u32, 3 => Just(GROW), 3 => Just(CHECKSUM), 1 => 9..13_u32];
    let place = prop_oneof![4 => 2048..PAGE, 1 => 40_000..40_030_u32, 2 => PAGE..4 * PAGE];
    let case = prop::collection::vec((what, place), 0..10).prop_map(|list| orders(&list));
    prop::collection::vec(case, 1..8)
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_order_of_cases_gives_the_runs_and_traces_of_fresh_instances(cases in cases()) {
        let world = tight_world();
        let (mut trace, mut fresh_trace) = (Trace::default(), Trace::default());
        for case in &cases {
            let fresh = GUESTS[0].0.run(case, &world)?;
            prop_assert_eq!(&GUESTS[0].1.run_with_operands(case, &world, &mut fresh_trace)?, &fresh);
            for (plain, probed) in &GUESTS[1..] {
                prop_assert_eq!(&plain.run(case, &world)?, &fresh);
                prop_assert_eq!(&probed.run(case, &world, &mut trace)?, &fresh);
                prop_assert_eq!(&trace.hits, &fresh_trace.hits);
            }
            prop_assert_eq!(&GUESTS[2].1.run_with_operands(case, &world, &mut trace)?, &fresh);
            prop_assert_eq!(&trace, &fresh_trace);
        }
    }
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn a_reused_instance_spares_the_page_faults_of_a_fresh_one() {
    use mirrorfuzz_oracle::wasm::Instances;

    const RUNS: u64 = 200;
    let shown = std::fs::File::open("/proc/self/pagemap").is_ok();
    assert_eq!(EVERY_RUNTIME[2].options().instances == Instances::Reused, shown);

    let faults_so_far = || -> u64 {
        let stat = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
        stat.rsplit_once(')').unwrap().1.split_whitespace().nth(7).unwrap().parse().unwrap()
    };
    let faults_on = |runtime| {
        let (module, case) = (module_on(runtime, &guest(OBEDIENT)), orders(&[(FILL, 20_000)]));
        module.run(&case, &world()).unwrap();
        let before = faults_so_far();
        (0..RUNS).for_each(|_| drop(module.run(&case, &world()).unwrap()));
        faults_so_far() - before
    };
    // The case writes to three pages, each of which faults once in a new memory.
    assert!(!shown || faults_on(&EVERY_RUNTIME[0]) >= 3 * RUNS);
    assert!(!shown || faults_on(&EVERY_RUNTIME[2]) < RUNS);
}

#[test]
fn memory_that_an_earlier_run_grew_is_out_of_bounds_and_then_zero() {
    for (module, _) in &*GUESTS {
        let run = |list: &[(u32, u32)]| module.run(&orders(list), &world()).unwrap();
        for touch in [LOAD, STORE, FILL] {
            assert_eq!(printed(&run(&[(GROW, 2), (STORE, PAGE + 5), (LOAD, PAGE + 5)])), [1, 0xab]);
            assert_eq!(
                run(&[(touch, PAGE + 5)]).outcome.end,
                End::Trap("memory out of bounds".into())
            );
            assert_eq!(printed(&run(&[(GROW, 1), (LOAD, PAGE + 5)])), [1, 0]);
        }
    }
}

#[test]
fn memory_ends_exactly_at_its_size_through_more_sizes_than_there_are_keys() {
    // A module of its own, so that the first run's long strides leave sizes to fall between.
    let module = module_on(&EVERY_RUNTIME[2], &guest(OBEDIENT));
    for (stride, steps) in
        [(3, 9), (1, 4), (2, 20), (1, 1), (3, 2), (1, 50), (1, 8), (3, 9), (0, 0)]
    {
        for count in (0..=steps).rev() {
            let end = (1 + stride * count) * PAGE;
            let mut list = vec![(GROW, stride); count as usize];
            list.extend([(LOAD, end - 1), (STORE, end - 1), (LOAD, end)]);
            let run = module.run(&orders(&list), &world()).unwrap();
            assert_eq!(printed(&run)[count as usize..], [0], "{count} steps of {stride}");
            assert_eq!(run.outcome.end, End::Trap("memory out of bounds".into()));
        }
    }
}

#[test]
fn nothing_leaks_over_thousands_of_runs_on_many_threads() {
    // Enough runs for rarely written pages to be given back, and then to be written again.
    let case = |index: u32| {
        let place = index.wrapping_mul(2_654_435_761) % (4 * PAGE - 12_000) + 2048;
        let last = if index.is_multiple_of(16) { CHECKSUM } else { LOAD };
        orders(&[(GROW, 3), (LOAD, place), (FILL, place), (last, 40_000)])
    };
    let runs = |module: &Module, threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let run = |index| module.run(&case(index), &world()).unwrap();
        pool.install(|| (0..6000).into_par_iter().map(run).collect::<Vec<_>>())
    };
    assert!(runs(&GUESTS[2].0, 3) == runs(&GUESTS[0].0, 1));
}

#[test]
fn a_changed_table_or_a_dropped_segment_does_not_outlast_its_run() {
    let items = r#"(table 1 funcref) (data $d "x") (elem declare func $print)
        (func (export "_start")
          (call $print (ref.is_null (table.get (i32.const 0))))
          (table.set (i32.const 0) (ref.func $print))
          (memory.init $d (i32.const 0) (i32.const 0) (i32.const 1))
          (data.drop $d))"#;
    for runtime in &*EVERY_RUNTIME {
        let module = module_on(runtime, &guest(items));
        for _ in 0..3 {
            let run = module.run(&Case::default(), &world()).unwrap();
            assert_eq!((printed(&run), run.outcome.end), (vec![1], End::Exit(0)));
        }
    }
}
