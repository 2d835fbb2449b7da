//! Writes tests as MirrorCode rows. Reading them is part of reading any row.

use std::collections::{BTreeMap, BTreeSet};

use mirrorfuzz_oracle::Entry;
use serde::Serialize;

use super::{Exported, Unfit, text};
use crate::compare::Policy;
use crate::row::{CANARY_PREFIX, value};
use crate::{Step, Suite, Test};

#[derive(Serialize)]
struct Row<'a> {
    test_case: TestCase<'a>,
    stdout: &'a str,
    stderr: &'a str,
    returncode: u8,
}

#[derive(Serialize)]
struct TestCase<'a> {
    name: &'a str,
    args: Vec<&'a str>,
    env: BTreeMap<&'a str, &'a str>,
    stdin: &'a str,
    files: BTreeMap<&'a str, File>,
    labels: Vec<&'a str>,
    visible_duals: Vec<&'a str>,
}

#[derive(Serialize)]
struct File {
    format: &'static str,
    content: String,
}

#[doc(hidden)]
impl Suite {
    /// The tests that MirrorCode's format can hold, and a count of the others.
    pub fn to_mirrorcode(&self) -> Exported<String> {
        let mut result = Exported::<String>::default();
        let mut rows = Vec::new();
        for test in &self.tests {
            match self.row(test) {
                Ok(row) => rows.push(row),
                Err(reason) => *result.left_out.entry(reason).or_default() += 1,
            }
        }
        let names: BTreeSet<&str> = rows.iter().map(|row| row.test_case.name).collect();
        result.exported = rows.len();
        for mut row in rows {
            row.test_case.visible_duals.retain(|dual| names.contains(dual));
            result.contents += &serde_json::to_string(&row).expect("every key is a string");
            result.contents.push('\n');
        }
        result
    }

    fn row<'a>(&'a self, test: &'a Test) -> Result<Row<'a>, Unfit> {
        let (Step { case, expected }, returncode) = self.plain_step(test)?;
        let leading = &self.manifest.scope.leading_args;
        if !self.manifest.scope.leads(case) {
            return Err(Unfit::NotLed);
        }
        let is_silent = expected.stdout.is_empty() && expected.stderr.is_empty();
        if is_silent && expected.end.is_success() && !expected.changes.is_empty() {
            return Err(Unfit::OnlyFiles);
        }
        let mut files = BTreeMap::new();
        for (path, entry) in &case.files {
            let file = match entry {
                Entry::File(contents) => match text(contents) {
                    Ok(content) => File { format: "str", content: content.into() },
                    Err(_) => File { format: "bytes_base64", content: value::base64(contents) },
                },
                Entry::Dir if case.files.keys().any(|other| other.is_inside(path)) => continue,
                Entry::Dir | Entry::Link(_) => return Err(Unfit::FolderOrLink),
            };
            files.insert(text(path.as_bytes())?, file);
        }
        // Another scorer knows nothing of our locale and time zone, unless the rows came from it.
        let manifest = &self.manifest;
        let is_theirs = manifest.oracle_name.is_none()
            && (manifest.from_mirrorcode || manifest.policy == Policy::MIRRORCODE);
        let env = if is_theirs {
            case.env.iter().map(|(key, value)| (&key[..], &value[..])).collect()
        } else {
            manifest.world.environment(case)
        };
        Ok(Row {
            test_case: TestCase {
                name: &test.id,
                args: case.args[leading.len()..]
                    .iter()
                    .map(|arg| text(arg))
                    .collect::<Result<_, _>>()?,
                env: (env.into_iter())
                    .map(|(key, value)| Ok((text(key)?, text(value)?)))
                    .collect::<Result<_, Unfit>>()?,
                stdin: text(&case.stdin)?,
                files,
                labels: self.labels(test),
                visible_duals: test.duals.iter().map(String::as_str).collect(),
            },
            stdout: text(&expected.stdout)?,
            stderr: text(&expected.stderr)?,
            returncode,
        })
    }

    /// In MirrorCode the labels say whether a test is withheld. They also carry the canary of
    /// hidden tests that we recorded, so that a leak of the rows can still be found.
    fn labels<'a>(&'a self, test: &'a Test) -> Vec<&'a str> {
        let mut labels: Vec<&str> = test.labels.iter().map(String::as_str).collect();
        let withholds = |label: &&str| matches!(*label, "hidden" | "ablated");
        if !test.hidden {
            labels.retain(|label| !withholds(label));
        } else if !labels.iter().any(withholds) {
            labels.insert(0, "hidden");
        }
        let canary = &*self.manifest.canary;
        if test.hidden && self.manifest.oracle_name.is_some() && canary.starts_with(CANARY_PREFIX) {
            labels.push(canary);
        }
        labels
    }
}
