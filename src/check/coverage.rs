//! Charts a module's edges, functions and lines, and counts those of the program's own that tests reach.
//!
//! Three things skew the figures. An optimized module has fewer lines than gcov counts, although about
//! the same share is reached. A line whose whole code is inlined from a library is that library's,
//! which in Rust leaves out many. And most edges of a Go module check bounds or resume a goroutine.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::origin::{self, Basis, Origin};
use mirrorfuzz_oracle::probes::Probes;
use mirrorfuzz_oracle::wasm::{DefectSite, Line, SourceMap};
use serde::Serialize;

use super::Share;
use super::pattern::{Filter, Matched};
use super::replay::Passed;
use crate::{Error, Result};

/// What a suite reaches of the program's own code.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// How that code was told from the rest.
    pub basis: Basis,
    /// Its edges: each function's entry, and each way out of a branch.
    pub edges: Share,
    /// Its functions, as they are after inlining.
    pub functions: Share,
    /// Its source lines that have code, if the module has line tables.
    pub lines: Option<Share>,
    /// The edges and the lines that the hidden tests reach alone.
    pub hidden_edges: Share,
    pub hidden_lines: Option<Share>,
    /// The edges of the whole module, by whose they are.
    pub by_origin: BTreeMap<Origin, Share>,
    /// Each of its source files, by path.
    pub files: Vec<FileCoverage>,
    /// Each of its functions, in the module's order.
    pub by_function: Vec<FunctionCoverage>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileCoverage {
    /// The path that the compiler recorded.
    pub path: String,
    pub lines: Share,
    /// The first and last line of each stretch in which no line is reached.
    pub unreached: Vec<[u32; 2]>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FunctionCoverage {
    /// Its name, or else its index.
    pub name: String,
    /// Where it starts, as `file:line`, if that is known.
    pub place: Option<String>,
    pub edges: Share,
}

/// A program with probes, and whose each part of it is.
pub(crate) struct Chart<'a> {
    pub probed: &'a Probes,
    pub is_native: bool,
    filter: Filter,
    basis: Basis,
    map: Cow<'a, SourceMap>,
    files: Vec<Part>,
    /// By index in the module.
    functions: BTreeMap<u32, (Part, Range<u32>)>,
    pub by_edge: Vec<Origin>,
}

/// A file or a function.
struct Part {
    name: String,
    origin: Origin,
    matched: Matched,
}

impl Part {
    fn all(names: Vec<String>, origins: Vec<Origin>, filter: &Filter) -> Vec<Self> {
        let parts: Vec<(String, Origin)> = names.into_iter().zip(origins).collect();
        let matched = filter.matched(&parts);
        let part = |((name, origin), matched)| Self { name, origin, matched };
        parts.into_iter().zip(matched).map(part).collect()
    }
}

impl<'a> Chart<'a> {
    /// The chart of a reference, if it has probes.
    pub fn of(reference: &'a Reference, filter: Filter) -> Result<Option<Self>> {
        let oracle = reference.oracle();
        let Some(probed) = reference.probed()? else { return Ok(None) };
        let (program, map) = (oracle.entry().unwrap_or(oracle.name()), probed.source_map()?);
        let paths: Vec<String> = map.files().iter().map(|path| origin::tidy(path)).collect();
        let origins = origin::of_files(&paths, program);
        let files = Part::all(paths, origins, &filter);

        let mut spans: BTreeMap<u32, Range<u32>> = BTreeMap::new();
        for edge in 0..probed.edge_count() as u32 {
            spans.entry(probed.function_of(edge)).or_insert(edge..edge).end = edge + 1;
        }
        let mut origins = Vec::from_iter(origin::of_program(oracle, probed).into_values());
        let basis = if files.iter().any(|file| file.origin == Origin::Own || file.matched.included)
        {
            // What has no lines in such a module was compiled apart from the program.
            origins.fill(Origin::Runtime);
            Basis::Paths
        } else if origins.contains(&Origin::Own) {
            Basis::Names
        } else {
            origins.fill(Origin::Own);
            Basis::Nothing
        };
        let names = spans.keys().map(|&index| match probed.function_name(index) {
            None | Some("") => format!("function {index}"),
            Some(name) => name.to_owned(),
        });
        let parts = Part::all(names.collect(), origins, &filter);
        let functions = spans.keys().copied().zip(parts.into_iter().zip(spans.values().cloned()));
        let functions = functions.collect();

        let is_native = reference.has_probed_copy();
        let mut chart =
            Self { probed, is_native, filter, basis, map, files, functions, by_edge: Vec::new() };
        chart.by_edge =
            chart.functions.values().flat_map(|(part, edges)| chart.origins(part, edges)).collect();
        if !chart.by_edge.contains(&Origin::Own) {
            return Err(Error::bad_input(
                "--include and --exclude leave none of the oracle's code; \
                 without them, `--all` lists its files and functions",
            ));
        }
        Ok(Some(chart))
    }

