//! What holds for every command.

mod support;

use std::process::Stdio;

use support::Scratch;

/// The commands that the help of `words` lists.
fn commands_under(scratch: &Scratch, words: &[&str]) -> Vec<String> {
    let help = scratch.run(words.iter().chain(&["--help"])).exits(0).stdout;
    let listing = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listing
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(String::from).collect()
}

#[test]
fn each_command_shows_an_example() {
    let scratch = Scratch::new();
    let mut commands: Vec<Vec<String>> = commands_under(&scratch, &[])
        .into_iter()
        .filter(|name| name != "audit")
        .map(|name| vec![name])
        .collect();
    commands.extend(
        commands_under(&scratch, &["audit"]).into_iter().map(|name| vec!["audit".into(), name]),
    );
    assert!(commands.len() > 12);
    for words in commands {
        let help = scratch.run(words.iter().map(String::as_str).chain(["--help"])).exits(0).stdout;
        let examples = help.split_once("\nExample").map_or("", |(_, examples)| examples);
        assert!(
            examples.contains(&format!("mirrorfuzz {}", words.join(" "))),
            "{words:?} has no example"
        );
    }
}

#[test]
fn completions_and_the_man_page_cover_the_flags() {
    let scratch = Scratch::new();
    for target in ["bash", "zsh", "fish", "man"] {
        let text = scratch.run(["completions", target]).exits(0).stdout.replace("\\-", "-");
        assert!(text.contains("agree-with") && text.contains("reference-source"), "{target}");
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let mut child = Scratch::new()
        .command()
        .current_dir("/")
        .args(["completions", "zsh"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_result_that_cannot_be_written_is_no_success() {
    let ran = Scratch::new().sh("mirrorfuzz completions bash > /dev/full").exits(3);
    assert!(ran.stderr.contains("standard output"));
}

#[test]
fn no_color_turns_colours_off() {
    let scratch = Scratch::new();
    scratch.run(["mint", "sample", "-o", "s", "--runs", "50", "--seed", "1"]).exits(0);
    let has_colour = |variables: &str| {
        scratch
            .sh(&format!("{variables} mirrorfuzz score s sample"))
            .exits(0)
            .stdout
            .contains('\x1b')
    };
    assert!(has_colour("env -u NO_COLOR CLICOLOR_FORCE=1"));
    assert!(!has_colour("CLICOLOR_FORCE=1 NO_COLOR=1"));
}

#[test]
fn a_misspelled_program_is_told_the_nearest_name() {
    let scratch = Scratch::new();
    scratch.run(["mint", "sampel", "-o", "s"]).refuses(&["did you mean `sample`"]);
    scratch.run(["mint", "nothing-like-it", "-o", "s"]).refuses(&["build --list"]);
}
