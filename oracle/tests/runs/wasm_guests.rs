//! Guests that misbehave end quickly, with the same named outcome however they are run.

use mirrorfuzz_oracle::wasm::Trace;
use mirrorfuzz_oracle::{Case, End, Limit, Run, World};

use crate::support::script::{Script, driver};
use crate::support::{EVERY_RUNTIME, guest, module, module_on, printed, with_stdin, world};

fn small_world() -> World {
    let mut world = world();
    world.limits.fuel = 5_000_000;
    world
}

/// Runs a guest twice in every way, and checks that all give one result, fuel included.
fn everywhere(items: &str, case: &Case, world: &World) -> Run {
    let modules: Vec<_> = EVERY_RUNTIME.iter().map(|on| module_on(on, &guest(items))).collect();
    let first = modules[0].run(case, world).unwrap();
    for (module, runtime) in modules.iter().zip(&*EVERY_RUNTIME) {
        for _ in 0..2 {
            assert_eq!(module.run(case, world).unwrap(), first, "{:?}", runtime.options());
        }
    }
    assert_eq!(
        modules[0].probed().unwrap().run(case, world, &mut Trace::default()).unwrap(),
        first
    );
    first
}

fn start(body: &str) -> String {
    format!(r#"(func (export "_start") (local $i i32) {body})"#)
}

fn end_of(items: &str, world: &World) -> End {
    everywhere(items, &Case::default(), world).outcome.end
}

#[test]
fn endless_work_runs_out_of_fuel() {
    let sleep = "(i64.store (i32.const 24) (i64.const 3600000000000))
        (loop (drop (call $poll_oneoff (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 96))) (br 0))";
    for items in [
        start("(loop (br 0))"),
        start(sleep),
        start("(loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 65536)) (br 0))"),
        start("(loop (drop (call $random_get (i32.const 0) (i32.const 65536))) (br 0))"),
        format!("(func $f (return_call $f)) {}", start("(call $f)")),
        format!("(func $f (loop (br 0))) (start $f) {}", start("")),
        format!("(tag $e) {}", start("(loop $again (try_table (catch_all $again) (throw $e)))")),
    ] {
        let run = everywhere(&items, &Case::default(), &small_world());
        assert_eq!(
            (run.outcome.end, run.usage.fuel),
            (End::Limit(Limit::Fuel), 5_000_000),
            "{items}"
        );
    }
}

#[test]
fn a_run_passes_with_exactly_the_fuel_that_it_burns() {
    let items = start(
        "(loop (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 1000))))
         (call $print (local.get $i))",
    );
    let mut world = world();
    // Eight a turn, the rest of two functions, and one host call: a change is a new host version.
    world.limits.fuel = 8_227;
    let run = everywhere(&items, &Case::default(), &world);
    assert_eq!((run.outcome.end, run.usage.fuel), (End::Exit(0), world.limits.fuel));
    world.limits.fuel -= 1;
    assert_eq!(end_of(&items, &world), End::Limit(Limit::Fuel));
}

/// Recurses as deep as the word on standard input says, with `locals` values alive in each frame.
fn recursion(locals: usize) -> String {
    let each = |text: &str| -> String {
        (1..=locals).map(|index| text.replace('#', &index.to_string())).collect()
    };
    format!(
        "(func $down (param $n i32) {} {}
           (if (local.get $n) (then (call $down (i32.sub (local.get $n) (i32.const 1))))) {})
         {}",
        each("(local v128)"),
        each("(local.set # (v128.load offset=# (i32.const 0)))"),
        each("(v128.store offset=# (i32.const 0) (local.get #))"),
        start("(drop (call $input)) (call $down (i32.load (i32.const 1024)))")
    )
}

#[test]
fn the_depth_limit_is_exact_even_on_a_small_thread() {
    let check = || {
        let end =
            |n: u32| everywhere(&recursion(0), &with_stdin(n.to_le_bytes()), &world()).outcome.end;
        // `_start` and the call with 0 count too.
        assert_eq!(end(49_998), End::Exit(0));
        assert_eq!(end(49_999), End::Limit(Limit::Depth));
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn large_frames_reach_the_limit_at_the_same_call_everywhere() {
    // Equal fuel shows that the count stopped each of them, and not the size of a native stack.
    let run = everywhere(&recursion(400), &with_stdin([0xff; 4]), &world());
    assert_eq!(run.outcome.end, End::Limit(Limit::Depth));
}

#[test]
fn exceptions_and_tail_calls_leave_the_depth_right() {
    let items = format!(
        "(tag $e)
         (func $fall (param i32)
           (if (local.get 0) (then (call $fall (i32.sub (local.get 0) (i32.const 1))))) (throw $e))
         (func $tail (param i32)
           (if (local.get 0) (then (return_call $tail (i32.sub (local.get 0) (i32.const 1))))))
         {}",
        start(
            "(loop $again
               (block $caught (try_table (catch $e $caught) (call $fall (i32.const 8))))
               (call $tail (i32.const 100))
               (br_if $again (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 50))))"
        )
    );
    let mut world = world();
    world.limits.depth = 10;
    assert_eq!(end_of(&items, &world), End::Exit(0));
    world.limits.depth = 9;
    assert_eq!(end_of(&items, &world), End::Limit(Limit::Depth));
}

#[test]
fn hoarding_memory_ends_at_the_limit() {
    let mut world = world();
    world.limits.memory = 1 << 20;
    let run = everywhere(
        &start("(loop (drop (memory.grow (i32.const 1))) (br 0))"),
        &Case::default(),
        &world,
    );
    assert_eq!((run.outcome.end, run.usage.memory), (End::Limit(Limit::Memory), 1 << 20));
    assert_eq!(
        end_of(&start("(drop (memory.grow (i32.const -1)))"), &world),
        End::Limit(Limit::Memory)
    );
    world.limits.memory = 1000;
    assert_eq!(end_of(&start(""), &world), End::Limit(Limit::Memory));
}

