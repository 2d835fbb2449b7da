//! Writes one test as a folder of plain files, with a script that runs it.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use mirrorfuzz_oracle::{Attributes, Entry, RelPath, Tree};
use walkdir::{DirEntry, WalkDir};

use super::row::{parse_stored_row, write_row};
use super::{Draft, Step, Suite, Test};
use crate::text::circumstances;
use crate::text::shell::{circumstance_flags, make_hard_links, mode_flags, set_modes, word};
use crate::tree::{place_in, write_folder};
use crate::{Case, Error, Result, World, store, text};

const SCRIPT: &str = include_str!("run.sh");
const RUN: &str = "run.sh";
const ROW: &str = "test.json";

impl Suite {
    /// Writes `test` to a new or empty folder: `run.sh`, `stdin`, `files/` and `expected/`. Each
    /// step of a plan has those last three in a folder of its own. With `force`, the folder may
    /// also be a test that was extracted before.
    pub fn extract(&self, test: &Test, folder: &Path, force: bool) -> Result<()> {
        let failed = |cause| Error::io("write", folder, &cause);
        let tree = self.tree_of(test)?;
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
            || folder.is_file()
        {
            self.clear(folder, &tree, force)?;
        }
        let mode = if test.hidden { 0o700 } else { 0o777 };
        fs::create_dir_all(store::folder_of(folder)).map_err(failed)?;
        DirBuilder::new().recursive(true).mode(mode).create(folder).map_err(failed)?;
        write_folder(folder, &tree)?;
        store::set_mode(&folder.join(RUN), 0o755)
    }

    /// The row of the test that was extracted to `folder`, if one was.
    #[doc(hidden)]
    pub fn extracted_row(folder: &Path) -> Option<PathBuf> {
        Some(folder.join(ROW)).filter(|row| row.is_file() && folder.join(RUN).is_file())
    }

    fn tree_of(&self, test: &Test) -> Result<Tree> {
        let mut tree = Tree::new();
        let mut script = preamble(&self.manifest.world);
        for (index, step) in test.steps.iter().enumerate() {
            let place =
                if test.steps.len() > 1 { format!("step-{}/", index + 1) } else { String::new() };
            add_files(&mut tree, &place, step)?;
            add_commands(&mut script, &place, &step.case, &self.manifest.world);
        }
        tree.insert(RelPath::new(ROW)?, Entry::File(write_row(test, &self.manifest.canary)));
        tree.insert(RelPath::new(RUN)?, Entry::File(script.into_bytes()));
        Ok(tree)
    }

    /// Removes the test that was extracted to `folder`, to make way for `new`. What someone added
    /// stays, and is refused where it would become part of the new test.
    fn clear(&self, folder: &Path, new: &Tree, force: bool) -> Result<()> {
        let row = text::read_text(&folder.join(ROW)).and_then(|row| parse_stored_row(row.trim()));
        let Some(old) = row.ok().and_then(Draft::into_test) else {
            let folder = folder.display();
            return Err(Error::bad_input(format!("{folder} exists; choose a new or empty folder")));
        };
        store::check_free(folder, force)?;
        let paths = |tree: &Tree| -> BTreeSet<PathBuf> {
            let paths = tree.keys().flat_map(|path| path.parents().chain([path.clone()]));
            paths.map(|path| place_in(folder, &path)).collect()
        };
        let (old, parts) = (paths(&self.tree_of(&old)?), paths(new));
        let is_part = |entry: &DirEntry| entry.depth() > 1 || parts.contains(entry.path());
        let walk = || WalkDir::new(folder).min_depth(1);
        let mut in_the_way = walk().into_iter().filter_entry(is_part).flatten();
        if let Some(added) = in_the_way.find(|entry| !old.contains(entry.path())) {
            return Err(Error::bad_input(format!(
                "{} is no part of the test that was extracted here; move it, or choose a new folder",
                added.path().display()
            )));
        }
        let found: Vec<DirEntry> =
            walk().into_iter().filter_entry(|entry| old.contains(entry.path())).flatten().collect();
        for entry in found.iter().rev() {
            if entry.file_type().is_dir() {
                // One that holds someone's files stays.
                let _ = fs::remove_dir(entry.path());
            } else {
                let path = entry.path();
                fs::remove_file(path).map_err(|cause| Error::io("remove", path, &cause))?;
            }
        }
        Ok(())
    }
}

/// What an extracted test may have beside its row: its input and output over again, and its last run.
pub(super) fn parts_in(folder: &Path) -> Vec<PathBuf> {
    let steps = (1..).map(|number| folder.join(format!("step-{number}")));
    let parts = [RUN, "stdin", "files", "expected", "work"].map(|name| folder.join(name));
    parts.into_iter().chain(steps.take_while(|step| step.is_dir())).collect()
}

