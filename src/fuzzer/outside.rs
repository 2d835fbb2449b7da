//! Finds the cases that lead a program to a path outside their folder. Pasted into a shell, such a
//! case would act on the machine's own files.

use bstr::ByteSlice;
use mirrorfuzz_engine::search::Search;
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_suite::text::shell::path_starts;

use crate::{Case, Result};

const HARMLESS: [&str; 5] = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/full"];
const STAND_IN: &str = "zqxj";

fn looks_outside(text: &[u8]) -> bool {
    let leaves = text.starts_with(b"/") || text.split_str("/").any(|part| part == b"..");
    leaves && !HARMLESS.iter().any(|path| path.as_bytes() == text)
}

/// Whether the oracle takes an argument such as `/` or `../a` for a path, unless the user's `seeds` have it.
///
/// It may as well be a separator or a script. So a plain name is put in its place, and it is a path if
/// the oracle then creates that file, or if it matters whether there is one.
pub(super) fn leads_outside(search: &Search<'_>, case: &Case, seeds: &[Case]) -> Result<bool> {
    let name = RelPath::new(STAND_IN)?;
    for (index, arg) in case.args.iter().enumerate() {
        let Some(start) = path_starts(arg).into_iter().rfind(|&at| looks_outside(&arg[at..]))
        else {
            continue;
        };
        if seeds.iter().any(|seed| seed.args.contains(arg)) {
            continue;
        }
        let mut plain = case.clone();
        plain.args[index].splice(start.., STAND_IN.bytes());
        let without = search.run_sized(&plain)?.outcome;
        if without.changes.keys().any(|path| path.as_bytes().starts_with(STAND_IN.as_bytes())) {
            return Ok(true);
        }
        for entry in [Entry::File(b"a\n".to_vec()), Entry::Dir] {
            plain.files.insert(name.clone(), entry);
            if search.run_sized(&plain)?.outcome != without {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
