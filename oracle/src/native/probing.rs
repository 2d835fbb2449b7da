//! What is asked of a probed program's runtime for one run, and what it reports.

/// What a run does beside counting its edges.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) struct Probing {
    /// One server can be copied for many cases.
    pub forks: bool,
    /// It logs what it compares.
    pub logs: bool,
    /// It exits after one more than this many.
    pub most_comparisons: u64,
    pub patch: Patch,
}

/// Bytes that replace some of the program's code. By default there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Patch {
    /// Where they go, from the first counter.
    pub at: i64,
    pub length: usize,
    pub bytes: [u8; 16],
}

/// As the program wrote them, and so to be read with care.
#[derive(Debug, Default)]
pub(crate) struct Readings {
    pub comparisons: u64,
    /// For each counter that is not 0, four bytes: its value, and its number.
    pub hits: Vec<u8>,
    /// Records, each of a kind, two lengths, and two operands of those lengths.
    pub log: Vec<u8>,
}