    /// The origin of each of a function's edges. An edge is the program's if any of its lines is.
    fn origins(&self, function: &Part, edges: &Range<u32>) -> Vec<Origin> {
        let by_lines =
            |edge| self.lines_of(edge).iter().map(|&line| self.origin(function, Some(line))).min();
        let mut last = edges.clone().find_map(by_lines).unwrap_or(self.origin(function, None));
        let with_neighbours = edges.clone().map(|edge| {
            last = by_lines(edge).unwrap_or(last);
            last
        });
        with_neighbours.collect()
    }

    fn lines_of(&self, edge: u32) -> &[Line] {
        if self.basis == Basis::Paths { self.map.lines_of(edge) } else { &[] }
    }

    /// Whose a piece of a function is, once the patterns have had their say.
    fn origin(&self, function: &Part, line: Option<Line>) -> Origin {
        let file = line.map(|line| &self.files[line.file as usize]);
        let by_rule = file.unwrap_or(function).origin;
        let matched = file.map(|file| file.matched);
        match (self.filter.counts(matched, function.matched, by_rule == Origin::Own), by_rule) {
            (true, _) => Origin::Own,
            (false, Origin::Own) => Origin::Excluded,
            (false, other) => other,
        }
    }

    fn line_of(&self, site: &DefectSite) -> Option<Line> {
        self.map.line_at(site.offset).filter(|_| self.basis == Basis::Paths)
    }

    /// The patterns that matched nothing.
    pub fn unused_patterns(&self) -> impl Iterator<Item = &str> {
        self.filter.unused()
    }

    pub fn is_go(&self) -> bool {
        self.functions.values().any(|(part, _)| part.name == origin::GO_MAIN)
    }

    /// Whose code a defect would lie in.
    pub fn origin_of(&self, site: &DefectSite) -> Origin {
        let function = self.functions.get(&site.function);
        function.map_or(Origin::Runtime, |(part, _)| self.origin(part, self.line_of(site)))
    }

    /// The name and the edges of the function in which one of the program's own sites lies.
    pub fn function_at(&self, site: &DefectSite) -> (&str, Range<u32>) {
        let (part, edges) = &self.functions[&site.function];
        (&part.name, edges.clone())
    }

    /// The file and line of a site.
    pub fn place_of(&self, site: &DefectSite) -> Option<(&str, u32)> {
        self.line_of(site).map(|line| self.place(line))
    }

    fn place(&self, line: Line) -> (&str, u32) {
        (&self.files[line.file as usize].name, line.number)
    }

    pub(super) fn coverage(&self, passed: &[Passed<'_>]) -> Coverage {
        let hidden = self.reached_by(passed.iter().filter(|it| it.test.hidden));
        Coverage {
            hidden_edges: hidden.edges,
            hidden_lines: hidden.lines,
            ..self.reached_by(passed.iter())
        }
    }

    fn reached_by<'p>(&self, passed: impl Iterator<Item = &'p Passed<'p>>) -> Coverage {
        let mut reached = vec![false; self.by_edge.len()];
        for &(edge, _) in passed.flat_map(|test| &test.steps).flat_map(|step| &step.hits) {
            reached[edge as usize] = true;
        }
        let mut by_origin: BTreeMap<Origin, Share> = BTreeMap::new();
        for (&origin, &is_reached) in self.by_edge.iter().zip(&reached) {
            by_origin.entry(origin).or_default().add(is_reached);
        }
        let mut lines: BTreeMap<&str, BTreeMap<u32, bool>> = BTreeMap::new();
        let mut by_function = Vec::new();
        for (function, edges) in self.functions.values() {
            let (mut share, mut place) = (Share::default(), None);
            for edge in edges.clone().filter(|&edge| self.by_edge[edge as usize] == Origin::Own) {
                share.add(reached[edge as usize]);
                let is_own = |line: &&Line| self.origin(function, Some(**line)) == Origin::Own;
                for (path, number) in
                    self.lines_of(edge).iter().filter(is_own).map(|&line| self.place(line))
                {
                    *lines.entry(path).or_default().entry(number).or_default() |=
                        reached[edge as usize];
                    place.get_or_insert_with(|| format!("{path}:{number}"));
                }
            }
            if share.total > 0 {
                let name = function.name.clone();
                by_function.push(FunctionCoverage { name, place, edges: share });
            }
        }
        let all_lines = Share::of(lines.values().flat_map(BTreeMap::values).copied());
        Coverage {
            basis: self.basis,
            edges: by_origin.get(&Origin::Own).copied().unwrap_or_default(),
            functions: Share::of(by_function.iter().map(|function| function.edges.count > 0)),
            lines: (all_lines.total > 0).then_some(all_lines),
            hidden_edges: Share::default(),
            hidden_lines: None,
            by_origin,
            files: lines.into_iter().map(|(path, lines)| FileCoverage::of(path, lines)).collect(),
            by_function,
        }
    }
}

impl FileCoverage {
    fn of(path: &str, lines: BTreeMap<u32, bool>) -> Self {
        let lines: Vec<(u32, bool)> = lines.into_iter().collect();
        let stretches = lines.chunk_by(|a, b| a.1 == b.1).filter(|stretch| !stretch[0].1);
        Self {
            path: path.to_owned(),
            lines: Share::of(lines.iter().map(|&(_, reached)| reached)),
            unreached: stretches
                .map(|stretch| [stretch[0].0, stretch[stretch.len() - 1].0])
                .collect(),
        }
    }
}
