//! Edges, operands, planted defects and source lines.

use std::collections::BTreeSet;

use mirrorfuzz_oracle::wasm::{Defect, DefectSite, Gap, Operands, Probed, Trace};
use mirrorfuzz_oracle::{Case, End};

use crate::support::{guest, module, printed, with_stdin, world};

/// A guest that prints what `$f`, with this body, makes of the first byte of its input.
fn function(body: &str) -> String {
    guest(&format!(
        r#"(tag $e) (func $f (param $x i32) (result i32) (local $y i32) {body})
           (func (export "_start") (drop (call $input)) (call $print (call $f (i32.load8_u (i32.const 1024)))))"#
    ))
}

fn trace(probed: &Probed, case: &Case) -> Trace {
    let mut trace = Trace::default();
    probed.run_with_operands(case, &world(), &mut trace).unwrap();
    trace
}

/// Go's way to jump: 0 goes forward past a block, 1 falls through it, and 2 goes back once.
const DISPATCH: &str = "(local $pc i32)
    (loop $dispatch (block (block (block (br_table 0 1 2 (local.get $pc)))
        (if (i32.eqz (local.get $x)) (then (local.set $pc (i32.const 2)) (br $dispatch))))
        (local.set $y (i32.add (local.get $y) (i32.const 10))))
      (if (i32.eq (local.get $x) (i32.const 2))
        (then (local.set $x (i32.const 1)) (local.set $pc (i32.const 1)) (br $dispatch))))
    (local.get $y)";

#[test]
fn every_way_through_a_function_has_an_edge_of_its_own_and_the_right_result() {
    for (body, results) in [
        ("(if (local.get $x) (then (local.set $y (i32.const 5)))) (local.get $y)", &[0, 5][..]),
        ("(if (result i32) (local.get $x) (then (i32.const 1)) (else (i32.const 2)))", &[2, 1]),
        ("(block (br_if 0 (local.get $x)) (local.set $y (i32.const 5))) (local.get $y)", &[5, 0]),
        (
            "(block (block (block (br_table 0 1 2 (local.get $x))) (local.set $y (i32.const 1)))
            (local.set $y (i32.add (local.get $y) (i32.const 2)))) (local.get $y)",
            &[3, 2, 0],
        ),
        ("(block (br_if 0 (local.get $x)) (return (i32.const 7))) (i32.const 8)", &[7, 8]),
        (
            "(block $caught (try_table (catch_all $caught) (if (local.get $x) (then (throw $e))))
            (return (i32.const 1))) (i32.const 2)",
            &[1, 2],
        ),
        (
            "(i32.const 4) (if (param i32) (result i32) (local.get $x) (then (i32.const 1) (i32.add)))",
            &[4, 5],
        ),
    ] {
        let probed = module(&function(body)).probed().unwrap();
        let mut traces = Vec::new();
        for (x, &result) in (0..).zip(results) {
            let mut trace = Trace::default();
            let run = probed.run(&with_stdin([x]), &world(), &mut trace).unwrap();
            assert_eq!(printed(&run), [result], "{body}");
            traces.push(trace.hits.iter().map(|hit| hit.0).collect::<BTreeSet<_>>());
        }
        for (index, edges) in traces.iter().enumerate() {
            let others = || traces.iter().take(index).chain(&traces[index + 1..]);
            assert!(edges.iter().any(|edge| others().all(|other| !other.contains(edge))), "{body}");
        }
        let all: BTreeSet<_> = traces.iter().flatten().collect();
        assert_eq!(all.len(), probed.edge_count(), "an edge cannot be taken in {body}");
    }
}