#[test]
fn a_modules_own_maximum_makes_growth_fail_and_a_table_has_one_too() {
    let text = guest(&format!(
        "(table 0 funcref) {}",
        start(
            "(call $print (memory.grow (i32.const 5))) (call $print (memory.grow (i32.const 1)))
             (call $print (table.grow (ref.null func) (i32.const 100000000)))"
        )
    ));
    for runtime in &*EVERY_RUNTIME {
        let module = module_on(runtime, &text.replace(r#""memory") 1)"#, r#""memory") 1 2)"#));
        assert_eq!(printed(&module.run(&Case::default(), &world()).unwrap()), [-1, 1, -1]);
    }
}

#[test]
fn a_flood_is_cut_at_the_limit() {
    let mut world = world();
    world.limits.output = 10;
    let run = everywhere(
        &start("(loop (call $print (i32.const 0x64636261)) (br 0))"),
        &Case::default(),
        &world,
    );
    assert_eq!(
        (run.outcome.end, run.outcome.stdout),
        (End::Limit(Limit::Output), b"abcdabcdab".into())
    );
}

#[test]
fn traps_have_names_of_our_own() {
    for (body, name) in [
        ("unreachable", "unreachable"),
        ("(drop (i32.load (i32.const 65533)))", "memory out of bounds"),
        ("(memory.copy (i32.const 65530) (i32.const 0) (i32.const 100))", "memory out of bounds"),
        ("(drop (i32.div_u (i32.const 1) (local.get $i)))", "division by zero"),
        ("(call_indirect (i32.const 0))", "call of a null function"),
        ("(throw $e)", "uncaught exception"),
    ] {
        let items = format!("(tag $e) (table 1 funcref) {}", start(body));
        assert_eq!(end_of(&items, &world()), End::Trap(name.into()));
    }
}

#[test]
fn every_nan_is_the_canonical_one() {
    let body = "(call $print (i32.reinterpret_f32 (f32.div (f32.load (i32.const 99)) (f32.load (i32.const 99)))))";
    assert_eq!(printed(&everywhere(&start(body), &Case::default(), &world())), [0x7fc0_0000]);
}

#[test]
fn wild_pointers_and_terabyte_files_are_named() {
    let (driver, wild) = (module(&driver()), End::Trap("wild pointer in a host call".into()));
    for (text, end) in [
        ("fd_write 1 -4 1 0", wild.clone()),
        ("args_get 0 -1", wild.clone()),
        ("random_get 8 -1", wild.clone()),
        ("path_open 3 0 131000 999 0 0 0 0 0", wild.clone()),
        ("poll_oneoff 0 0 -1 0", wild.clone()),
        ("fd_readdir 3 131071 2 0 0", wild),
        ("open a f wc; write a x 1099511627776", End::Limit(Limit::FileBytes)),
        ("open a f wc; fd_filestat_set_size a 1099511627776", End::Limit(Limit::FileBytes)),
        ("open a f wc; fd_allocate a 1099511627776 1", End::Limit(Limit::FileBytes)),
    ] {
        let case = with_stdin(Script::new(text.split(';')).image);
        assert_eq!(driver.run(&case, &world()).unwrap().outcome.end, end, "{text}");
    }
}

#[test]
fn a_million_files_end_at_the_limit() {
    // Each name is eight letters, one for each four bits of the count.
    let body = "(loop
        (i32.store (i32.const 0) (i32.add (i32.const 0x61616161) (i32.and (local.get $i) (i32.const 0x0f0f0f0f))))
        (i32.store (i32.const 4)
          (i32.add (i32.const 0x61616161) (i32.and (i32.shr_u (local.get $i) (i32.const 4)) (i32.const 0x0f0f0f0f))))
        (drop (call $path_create_directory (i32.const 3) (i32.const 0) (i32.const 8)))
        (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 1000000))))";
    let outcome = module(&guest(&start(body))).run(&Case::default(), &world()).unwrap().outcome;
    assert_eq!((outcome.end, outcome.changes.len()), (End::Limit(Limit::Files), 100_000));
}

#[test]
fn folders_nested_without_end_do_not_swell_the_outcome() {
    let body = "(i32.store8 (i32.const 0) (i32.const 0x61)) (local.set $i (i32.const 3))
        (loop
          (drop (call $path_create_directory (local.get $i) (i32.const 0) (i32.const 1)))
          (drop (call $path_open (local.get $i) (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 0)
                      (i64.const 0) (i64.const 0) (i32.const 0) (i32.const 8)))
          (drop (call $fd_close (local.get $i)))
          (local.set $i (i32.load (i32.const 8)))
          (br 0))";
    let outcome = module(&guest(&start(body))).run(&Case::default(), &world()).unwrap().outcome;
    assert_eq!((outcome.end, outcome.changes.len()), (End::Limit(Limit::FileBytes), 0));
}

#[test]
fn descriptors_run_out_as_on_linux() {
    let body = "(i32.store8 (i32.const 99) (i32.const 0x2e))
        (loop (br_if 0 (i32.eqz (local.tee $i
          (call $path_open (i32.const 3) (i32.const 0) (i32.const 99) (i32.const 1) (i32.const 0)
                (i64.const 0) (i64.const 0) (i32.const 0) (i32.const 100))))))
        (call $print (local.get $i)) (call $print (i32.load (i32.const 100)))";
    assert_eq!(
        printed(&module(&guest(&start(body))).run(&Case::default(), &world()).unwrap()),
        [33, 1023]
    );
}
