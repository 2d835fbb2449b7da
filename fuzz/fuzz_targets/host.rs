//! Makes any sequence of WASI calls. It must end alike twice, and leave files that form a tree.
#![no_main]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../oracle/tests/runs/support/script.rs"]
mod script;

use std::sync::LazyLock;

use arbitrary::{Result, Unstructured};
use libfuzzer_sys::fuzz_target;
use mirrorfuzz_oracle::wasm::{Module, Runtime, Setup};
use mirrorfuzz_oracle::{Case, Entry, RelPath, World};

use crate::script::{IMAGE, Script, driver, extended_driver, extended_signatures};

const MAX_CALLS: usize = 48;
const MAX_FILES: u64 = 12;
/// The end of the guest's memory is the fuzzer's own, for calls to point at.
const BAIT: usize = IMAGE - 256;

/// A plain guest, which passes over the calls of the extension, and one that makes them.
static DRIVERS: LazyLock<[Module; 2]> = LazyLock::new(|| {
    let runtime = Runtime::new(None).unwrap();
    [driver(), extended_driver()]
        .map(|text| Module::new(&runtime, wat::parse_str(text).unwrap(), Setup::default()).unwrap())
});

fuzz_target!(|input: &[u8]| {
    let (bait, calls) = input.split_at(input.len().min(64));
    let mut bytes = Unstructured::new(calls);
    let draw = |_| if bytes.is_empty() { None } else { call(&mut bytes).ok() };
    let calls: Vec<String> = (0..MAX_CALLS).map_while(draw).collect();
    let mut case = Case { stdin: Script::new(&calls).image, ..Case::default() };
    case.stdin[BAIT..][..bait.len()].copy_from_slice(bait);
    let files = [
        ("a", Entry::File(b"1".into())),
        ("d/a", Entry::File(b"2".into())),
        ("d/d", Entry::Dir),
        ("l", Entry::Link(b"d".into())),
    ];
    case.files.extend(files.map(|(path, entry)| (RelPath::new(path).unwrap(), entry)));
    let mut world = World::new("guest");
    let limits = &mut world.limits;
    (limits.file_bytes, limits.files, limits.fuel) = (20_000, MAX_FILES, 5_000_000);

    for driver in DRIVERS.iter() {
        let run = driver.run(&case, &world).unwrap();
        assert!(driver.run(&case, &world).unwrap() == run, "two runs differ: {calls:#?}");
        let mut left = case.clone();
        left.apply(&run.outcome);
        assert!(left.validate().is_ok() && left.files.len() as u64 <= MAX_FILES, "{calls:#?}");
        assert!(run.outcome.attributes.is_none_or(|all| all == left.attributes), "{calls:#?}");
    }
});

/// A line of a script: most often one that makes sense, so that the rest meet open and deleted things.
fn call(bytes: &mut Unstructured<'_>) -> Result<String> {
    let fd = *bytes.choose(&["4", "5", "3", "6", "0", "1"])?;
    Ok(match bytes.int_in_range(0..=7)? {
        0 => format!("open x {} {}", path(bytes)?, bytes.choose(&["r", "rwc", "wct", "rn", "wa"])?),
        1 => {
            let verbs =
                ["mkdir", "rmdir", "unlink", "stat", "lstat", "readlink", "cd", "chmod 500"];
            format!("{} {}", bytes.choose(&verbs)?, path(bytes)?)
        }
        2 => {
            let verb = bytes.choose(&["rename", "link", "symlink"])?;
            format!("{verb} {} {}", path(bytes)?, path(bytes)?)
        }
        3 => format!("write {fd} text {}", number(bytes)?),
        4 => format!("list {fd} {} {}", bytes.int_in_range(0..=99)?, number(bytes)?),
        _ => {
            let (name, widths) = bytes.choose_iter(extended_signatures().collect::<Vec<_>>())?;
            let arguments = widths.chars().map(|_| Ok(format!(" {}", number(bytes)?)));
            format!("{name}{}", arguments.collect::<Result<String>>()?)
        }
    })
}

fn path(bytes: &mut Unstructured<'_>) -> Result<String> {
    let mut path = bytes.choose(&["", "", "4:", "5:", "/"])?.to_string();
    for separator in ["", "/", "/"].into_iter().take(bytes.int_in_range(1..=3)?) {
        path += separator;
        path += bytes.choose(&["a", "d", "l", "new", "dev", "null", "tmp", "work", ".", ".."])?;
    }
    Ok(path + bytes.choose(&["", "", "", "/"])?)
}

fn number(bytes: &mut Unstructured<'_>) -> Result<i64> {
    Ok(match bytes.arbitrary::<u8>()? {
        small @ 0..128 => i64::from(small % 8),
        offset @ 128..240 => (BAIT + usize::from(offset % 64)) as i64,
        _ => bytes.arbitrary()?,
    })
}
