//! Rewriting keeps the meaning of any control flow: random functions, against plain wasmtime.

use mirrorfuzz_oracle::wasm::Trace;
use mirrorfuzz_oracle::{Case, End};
use proptest::prelude::*;
use wasmtime::{Caller, Engine, Func, Instance, Module, Store};

use crate::support::{module, seeded, world};

#[derive(Clone, Debug)]
enum Statement {
    /// Mixes a number into the state, and so into the exit code.
    Step(u8),
    Branch(u8),
    BranchIf(u8),
    Table(Vec<u8>),
    /// Sets the dispatch variable and branches, as Go's jumps do.
    Jump(u8, u8),
    Throw,
    Block(Vec<Statement>),
    /// A block whose label carries a value.
    Valued(Vec<Statement>),
    Loop(Vec<Statement>),
    If(Vec<Statement>, Option<Vec<Statement>>),
    Try(u8, Vec<Statement>),
    Dispatch(Vec<Vec<Statement>>),
}

fn statements() -> impl Strategy<Value = Vec<Statement>> {
    use Statement::*;
    use prop::collection::vec;
    let leaf = prop_oneof![
        6 => any::<u8>().prop_map(Step),
        1 => any::<u8>().prop_map(Branch),
        5 => any::<u8>().prop_map(BranchIf),
        1 => vec(any::<u8>(), 1..5).prop_map(Table),
        2 => (0..4_u8, 0..4_u8).prop_map(|(to, label)| Jump(to, label)),
        1 => Just(Throw),
    ];
    let statement = leaf.prop_recursive(5, 80, 4, |inner| {
        let list = || vec(inner.clone(), 0..4);
        prop_oneof![
            list().prop_map(Block),
            list().prop_map(Valued),
            list().prop_map(Loop),
            (list(), prop::option::of(list())).prop_map(|(then, other)| If(then, other)),
            (any::<u8>(), list()).prop_map(|(label, body)| Try(label, body)),
            vec(list(), 1..4).prop_map(Dispatch),
        ]
    });
    vec(statement, 1..6)
}

/// Writes statements inside `labels`, innermost first; each says whether it carries a value.
fn text(list: &[Statement], labels: &[bool]) -> String {
    let inside = |body: &[Statement], more: &[bool]| text(body, &[more, labels].concat());
    let depth = |choice: u8| usize::from(choice) % labels.len();
    // A table's labels must agree in type with its first, and a catch gives no value.
    let like = |choice: u8, valued: bool| {
        let alike: Vec<_> = (0..labels.len()).filter(|&at| labels[at] == valued).collect();
        alike[usize::from(choice) % alike.len()]
    };
    let value = |depth: usize| if labels[depth] { "(call $next)" } else { "" };
    let one = |statement: &Statement| match statement {
        Statement::Step(number) => format!("(call $mix (i32.const {number}))"),
        &Statement::Branch(to) => format!("(call $tick) (br {} {})", depth(to), value(depth(to))),
        &Statement::BranchIf(to) if labels[depth(to)] => {
            format!("(call $mix (br_if {} (call $next) (call $coin)))", depth(to))
        }
        &Statement::BranchIf(to) => format!("(br_if {} (call $coin))", depth(to)),
        Statement::Table(choices) => {
            let first = depth(choices[0]);
            let all: String =
                choices.iter().map(|&to| format!(" {}", like(to, labels[first]))).collect();
            format!("(br_table {all} {} (i32.rem_u (call $next) (i32.const 5)))", value(first))
        }
        &Statement::Jump(to, label) => {
            format!("(call $tick) (local.set $pc (i32.const {to})) (br {})", like(label, false))
        }
        Statement::Throw => "(if (call $coin) (then (throw $e)))".into(),
        Statement::Block(body) => format!("(block {})", inside(body, &[false])),
        Statement::Valued(body) => {
            format!("(call $mix (block (result i32) {} (i32.const 9)))", inside(body, &[true]))
        }
        Statement::Loop(body) => format!("(loop {})", inside(body, &[false])),
        Statement::If(then, other) => {
            let other = other.as_ref().map(|body| format!("(else {})", inside(body, &[false])));
            format!(
                "(if (call $coin) (then {}) {})",
                inside(then, &[false]),
                other.unwrap_or_default()
            )
        }
        Statement::Try(to, body) => {
            format!("(try_table (catch $e {}) {})", like(*to, false), inside(body, &[false]))
        }
        Statement::Dispatch(arms) => {
            let table: String = (0..arms.len()).map(|arm| format!(" {arm}")).collect();
            let bodies = arms.iter().zip((1..=arms.len()).rev());
            let bodies: String = bodies
                .map(|(arm, open)| format!(") {}", inside(arm, &vec![false; open])))
                .collect();
            format!(
                "(loop {} (br_table {table} 0 (local.get $pc)) {bodies})",
                "(block".repeat(arms.len())
            )
        }
    };
    list.iter().map(one).collect()
}

