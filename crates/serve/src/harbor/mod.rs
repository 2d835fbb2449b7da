//! A suite as a Harbor task, with the verifier and the reference in containers of their own.

mod platform;
mod replace;

use std::fs;
use std::path::{Path, PathBuf};

use mirrorfuzz_programs::Program;
use mirrorfuzz_programs::score::verify_oracle;
use mirrorfuzz_suite::store::{self, set_mode};
use mirrorfuzz_suite::{Error, Result, Suite, input};
pub use replace::SetAside;

use super::staging::{Staging, is_taken};
use super::task::{self, Connection};
use super::{Address, can_print_itself};

/// The base of all images unless another is named: it has Python, a C compiler and a recent glibc.
pub const IMAGE: &str = "python:3.13-trixie";

const MANIFEST: &str = "task.toml";
const AGENT: &str = "environment/task";
const SUITE: &str = "tests/suite";
const REFERENCE_SUITE: &str = "environment/reference/suite";
const ORACLE: &str = "environment/reference/oracle.wasm";

/// What a scoring gets beside its tests' own limits: four times what a build may take.
const SPARE_SECONDS: u64 = 3600;
/// Harbor waits this much longer, since its own timeout gives no reward where ours gives 0.
const VERIFIER_GRACE_SECONDS: u64 = 600;

const INSTALLED: &str = "/usr/local/bin/mirrorfuzz";
const SOCKET: &str = "/run/reference/socket";
/// Has Harbor collect the log from the reference's container, for an audit.
const QUERY_LOG: &str = r#", { source = "/reference/queries.jsonl", service = "reference" }"#;

pub struct Options<'a> {
    /// The mirrorfuzz executable that is copied into each image.
    pub mirrorfuzz: PathBuf,
    /// The base of all images.
    pub image: String,
    /// The module that the agent may ask. Without it, the agent has only docs and tests.
    pub oracle: Option<&'a Program>,
    /// Whether an earlier export at the same path is replaced.
    pub force: bool,
}

impl Options<'_> {
    /// A task on the default image, with no reference to ask.
    pub fn new(mirrorfuzz: PathBuf) -> Self {
        Self { mirrorfuzz, image: IMAGE.into(), oracle: None, force: false }
    }
}

/// Writes the task's folder, and says which files of an earlier export it had to set aside.
pub fn export(suite: &Suite, folder: &Path, options: &Options<'_>) -> Result<Option<SetAside>> {
    if suite.tests.is_empty() {
        return Err(Error::no_verdict("there is no test to export"));
    }
    if options.image.is_empty() || !options.image.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::bad_input(format!("`{}` cannot name an image", options.image)));
    }
    let staging = Staging::begin(folder, || check_target(folder, options.force))?;
    let module = options.oracle.map(|oracle| module_of(suite, oracle)).transpose()?;
    fill(suite, &staging.staged, module.as_deref(), options)?;
    replace::commit(&staging)
}

fn check_target(folder: &Path, force: bool) -> Result<()> {
    if !is_taken(folder) {
        return Ok(());
    }
    if !replace::is_export(folder) {
        return Err(Error::bad_input(format!(
            "{} exists and is not an export, so even --force leaves it alone; choose a new path",
            folder.display()
        )));
    }
    store::check_free(folder, force)
}

/// The oracle as one file, which is all that its container gets.
fn module_of(suite: &Suite, oracle: &Program) -> Result<Vec<u8>> {
    let Some(module) = oracle.module().filter(|_| !can_print_itself(oracle)) else {
        let cause = "only a module that needs no other file can be exported as the reference";
        return Err(Error::bad_input(cause).at(oracle.spec()));
    };
    let bytes = module.bytes().to_vec();
    verify_oracle(suite, &Program::from_bytes(oracle.spec(), bytes.clone())?)?;
    Ok(bytes)
}