fn add_files(tree: &mut Tree, place: &str, Step { case, expected }: &Step) -> Result<()> {
    let mut add = |name: &str, below: &[u8], entry| -> Result<()> {
        tree.insert(RelPath::new([place.as_bytes(), name.as_bytes(), below].concat())?, entry);
        Ok(())
    };
    add("stdin", b"", Entry::File(case.stdin.clone()))?;
    add("files", b"", Entry::Dir)?;
    for (path, entry) in &case.files {
        add("files/", path.as_bytes(), entry.clone())?;
    }
    add("expected/stdout", b"", Entry::File(expected.stdout.clone()))?;
    add("expected/stderr", b"", Entry::File(expected.stderr.clone()))?;
    let end = expected.end.exit_code().map_or(expected.end.to_string(), |code| code.to_string());
    add("expected/exit", b"", Entry::File(format!("{end}\n").into()))?;
    // An outcome that no program could have had must not write through its own link.
    let left =
        expected.changes.iter().filter_map(|(path, entry)| Some((path.clone(), entry.clone()?)));
    let left = Case { files: left.collect(), ..Case::default() };
    left.validate()?;
    for (path, entry) in left.files {
        add("expected/files/", path.as_bytes(), entry)?;
    }
    if let Some(attributes) = expected.attributes.as_ref().filter(|it| !it.is_empty()) {
        add("expected/modes", b"", Entry::File(listing(attributes).into()))?;
    }
    let deleted = expected.changes.iter().filter(|(_, entry)| entry.is_none());
    let deleted: String = deleted.map(|(path, _)| format!("{path}\n")).collect();
    if deleted.is_empty() {
        Ok(())
    } else {
        add("expected/deleted", b"", Entry::File(deleted.into()))
    }
}

/// The unusual modes and the hard links in the whole folder, one a line.
fn listing(attributes: &Attributes) -> String {
    let modes = attributes.modes.iter();
    let modes = modes.map(|(path, &mode)| format!("{} {path}\n", circumstances::mode(mode)));
    let links = attributes.hard_links.iter();
    modes.chain(links.map(|(name, first)| format!("{name} is a hard link to {first}\n"))).collect()
}

/// The suite's name for the program if a file and a command can have it, else shell for its own.
fn program_name(world: &World) -> &str {
    let is_plain = world.name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && world.name.chars().all(|c| c.is_ascii_alphanumeric() || "._+-".contains(c));
    if is_plain { &world.name } else { r#"$(basename -- "${1-}" .wasm)"# }
}

fn preamble(world: &World) -> String {
    SCRIPT.replacen("\nprogram=", &format!("\nname={}\nprogram=", program_name(world)), 1)
}

fn add_commands(script: &mut String, place: &str, case: &Case, world: &World) {
    script.push('\n');
    if !place.is_empty() {
        // An earlier step may have left a link where a file now goes, and `cp` would follow it.
        let paths: BTreeSet<RelPath> =
            case.files.keys().flat_map(|path| path.parents().chain([path.clone()])).collect();
        for path in paths {
            let path = word(&[b"./", path.as_bytes()].concat());
            let _ = writeln!(script, "[ -d {path} ] && [ ! -L {path} ] || rm -f {path}");
        }
    }
    let variables =
        world.environment(case).into_iter().map(|(key, value)| word(&[key, b"=", value].concat()));
    let variables: Vec<String> = variables.collect();
    let flags: String = variables.iter().map(|variable| format!(" --env={variable}")).collect();
    let args: String = case.args.iter().map(|arg| format!(" {}", word(arg))).collect();
    let command =
        if case.env.contains_key(&b"PATH"[..]) { "\"../.run/$name\"" } else { "\"$name\"" };
    let variables = variables.join(" ");
    let links: String = make_hard_links(case).map(|it| it + " || exit 125\n").collect();
    let chmods: String = set_modes(case).map(|it| format!("\t{it} || exit 125\n")).collect();
    let modes = mode_flags(case);
    let own_clock = (world.clock != World::new("").clock).then_some(world.clock);
    let needs = Case { clock: case.clock.or(own_clock), streams: case.streams, ..Case::default() };
    let needs = circumstance_flags(&needs);
    let _ = write!(
        script,
        "lay ../{place}files\n\
         {links}\
         if is_bare{needs}; then\n\
         {chmods}\
         \tnative ../{place}stdin env -i \"PATH=$here/.run:$PATH\" {variables} $under {command}{args}\n\
         else\n\
         \tsandboxed ../{place}stdin --name \"$name\"{needs}{modes}{flags} --{args}\n\
         fi\n"
    );
}