/// A program that exits with a digest of the way it took. Every way back passes `$tick`, so it ends.
fn program(list: &[Statement]) -> String {
    format!(
        r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
          (tag $e) (global $state (mut i32) (i32.const 1)) (global $ticks (mut i32) (i32.const 0))
          (func $mix (param i32)
            (global.set $state (i32.mul (i32.add (i32.rotl (global.get $state) (i32.const 13)) (local.get 0))
                                        (i32.const 0x2c1b3c6d))))
          (func $tick
            (global.set $ticks (i32.add (global.get $ticks) (i32.const 1)))
            (if (i32.gt_u (global.get $ticks) (i32.const 400))
              (then (call $exit (i32.shr_u (global.get $state) (i32.const 24))))))
          (func $next (result i32) (call $tick) (call $mix (i32.const 1)) (i32.shr_u (global.get $state) (i32.const 16)))
          (func $coin (result i32) (i32.and (call $next) (i32.const 1)))
          (func $f (local $pc i32) {})
          (func (export "_start")
            (loop (block (try_table (catch $e 0) (call $f))) (call $tick) (br 0))))"#,
        text(list, &[false])
    )
}

fn exit_code_unrewritten(text: &str) -> u8 {
    let engine = Engine::default();
    let mut store = Store::new(&engine, 0);
    let exit =
        Func::wrap(&mut store, |mut caller: Caller<u8>, code: i32| -> wasmtime::Result<()> {
            *caller.data_mut() = code as u8;
            wasmtime::bail!("exit")
        });
    let module = Module::new(&engine, wat::parse_str(text).unwrap()).unwrap();
    let instance = Instance::new(&mut store, &module, &[exit.into()]).unwrap();
    let start = instance.get_typed_func::<(), ()>(&mut store, "_start").unwrap();
    assert_eq!(start.call(&mut store, ()).unwrap_err().root_cause().to_string(), "exit");
    *store.data()
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn every_variant_takes_the_way_of_the_original(list in statements()) {
        let text = program(&list);
        let (module, case, mut world) = (module(&text), Case::default(), world());
        // `_start`, `$f`, `$coin` and `$next`: a depth that drifted would pass this.
        world.limits.depth = 4;
        let run = module.run(&case, &world)?;
        prop_assert_eq!(&run.outcome.end, &End::Exit(exit_code_unrewritten(&text)), "{}", text);
        let (probed, mut counted, mut logged) = (module.probed()?, Trace::default(), Trace::default());
        prop_assert_eq!(&probed.run(&case, &world, &mut counted)?, &run);
        prop_assert_eq!(&probed.run_with_operands(&case, &world, &mut logged)?, &run);
        prop_assert_eq!(counted.hits, logged.hits);
        let sites = [module.defect_sites()?, module.omission_sites()?].concat();
prop_assert_eq!(module.planted(&sites)?.run_clean(&case, &world)?, run);
    }
}