fn fill(suite: &Suite, root: &Path, module: Option<&[u8]>, options: &Options<'_>) -> Result<()> {
    let write = |name: &str, text: &str| store::write_file(&root.join(name), text.as_bytes());
    let platform = platform::of(&options.mirrorfuzz)?.map(|name| format!("--platform={name} "));
    let from = format!("FROM {}{}\n", platform.unwrap_or_default(), options.image);
    let image_with_mirrorfuzz = |folder: &str, rest: &str| {
        write(&format!("{folder}/Dockerfile"), &format!("{from}{rest}"))?;
        let copy = root.join(folder).join("mirrorfuzz");
        fs::copy(&options.mirrorfuzz, &copy)
            .map_err(|it| Error::io("copy", &options.mirrorfuzz, &it))?;
        set_mode(&copy, 0o755)
    };
    let server = Address::Socket(SOCKET.into());
    let connection = Connection { mirrorfuzz: INSTALLED.into(), server };
    let agent = root.join(AGENT);
    task::fill(suite, &agent, module.is_some().then_some(&connection))?;
    let instructions = mirrorfuzz_suite::text::read_text(&agent.join(task::INSTRUCTIONS))?;
    let ending = "All these paths are below `/app`. Your work must fit in 1 GiB once compressed.";
    write("instruction.md", &format!("{instructions}\n{ending}\n"))?;
    write(MANIFEST, &manifest(suite, module.is_some()))?;
    image_with_mirrorfuzz("environment", include_str!("agent.Dockerfile"))?;
    let service = if module.is_some() { include_str!("reference.compose.yaml") } else { "" };
    let compose = format!(include_str!("compose.yaml.in"), reference = service);
    write("environment/docker-compose.yaml", &compose)?;
    write("environment/.dockerignore", "collector\nreference\n")?;
    let collector = format!("{from}{}", include_str!("collector.Dockerfile"));
    write("environment/collector/Dockerfile", &collector)?;
    write("environment/collector/pack.sh", include_str!("pack.sh"))?;

    // Scoring needs no seed.
    let mut whole = suite.clone();
    whole.manifest.minting = None;
    whole.save(&root.join(SUITE), false)?;
    input::files_below(&root.join(SUITE)).try_for_each(|file| set_mode(&file, 0o600))?;
    let seconds = scoring_seconds(suite).to_string();
    let script = include_str!("test.sh").replace("SCORING_SECONDS", &seconds);
    task::write_executable(&root.join("tests/test.sh"), &script)?;
    write("tests/docker-compose.yaml", include_str!("verifier.compose.yaml"))?;
    // Only root can read the suite, whose files keep their modes.
    image_with_mirrorfuzz("tests", "USER root\nCOPY . /tests\n")?;

    if let Some(module) = module {
        image_with_mirrorfuzz("environment/reference", include_str!("reference.Dockerfile"))?;
        store::write_file(&root.join(ORACLE), module)?;
        set_mode(&root.join(ORACLE), 0o600)?;
        suite.visible_only().save(&root.join(REFERENCE_SUITE), false)?;
    }
    Ok(())
}

/// The time in which a submission that keeps to its limits is built and scored, on one core.
fn scoring_seconds(suite: &Suite) -> u64 {
    let steps: u64 = suite.tests.iter().map(|test| test.steps.len() as u64).sum();
    let running = steps.saturating_mul(suite.manifest.world.limits.time_ms) / 1000;
    SPARE_SECONDS + running
}

fn manifest(suite: &Suite, has_reference: bool) -> String {
    let quoted = |text: &str| toml::Value::from(text).to_string();
    format!(
        include_str!("task.toml.in"),
        query_log = if has_reference { QUERY_LOG } else { "" },
        target = quoted(&suite.manifest.world.name),
        digest = quoted(&suite.digest()),
        canary = quoted(&suite.manifest.canary),
        verifier_seconds = scoring_seconds(suite) + VERIFIER_GRACE_SECONDS,
    )
}
