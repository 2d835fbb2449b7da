use mirrorfuzz_engine::reference::{Screened, or_lacking};
use mirrorfuzz_engine::{Reference, Screen};
use mirrorfuzz_oracle::{Entry, RelPath, Sink, TerminalSize};
use mirrorfuzz_programs::{Opening, Program};
use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::{Case, Scope, Tier};

use crate::{input, module, reference};

const TIME: &str = "(drop (call $clock (i32.const 0) (i64.const 1) (i32.const 64)))";
const CHANCE: &str = "(drop (call $random (i32.const 64) (i32.const 8)))";
const SHELL: &str = "/bin/sh";

fn vet(reference: &Reference, case: &Case) -> Option<Screen> {
    reference.vet(&[case], &[reference.run(case).unwrap()]).unwrap()
}

fn native(path: &str) -> Program {
    Program::open(path.as_ref(), &Opening::default().unconfined(true)).unwrap()
}

fn denying(output: &str) -> Scope {
    toml::from_str(&format!("deny_outputs = ['{output}']")).unwrap()
}

#[test]
fn each_accident_and_each_unsteady_outcome_has_its_screen() {
    for (work, screen) in [
        ("", None),
        ("(call $exit (i32.const 3))", None),
        ("(unreachable)", Some(Screen::Trap)),
        ("(loop (br 0))", Some(Screen::Limit)),
        ("(drop (call $socket (i32.const 0) (i32.const 0)))", Some(Screen::Unsupported)),
        (TIME, Some(Screen::Clock)),
        (CHANCE, Some(Screen::Random)),
        // It asks for both, and shows neither.
        (&[TIME, CHANCE].concat().replace("const 64", "const 128"), None),
    ] {
        assert_eq!(vet(&reference(&module(work)), &input("pear")), screen, "{work}");
    }
}

#[test]
fn an_accident_is_named_before_what_a_rerun_or_the_twin_would_show() {
    let (oracle, twin) = (module("(unreachable)"), module(""));
    assert_eq!(vet(&reference(&oracle).with_twin(Some(&twin)), &input("pear")), Some(Screen::Trap));
}

#[test]
fn a_run_that_a_plain_one_does_not_repeat_is_put_down_to_chance() {
    let reference = reference(&module(""));
    let run = reference.run(&input("pear")).unwrap();
    let screen = |stdin| reference.screen_by_repeating(&input(stdin), &run).unwrap();
    assert_eq!([screen("pear"), screen("plum")], [None, Some(Screen::Random)]);
}

#[test]
fn a_rerun_moves_every_field_of_the_date() {
    // Each rerun by itself must show a program that prints only the second, the minute, and so on.
    for (unit, period) in
        [(1, 60), (60, 60), (3600, 24), (86_400, 7), (2_629_746, 12), (31_556_952, 100)]
    {
        let field = format!(
            "{TIME} (i64.store (i32.const 64) (i64.rem_u (i64.div_u (i64.load (i32.const 64))
                (i64.const {unit}000000000)) (i64.const {period})))"
        );
        let (reference, case) = (reference(&module(&field)), Case::default());
        let run = reference.run(&case).unwrap();
        for rerun in 0..3 {
            let screen = reference.screen_by_rerunning(
                &[(&case, &run)],
                reference.world(),
                rerun..rerun + 1,
            );
            assert_eq!(screen.unwrap(), Some(Screen::Clock), "units of {unit} s, rerun {rerun}");
        }
    }
}

#[test]
fn more_reruns_show_a_chance_that_one_misses() {
    let one_in_sixteen = format!(
        "{CHANCE} (i64.store (i32.const 64) (i64.extend_i32_u (i64.eqz (i64.and (i64.load (i32.const 64)) (i64.const 15)))))"
    );
    let (reference, case) = (reference(&module(&one_in_sixteen)), Case::default());
    let run = reference.run(&case).unwrap();
    let screen = |reruns| {
        reference.screen_by_rerunning(&[(&case, &run)], reference.world(), reruns).unwrap()
    };
    let shown = (0..100).filter(|&rerun| screen(rerun..rerun + 1).is_some()).count();
    assert!((1..25).contains(&shown), "{shown}");
    assert_eq!(screen(0..100), Some(Screen::Random));
}