#[test]
fn branches_that_carry_values_and_threaded_jumps_keep_their_results() {
    for (body, results) in [
        (
            "(block (result i32) (br_if 0 (i32.const 3) (local.get $x)) (i32.const 1) (i32.add))",
            [4, 3, 3],
        ),
        (
            "(block (result i32) (block (result i32) (br_table 0 1 2 (i32.const 3) (local.get $x)))
            (i32.const 1) (i32.add)) (i32.const 10) (i32.add)",
            [14, 13, 3],
        ),
        (DISPATCH, [0, 10, 20]),
    ] {
        let module = module(&function(body));
        let probed = module.probed().unwrap();
        for (x, result) in (0..).zip(results) {
            let run = module.run(&with_stdin([x]), &world()).unwrap();
            assert_eq!(printed(&run), [result], "{body}");
            assert_eq!(probed.run(&with_stdin([x]), &world(), &mut Trace::default()).unwrap(), run);
        }
    }
}

#[test]
fn counts_stop_at_255_and_edges_know_their_function() {
    let body = "(loop (br_if 0 (i32.le_u (local.tee $y (i32.add (local.get $y) (i32.const 1)))
        (i32.mul (local.get $x) (i32.const 2))))) (local.get $y)";
    let probed = module(&function(body)).probed().unwrap();
    for (x, count) in [(3, 6), (128, 255)] {
        let hits = trace(&probed, &with_stdin([x])).hits;
        assert!(hits.is_sorted());
        let (edge, most) = hits.into_iter().max_by_key(|hit| hit.1).unwrap();
        assert_eq!((probed.function_name(probed.function_of(edge)), most), (Some("f"), count));
    }
}

#[test]
fn a_busy_comparison_does_not_crowd_out_a_later_one() {
    let body = "(loop (br_if 0 (i32.ne (local.tee $y (i32.add (local.get $y) (i32.const 1))) (i32.const 50000))))
        (i32.eq (i32.const 1234) (local.get $x))";
    let operands = trace(&module(&function(body)).probed().unwrap(), &with_stdin([7])).operands;
    assert!(operands.contains(&Operands::Ints(7, 1234)) && operands.len() <= 9, "{operands:?}");
}

#[test]
fn tests_of_sign_and_of_floats_leave_gaps_and_are_no_operands() {
    let body = "(i32.add (i32.lt_s (local.get $x) (i32.const 0))
        (f64.lt (f64.convert_i32_s (local.get $x)) (f64.const 9.5)))";
    let probed = module(&function(body)).probed().unwrap();
    let trace = trace(&probed, &with_stdin([7]));
    let name = |gap: &&Gap| probed.function_name(gap.function.unwrap()) == Some("f");
    assert_eq!(Vec::from_iter(trace.gaps.iter().filter(name).map(|gap| gap.width)), [7.0, -2.5]);
    assert!(!trace.operands.contains(&Operands::Ints(7, 0)));
}

#[test]
fn string_comparisons_are_found_by_name_and_by_shape() {
    let text = guest(
        r#"(data (i32.const 500) "--verbose\00")
           (func $getenv (param i32) (result i32) (i32.const 0))
           (func $strcmp (param $a i32) (param $b i32) (result i32) (local $c i32)
             (loop $next
               (if (i32.ne (local.tee $c (i32.load8_u (local.get $a))) (i32.load8_u (local.get $b)))
                 (then (return (i32.const 1))))
               (local.set $a (i32.add (local.get $a) (i32.const 1)))
               (local.set $b (i32.add (local.get $b) (i32.const 1)))
               (br_if $next (local.get $c)))
             (i32.const 0))
           (func (export "_start")
             (drop (call $input))
             (drop (call $getenv (i32.const 502)))
             (drop (call $getenv (i32.const -1)))
             (drop (call 49 (i32.const 1024) (i32.const 500))))"#,
    );
    for text in [text.replace("(func $strcmp", "(func"), text] {
        let probed = module(&text).probed().unwrap();
        let trace = trace(&probed, &with_stdin("-x"));
        assert!(trace.operands.contains(&Operands::Bytes(b"-x".into(), b"--verbose".into())));
        assert!(trace.variables.contains(&b"verbose".to_vec()));
    }
}

