//! One test as the crate trycmd reads it: a TOML file, with its streams and its folders beside it.

use mirrorfuzz_oracle::Entry;

use super::{Files, Unfit, text};
use crate::text::one_line;
use crate::{Step, Suite, Test};

pub(super) fn files(suite: &Suite, test: &Test, step: &Step, code: u8) -> Result<Files, Unfit> {
    let (Step { case, expected }, manifest) = (step, &suite.manifest);
    let counted = manifest.policy.counted();
    let args: Vec<&str> = case.args.iter().map(|arg| text(arg)).collect::<Result<_, _>>()?;
    let mut variables = toml::Table::new();
    for (name, value) in manifest.world.environment(case) {
        variables.insert(text(name)?.into(), text(value)?.into());
    }
    let (name, code) = (manifest.world.name.as_str(), i64::from(code));
    // As text, `[..]` would be a wildcard, and line ends and backslashes would be changed.
    let table = toml::toml! {
        args = args
        binary = true
        bin = { name = name }
        status = { code = code }
        fs = { sandbox = true }
        env = { add = variables }
    };
    let file = |ending: &str, contents: &[u8]| (ending.into(), Entry::File(contents.to_vec()));
    let toml = format!("# {}\n{table}", one_line(test.name.as_bytes()));
    let mut files = vec![file(".toml", toml.as_bytes()), file(".stdin", &case.stdin)];
    files.extend(counted.stdout.then(|| file(".stdout", &expected.stdout)));
    files.extend(counted.stderr.then(|| file(".stderr", &expected.stderr)));
    let given = case.files.iter().map(|(path, entry)| (".in/", path, Some(entry)));
    let left = expected.changes.iter().filter(|_| counted.files);
    for (folder, path, entry) in given.chain(left.map(|(path, it)| (".out/", path, it.as_ref()))) {
        match entry.ok_or(Unfit::Deletion)? {
            Entry::Link(_) => return Err(Unfit::FolderOrLink),
            entry => files.push(([folder.as_bytes(), path.as_bytes()].concat(), entry.clone())),
        }
    }
    Ok(files)
}