#[test]
fn the_scope_refuses_an_output_only_after_the_other_screens() {
    let within = |work| reference(&module(work)).within(&denying("secret"), &Policy::EXACT);
    assert_eq!(vet(&within(""), &input("a secret")), Some(Screen::Scope));
    assert_eq!(vet(&within(""), &input("a pear")), None);
    assert_eq!(vet(&within(CHANCE), &input("12345678secret")), Some(Screen::Random));

    let reference = within("(if (i32.eq (local.get $first) (i32.const 33)) (then unreachable))");
    let plan = [&input("secret"), &input("!")];
    assert_eq!(
        reference.vet(&plan, &reference.run_plan(plan).unwrap()).unwrap(),
        Some(Screen::Trap)
    );
}

#[test]
fn a_twin_refuses_what_it_does_otherwise_as_far_as_the_policy_counts() {
    let (oracle, fails) = (module(""), module("(call $exit (i32.const 1))"));
    let beside = |twin, policy: &str| {
        reference(&oracle).with_twin(Some(twin)).within(&Scope::default(), &policy.parse().unwrap())
    };
    assert_eq!(vet(&beside(&oracle, "exact"), &input("pear")), None);
    assert_eq!(vet(&beside(&fails, "exact"), &input("pear")), Some(Screen::Native));
    assert_eq!(vet(&beside(&fails, "stderr"), &input("pear")), None);
}

#[test]
fn a_stored_test_is_unsteady_only_in_what_its_tier_counts() {
    let screen = |work: &str, tier| {
        let (reference, case) = (reference(&module(work)), Case::default());
        let run = reference.run(&case).unwrap();
        reference.screen_stored((&case, &run.outcome, &run.usage), tier).unwrap()
    };
    let complains = format!("{TIME} (local.set $out (i32.const 2))");
    assert_eq!(
        [screen(&complains, Tier::Hard), screen(&complains, Tier::Wording)],
        [Some(Screen::Clock), None]
    );
    assert_eq!(screen("(unreachable)", Tier::Wording), Some(Screen::Trap));
}

#[test]
fn a_case_with_its_own_clock_may_show_the_time_but_not_seed_a_generator_with_it() {
    let screen = |value: &str, clock| {
        // The last decimal digits of the value, and then nothing.
        let digit = |place: u64, at: u32| {
            format!(
                "(i64.store8 (i32.const {at}) (i64.add (i64.const 48) (i64.rem_u
                    (i64.div_u (i64.load (i32.const 128)) (i64.const {place})) (i64.const 10))))"
            )
        };
        let work = format!(
            "(drop (call $clock (i32.const 0) (i64.const 1) (i32.const 128)))
             (i64.store (i32.const 128) {value}) {}{}{}",
            digit(100, 64),
            digit(10, 65),
            digit(1, 66)
        );
        vet(&reference(&module(&work)), &Case { clock, ..Case::default() })
    };
    let seconds = "(i64.div_u (i64.load (i32.const 128)) (i64.const 1000000000))";
    let days = format!("(i64.div_u {seconds} (i64.const 86400))");
    let drawn =
        format!("(i64.shr_u (i64.mul {seconds} (i64.const 0x1e3779b97f4a7c15)) (i64.const 40))");
    let own = Some(1_900_000_100);
    assert_eq!([screen(seconds, own), screen(&days, own)], [None, None]);
    assert_eq!(screen(&days, None), Some(Screen::Clock));
    assert_eq!(screen(&drawn, own), Some(Screen::Random));
    assert_eq!(screen(&seconds.replace("1000000000", "1000000"), own), Some(Screen::Clock));
}

#[test]
#[cfg(target_os = "linux")]
fn a_native_program_is_screened_by_running_it_in_another_world() {
    let shell = reference(&Program::open(SHELL.as_ref(), &Opening::default()).unwrap());
    let script =
        |script: &str, clock| vet(&shell, &Case { clock, ..Case::with_args(["-c", script]) });
    assert_eq!(script("date +%Y", None), Some(Screen::Clock));
    for counts_readings in ["date +%N", "echo $(($(date +%s%3N) - $(date +%s%3N)))"] {
        assert_eq!(script(counts_readings, Some(1_900_000_100)), Some(Screen::Clock));
    }
    assert_eq!([script("date", Some(1_900_000_100)), script("seq 3000", None)], [None, None]);
    assert_eq!(script("head -c 16 /dev/urandom | tr -d 0-9", None), Some(Screen::Random));
}

#[test]
#[cfg(target_os = "linux")]
fn to_die_of_a_closed_output_is_behaviour_and_of_any_other_pipe_a_crash() {
    use mirrorfuzz_suite::End;

    let shell = reference(&Program::open(SHELL.as_ref(), &Opening::default()).unwrap());
    let mut case = Case::with_args(["-c", "echo pear"]);
    case.streams.stdout = Sink::Closed;
    assert_eq!(
        (shell.run(&case).unwrap().outcome.end, vet(&shell, &case)),
        (End::Signal(13), None)
    );
    assert_eq!(vet(&shell, &Case::with_args(["-c", "kill -PIPE $$"])), Some(Screen::Trap));
}