#[test]
fn each_planted_defect_does_what_its_description_says() {
    let module = module(&function(
        "(if (result i32) (i32.lt_u (local.get $x) (i32.const 10))
           (then (i32.const 100)) (else (i32.add (local.get $x) (i32.const 3))))",
    ));
    let probed = module.probed().unwrap();
    let mut sites = module.defect_sites().unwrap();
    sites.retain(|site| probed.function_name(site.function) == Some("f"));
    sites.reverse();
    let (planted, case) = (module.planted(&sites).unwrap(), with_stdin([10]));
    let hits = trace(&probed, &case).hits;
    let results: Vec<String> = sites
        .iter()
        .map(|site| {
            let reached = hits.iter().any(|hit| site.edges.contains(&hit.0));
            let result = printed(&planted.run(&case, &world(), site).unwrap())[0];
            format!("{}: {result}{}", site.defect, if reached { "" } else { ", not reached" })
        })
        .collect();
    let expected = [
        "`+` becomes `-`: 7",
        "3 becomes 4: 14",
        "100 becomes 101: 13, not reached",
        "a branch is negated: 100",
        "`<` becomes `<=`: 100",
        "10 becomes 11: 100",
    ];
    assert_eq!(results, expected);
    assert_eq!(planted.run_clean(&case, &world()).unwrap(), module.run(&case, &world()).unwrap());
    assert!(planted.run(&case, &world(), &DefectSite { offset: 0, ..sites[0].clone() }).is_err());
}

/// Each omission in `$f` that a run on one byte reaches, and what `$f` then gives.
fn omissions(body: &str, byte: u8) -> Vec<String> {
    let module = module(&function(body).replacen(
        "(tag $e)",
        r#"(data (i32.const 2048) "\0a\14\1e\28")"#,
        1,
    ));
    let (probed, case) = (module.probed().unwrap(), with_stdin([byte]));
    let mut sites = module.omission_sites().unwrap();
    let planted =
        module.planted(&[sites.clone(), module.defect_sites().unwrap()].concat()).unwrap();
    assert_eq!(planted.run_clean(&case, &world()).unwrap(), module.run(&case, &world()).unwrap());
    let trace = trace(&probed, &case);
    sites.retain(|site| {
        probed.function_name(site.function) == Some("f")
            && site.edges.iter().any(|&edge| trace.took(edge))
    });
    let sites =
        sites.iter().flat_map(|site| site.at_entries(&trace.entries).unwrap_or(vec![site.clone()]));
    sites
        .map(|site| {
            format!(
                "{}: {}",
                site.defect,
                printed(&planted.run(&case, &world(), &site).unwrap())[0]
            )
        })
        .collect()
}

#[test]
fn each_planted_omission_does_what_its_description_says() {
    for (body, expected) in [
        ("(i32.mul (local.get $x) (i32.const 1000))", "the scale 1000 becomes 1024: 2048"),
        (
            "(i32.add (i32.eq (local.get $x) (i32.const 2)) (local.get $x))",
            "the case of 2 is missing: 2",
        ),
        (
            "(i32.add (i32.ne (local.get $x) (i32.const 2)) (local.get $x))",
            "the case of 2 is missing: 3",
        ),
        (
            "(local.set $y (local.get $x)) (local.set $y (i32.const 1)) (local.get $y)",
            "a setting is never stored: 2",
        ),
        (
            "(i32.store8 offset=2049 (i32.const 0) (local.get $x)) (i32.load8_u (i32.const 2049))",
            "a setting is never stored: 20",
        ),
        ("(i32.load8_u offset=2048 (local.get $x))", "an entry of a table is wrong: 31"),
        (
            "(block (block (block (br_table 0 2 1 2 (local.get $x))) (return (i32.const 5))) (return (i32.const 6))) (i32.const 7)",
            "case 2 of a switch falls to the default: 7",
        ),
    ] {
        assert_eq!(omissions(body, 2), ["the function does nothing: 0", expected], "{body}");
    }
}

