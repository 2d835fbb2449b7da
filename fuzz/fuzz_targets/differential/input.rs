//! A case as the bytes that libFuzzer mutates.
//!
//! An input is a run of records, each opened by a tag, and then standard input. Texts end at a NUL
//! rather than start with a length, so that inserting or deleting bytes leaves the rest in place.

use std::fmt;

use arbitrary::{Arbitrary, Result, Unstructured};
use mirrorfuzz_oracle::{Case, Entry, RelPath};
use mirrorfuzz_suite::text::shell;

/// Any other tag opens an argument.
const ARGUMENT: u8 = b'a';
const VARIABLE: u8 = b'e';
const FILE: u8 = b'f';
const STDIN: u8 = b'i';
/// Ends a file's contents, which may hold a NUL.
const END_OF_FILE: &[u8] = b"\0EOF\0";

pub struct Input(pub Case);

impl<'a> Arbitrary<'a> for Input {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> Result<Self> {
        let mut case = Case::default();
        while !bytes.is_empty() {
            match u8::arbitrary(bytes)? {
                STDIN => case.stdin = bytes.bytes(bytes.len())?.to_vec(),
                VARIABLE => {
                    case.env.insert(until(bytes, b"\0")?, until(bytes, b"\0")?);
                }
                FILE => {
                    let (path, contents) = (until(bytes, b"\0")?, until(bytes, END_OF_FILE)?);
                    case.files.extend(RelPath::new(path).map(|path| (path, Entry::File(contents))));
                }
                _ => case.args.push(until(bytes, b"\0")?),
            }
        }
        Ok(Self(case))
    }
}

/// The input that stands for a case, less its folders and links.
pub fn encode(case: &Case) -> Vec<u8> {
    let args = case.args.iter().map(|arg| [&[ARGUMENT], &arg[..], b"\0"].concat());
    let env =
        case.env.iter().map(|(key, value)| [&[VARIABLE], &key[..], b"\0", value, b"\0"].concat());
    let files = case.files.iter().filter(|(_, entry)| matches!(entry, Entry::File(_)));
    let files = files
        .map(|(path, file)| [&[FILE], path.as_bytes(), b"\0", file.bytes(), END_OF_FILE].concat());
    args.chain(env)
        .chain(files)
        .flatten()
        .chain([STDIN])
        .chain(case.stdin.iter().copied())
        .collect()
}

fn until(bytes: &mut Unstructured<'_>, end: &[u8]) -> Result<Vec<u8>> {
    let rest = bytes.peek_bytes(bytes.len()).unwrap_or_default();
    let length = rest.windows(end.len()).position(|window| window == end).unwrap_or(rest.len());
    bytes.bytes(rest.len().min(length + end.len()))?;
    Ok(rest[..length].to_vec())
}

/// What `cargo fuzz fmt` shows.
impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shell::command("PROGRAM", &self.0))
    }
}