#[test]
#[cfg(target_os = "linux")]
fn a_plan_may_go_on_with_a_file_that_is_named_after_its_clock() {
    let shell = reference(&Program::open(SHELL.as_ref(), &Opening::default()).unwrap());
    let step = |script| Case { clock: Some(1_868_000_521), ..Case::with_args(["-c", script]) };
    let plan = [step("date +%T; : >$(date +%S)"), step("test -e 01")];
    assert!(shell.may_demand(&plan));
}

#[test]
#[cfg(target_os = "linux")]
fn an_order_of_files_that_needs_a_single_processor_is_put_down_to_chance() {
    let shell = reference(&Program::open(SHELL.as_ref(), &Opening::default()).unwrap());
    let files = ["a", "b"].map(|name| (RelPath::new(name).unwrap(), Entry::File(Vec::new())));
    let screen = |script| {
        vet(&shell, &Case { files: files.clone().into(), ..Case::with_args(["-c", script]) })
    };
    assert_eq!(screen("test $(nproc) = 1 && ls -r || ls"), Some(Screen::Random));
    assert_eq!(screen("nproc; ls"), None);
}

#[test]
fn what_a_plain_module_cannot_notice_needs_a_twin() {
    let (oracle, path) = (module(""), RelPath::new("f").unwrap());
    let (mut private, mut terminal) = (input("pear"), input("pear"));
    private.files.insert(path.clone(), Entry::File(Vec::new()));
    private.attributes.modes.insert(path, 0o600);
    terminal.streams.stdout = Sink::Terminal(TerminalSize::default());
    for case in [private, terminal] {
        assert_eq!(vet(&reference(&oracle), &case), Some(Screen::Unsupported));
        assert_eq!(vet(&reference(&oracle).with_twin(Some(&oracle)), &case), None);
    }
}

#[test]
fn a_case_that_the_machine_cannot_give_is_set_aside_and_other_errors_stay_errors() {
    use mirrorfuzz_oracle::Error;
    let run = or_lacking(&Case::default(), Err(Error::Lacking("no clock".into()))).unwrap();
    assert_eq!(reference(&module("")).screen(&run), Some(Screen::Unsupported));
    assert!(or_lacking(&Case::default(), Err(Error::Harness("no disk".into()))).is_err());
}

#[test]
fn a_case_with_a_file_inside_a_file_is_set_aside() {
    let file = |path| (RelPath::new(path).unwrap(), Entry::File(Vec::new()));
    let case = Case { files: ["c", "c/e"].map(file).into(), ..Case::default() };
    assert_eq!(vet(&reference(&module("")), &case), Some(Screen::Unsupported));
}

#[test]
fn a_version_banner_is_out_of_scope_unless_it_heads_the_help_or_is_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let script = "case $1 in --version|-V) echo tool 1.2.3;; --long) printf 'tool 1.2.3\\nMIT\\n';;
        --help) printf 'tool 1.2.3\\n  -a  All\\n  -b  Both\\n  -c  Count\\n';; '') echo data;; *) exit 2;; esac";
    std::fs::write(folder.path().join("tool"), format!("#!{SHELL}\n{script}\n")).unwrap();
    let mut tool = reference(&native(folder.path().join("tool").to_str().unwrap()));
    tool.learn(&Default::default()).unwrap();
    let screens = |tool: &Reference| {
        ["-V", "--long", "--help", ""]
            .map(|arg| tool.screen(&tool.run(&Case::with_args([arg])).unwrap()))
    };
    assert_eq!(screens(&tool), [Some(Screen::Scope), Some(Screen::Scope), None, None]);
    let allowed = toml::from_str("allow_version = true").unwrap();
    assert_eq!(screens(&tool.within(&allowed, &Policy::EXACT)), [None; 4]);
}

#[test]
fn each_screen_is_counted_under_its_stored_name() {
    let mut screened = Screened::default();
    [Screen::Clock, Screen::Native, Screen::Clock]
        .into_iter()
        .for_each(|screen| screened.count(screen));
    let counts = screened.by_name();
    assert_eq!(
        Vec::from_iter(counts.keys()),
        ["accident", "clock", "limit", "native", "random", "scope", "trap", "unsupported"]
    );
    assert_eq!((counts[Screen::Clock.name()], counts["native"], counts["trap"]), (2, 1, 0));
    assert!(Screen::Clock.reason().contains("clock"));
}