#[test]
fn each_entry_of_a_table_is_marked_and_can_be_wrong_alone() {
    let body = "(i32.load8_u (i32.add (local.get $x) (i32.const 2048)))";
    let module = module(&function(body).replacen(
        "(tag $e)",
        r#"(data (i32.const 2048) "\0a\14\1e\28")"#,
        1,
    ));
    let probed = module.probed().unwrap();
    let [first, second] = [0, 1].map(|byte| trace(&probed, &with_stdin([byte])).entries);
    assert!(first.len() == 1 && second.len() == 1 && first != second);
    let sites = module.omission_sites().unwrap();
    let wrong = sites.iter().find_map(|site| site.at_entries(&first)?.pop()).unwrap();
    let planted = module.planted(&sites).unwrap();
    let results =
        [0, 1].map(|byte| printed(&planted.run(&with_stdin([byte]), &world(), &wrong).unwrap())[0]);
    assert_eq!(results, [11, 20]);
}

#[test]
fn stack_frames_and_addresses_get_no_defects() {
    let module = module(
        r#"(module (memory 1) (global $sp (mut i32) (i32.const 4096)) (data (i32.const 5000) "text")
            (func $use (param i32))
            (func (export "_start") (local $frame i32) (local $i i32)
              (global.set $sp (local.tee $frame (i32.sub (global.get $sp) (i32.const 16))))
              (call $use (i32.add (local.get $frame) (i32.const 8)))
              (call $use (i32.const 5001))
              (i32.store (i32.add (i32.shl (local.get $i) (i32.const 2)) (i32.const 64)) (i32.const 42))
              (global.set $sp (i32.add (local.get $frame) (i32.const 16)))))"#,
    );
    let defects: Vec<_> = module.defect_sites().unwrap().iter().map(|site| site.defect).collect();
    assert_eq!(defects, [Defect::OffByOne(42)]);
    assert_eq!(module.run(&Case::default(), &world()).unwrap().outcome.end, End::Exit(0));
}

/// Escapes bytes for a string of the text format.
fn escaped(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("\\{byte:02x}")).collect()
}

#[test]
fn edges_cover_the_lines_that_dwarf_gives() {
    let sized = |body: &[u8]| [&(body.len() as u32).to_le_bytes(), body].concat();
    // One unit in DWARF 4, with a line table, a low address and a length.
    let abbreviations = [1, 0x11, 0, 0x10, 0x17, 0x11, 0x01, 0x12, 0x06, 0, 0, 0];
    let unit = sized(&[4, 0, 0, 0, 0, 0, 4, 1, 0, 0, 0, 0, 1, 0, 0, 0, 99, 0, 0, 0]);
    let header =
        sized(b"\x01\x01\x01\xfb\x0e\x0d\0\x01\x01\x01\x01\0\0\0\x01\0\0\x01\0a.c\0\0\0\0\0");
    // The condition is line 1 at offset 3, and the arms are lines 2 and 3, at offsets 7 and 9.
    let rows = [0, 5, 2, 3, 0, 0, 0, 1, 2, 4, 3, 1, 1, 2, 2, 3, 1, 1, 2, 3, 0, 1, 1];
    let table = sized(&[&[4, 0][..], &header, &rows].concat());
    let code = r#"(func (export "_start") (if (i32.const 0) (then nop) (else nop)))"#;
    let with = |table: &[u8]| {
        module(&format!(
            r#"(module {code} (@custom ".debug_abbrev" "{}") (@custom ".debug_info" "{}")
                (@custom ".debug_line" "{}"))"#,
            escaped(&abbreviations),
            escaped(&unit),
            escaped(table)
        ))
    };
    let module = with(&table);
    let map = module.source_map().unwrap();
    let hits = trace(&module.probed().unwrap(), &Case::default()).hits;
    let lines = |edge| map.lines_of(edge).iter().map(|line| line.number);
    assert_eq!(map.files(), ["a.c"]);
    assert_eq!(hits.iter().flat_map(|hit| lines(hit.0)).collect::<Vec<_>>(), [1, 3]);
    assert_eq!((0..3).flat_map(lines).collect::<BTreeSet<_>>(), [1, 2, 3].into());
    assert!(with(&table[..20]).source_map().unwrap().is_empty());
}
