//! Checks on real programs and toolchains. They are ignored until the scripts in `.ci/steps` have built those.

mod audit;
mod catalogue;
mod fuzz;
mod languages;
mod mint;
mod onboard;
#[cfg(target_os = "linux")]
mod probes;
mod runtime;
mod sample;
#[path = "../commands/sample_cases.rs"]
mod sample_cases;
#[allow(dead_code, reason = "the other tests use the rest")]
#[path = "../commands/support.rs"]
mod support;
mod warm;
mod world;
