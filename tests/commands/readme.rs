//! The README's examples on the sample, as they are written there.

use crate::support::Scratch;

#[test]
fn the_examples_of_the_four_jobs_run_as_they_stand() {
    let section = include_str!("../../README.md").split("\n## The four jobs\n").nth(1).unwrap();
    let block = section.split("```").nth(1).unwrap();
    let lines: Vec<&str> = block.lines().filter(|line| line.starts_with("mirrorfuzz ")).collect();
    assert!(lines.len() >= 4, "{block}");
    let scratch = Scratch::new();
    for line in lines {
        scratch.sh(line).exits(i32::from(line.contains("exits with 1")));
    }
}
