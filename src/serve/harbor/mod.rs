//! A suite as a Harbor task, with the verifier and the reference in containers of their own.

use std::fs;
use std::path::{Path, PathBuf};

use super::task::{self, Reference};
use super::{Address, can_print_itself};
use crate::score::verify_oracle;
use crate::suite::Suite;
use crate::{Error, Program, Result, store};

/// The base of all images unless another is named: it has Python, a C compiler and a recent glibc.
pub const IMAGE: &str = "python:3.13-trixie";

const INSTALLED: &str = "/usr/local/bin/mirrorfuzz";
const SOCKET: &str = "/run/reference/socket";
/// Has Harbor collect the log from the reference's container, for an audit.
const QUERY_LOG: &str = r#", { source = "/reference/queries.jsonl", service = "reference" }"#;

/// What goes into the task.
#[non_exhaustive]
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

/// Writes the task's folder, whole or not at all.
pub fn export(suite: &Suite, folder: &Path, options: &Options<'_>) -> Result<()> {
    if suite.tests.is_empty() {
        return Err(Error::no_verdict("there is no test to export"));
    }
    if options.image.is_empty() || !options.image.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::bad_input(format!("`{}` cannot name an image", options.image)));
    }
    let replace = task::is_taken(folder);
    if replace {
        if !folder.join("task.toml").is_file() || !Suite::is_at(&folder.join("tests/suite")) {
            return Err(Error::bad_input(format!(
                "{} exists and is not an export, so even --force leaves it alone; choose a new path",
                folder.display()
            )));
        }
        store::check_free(folder, options.force)?;
    }
    let module = options.oracle.map(|oracle| module_of(suite, oracle)).transpose()?;
    task::write_whole(folder, replace, |staged| fill(suite, staged, module.as_deref(), options))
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
    let dockerfile = |folder: &str, rest: &str| {
        write(&format!("{folder}/Dockerfile"), &format!("FROM {}\n{rest}", options.image))?;
        let copy = root.join(folder).join("mirrorfuzz");
        fs::copy(&options.mirrorfuzz, copy)
            .map_err(|it| Error::io("copy", &options.mirrorfuzz, &it))
    };
    let reference = Reference::new(INSTALLED.into(), Address::Socket(SOCKET.into()));
    let agent = root.join("environment/task");
    task::fill(suite, &agent, module.is_some().then_some(&reference))?;
    // Git keeps no empty folder, so the image makes this one.
    let _ = fs::remove_dir(agent.join(task::WORK));
    let instructions = crate::text::read_text(&agent.join(task::INSTRUCTIONS))?;
    write("instruction.md", &format!("{instructions}\nAll these paths are below `/app`.\n"))?;
    write("task.toml", &manifest(suite, module.is_some()))?;
    dockerfile("environment", include_str!("agent.Dockerfile"))?;

    // Scoring needs no seed.
    let mut whole = suite.clone();
    whole.manifest.minting = None;
    whole.save(&root.join("tests/suite"), false)?;
    task::write_executable(&root.join("tests/test.sh"), include_str!("test.sh"))?;
    dockerfile("tests", "COPY . /tests\n")?;

    if let Some(module) = module {
        write("environment/docker-compose.yaml", include_str!("docker-compose.yaml"))?;
        write("environment/.dockerignore", "reference\n")?;
        dockerfile("environment/reference", include_str!("reference.Dockerfile"))?;
        store::write_file(&root.join("environment/reference/oracle.wasm"), module)?;
        suite.visible_only().save(&root.join("environment/reference/suite"), false)?;
    }
    Ok(())
}

fn manifest(suite: &Suite, has_reference: bool) -> String {
    let quoted = |text: &str| toml::Value::from(text).to_string();
    format!(
        include_str!("task.toml.in"),
        query_log = if has_reference { QUERY_LOG } else { "" },
        target = quoted(&suite.manifest.world.name),
        digest = quoted(&suite.digest()),
        canary = quoted(&suite.manifest.canary),
    )
}
