//! Tells a panic or an uncaught exception from an ordinary failure, although both end with an exit code.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use crate::Outcome;

/// For each language: the exit code, and a pattern with the `message` and the `site` in the source.
const FORMS: [(u8, &str); 5] = [
    // Rust, before 1.73 and since.
    (101, r"thread '.*' panicked at (?<message>'(?s:.*)', (?<site>\S+:\d+)):\d+"),
    (101, r"thread '.*'(?: \(\d+\))? panicked at (?<message>(?<site>\S+:\d+):\d+:\n.*)"),
    // Go.
    (
        2,
        r"(?m)^(?:panic|fatal error): (?<message>.*)\n(?s:.*?)^goroutine (?s:.*?)(?<site>\S+\.go:\d+)",
    ),
    // Python.
    (
        1,
        r#"Traceback \(most recent call last\):(?s:.*)File (?<site>".*", line \d+).*(?:\n .*)*\n(?<message>\w.*)"#,
    ),
    // Java.
    (1, r#"Exception in thread ".*" (?<message>.*)\s+at (?<site>\S+)"#),
];

pub(super) struct Panic<'a> {
    pub message: &'a [u8],
    /// Its file and line.
    pub site: String,
}

impl<'a> Panic<'a> {
    pub fn of(outcome: &'a Outcome) -> Option<Self> {
        static PATTERNS: LazyLock<[Regex; FORMS.len()]> = LazyLock::new(|| {
            FORMS
                .map(|(_, form)| Regex::new(&format!("(?-u){form}")).expect("the pattern is valid"))
        });
        let code = outcome.end.exit_code();
        // In a module a panic is a trap, which has no code.
        let forms =
            FORMS.iter().zip(&*PATTERNS).filter(|((own, _), _)| code.is_none_or(|it| it == *own));
        let found = forms.into_iter().find_map(|(_, pattern)| pattern.captures(&outcome.stderr))?;
        let [message, site] = ["message", "site"].map(|name| Some(found.name(name)?.as_bytes()));
        Some(Self { message: message?, site: site?.to_str_lossy().into_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::End;

    fn site(code: u8, stderr: &str) -> Option<String> {
        let outcome = Outcome { stderr: stderr.into(), end: End::Exit(code), ..Outcome::default() };
        Panic::of(&outcome).map(|panic| panic.site)
    }

    #[test]
    fn each_language_has_its_panic_and_an_error_with_the_same_code_is_none() {
        let python = "Traceback (most recent call last):\n  File \"a.py\", line 9, in <module>\n    f()\n  \
                      File \"a.py\", line 2, in f\n    1 / 0\nZeroDivisionError: division by zero\n";
        for (code, stderr, wanted) in [
            (101, "thread 'main' panicked at 'too far', src/a.rs:3:9\nnote: run", "src/a.rs:3"),
            (101, "\nthread 'main' (41) panicked at src/a.rs:4:9:\ntoo far\n", "src/a.rs:4"),
            (
                2,
                "panic: too far\n\ngoroutine 1 [running]:\nmain.f()\n\t/a/b.go:5 +0x1d\n",
                "/a/b.go:5",
            ),
            (1, python, "\"a.py\", line 2"),
            (
                1,
                "Exception in thread \"main\" java.lang.Error: x\n\tat A.f(A.java:7)\n",
                "A.f(A.java:7)",
            ),
        ] {
            assert_eq!(site(code, stderr).as_deref(), Some(wanted));
            assert_eq!((site(0, stderr), site(code, "tool: bad value\n")), (None, None));
        }
    }
}
