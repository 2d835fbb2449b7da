//! Tells the fixed words of a message from the values that a case put into it.

use memchr::memmem;
use mirrorfuzz_oracle::Entry;
use mirrorfuzz_suite::Case;

/// All the bytes of a case, its pieces set apart by line ends.
pub fn all_text(case: &Case) -> Vec<u8> {
    let pieces = case.args.iter().chain(case.env.values()).chain([&case.stdin]).map(Vec::as_slice);
    pieces.chain(case.files.values().map(Entry::bytes)).collect::<Vec<_>>().join(&b'\n')
}

/// The fixed words at the start of a message: not those in quotes or brackets, nor any from the case.
pub fn wording<'a>(case: &Case, message: &'a [u8]) -> Vec<&'a [u8]> {
    if message.is_empty() { Vec::new() } else { wording_among(&all_text(case), message) }
}

/// [`wording`], where `given` is all the text of the case.
pub fn wording_among<'a>(given: &[u8], message: &'a [u8]) -> Vec<&'a [u8]> {
    const MAX_WORDS: usize = 10;
    let line = message.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
    let (mut words, mut closer, mut previous) = (Vec::new(), None, b' ');
    for run in line[..line.len().min(300)]
        .chunk_by(|left, right| left.is_ascii_alphabetic() && right.is_ascii_alphabetic())
    {
        match (closer, run[0]) {
            (Some(wanted), byte) if byte == wanted => closer = None,
            (Some(_), _) => {}
            (None, b'\'' | b'`') if !previous.is_ascii_alphabetic() => {
                closer = Some(if line.contains(&b'\'') { b'\'' } else { b'`' })
            }
            (None, b'"') => closer = Some(b'"'),
            // The last bytes of ‘ and ’, which GNU programs quote with in a UTF-8 locale.
            (None, 0x98) if previous == 0x80 => closer = Some(0x99),
            (None, b'(') => closer = Some(b')'),
            (None, _) if run.len() > 2 && memmem::find(given, run).is_none() => words.push(run),
            _ => {}
        }
        previous = run[0];
    }
    words.truncate(MAX_WORDS);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wording_of_an_error_leaves_out_its_values() {
        let case = Case::with_args(["walnut"]);
        let words = wording(
            &case,
            b"tool: can't read walnut (os error 2): bad 'mode x' at 17\nsecond line",
        );
        assert_eq!(words.join(&b' '), b"tool can read bad");
        assert_eq!(wording(&case, "bad ‘a\\twalnut’ here".as_bytes()).join(&b' '), b"bad here");
    }
}
