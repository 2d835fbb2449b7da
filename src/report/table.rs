//! Rows of text, for the terminal, a page or a spreadsheet.

use std::fmt::Display;

use mirrorfuzz_suite::text::one_line;

use super::document::Tone;

/// A header and rows. A column of figures is aligned to the right, and an empty one is left out.
#[derive(Clone, Debug)]
pub struct Table {
    pub(super) header: Row,
    pub(super) rows: Vec<Row>,
    /// How many rows a terminal shows.
    pub(super) shown: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Row {
    pub cells: Vec<String>,
    /// What a page draws in the columns of these names.
    pub bars: Vec<(&'static str, Bar)>,
    /// The heading of the section that its first cell leads to.
    pub link: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Bar {
    /// How much of the track it fills, from 0 to 1.
    pub share: f64,
    /// The ends of an interval to draw across it.
    pub interval: Option<(f64, f64)>,
    pub tone: Tone,
}

impl Table {
    pub fn new(header: impl IntoIterator<Item: Display>) -> Self {
        Self { header: Row::new(header), rows: Vec::new(), shown: usize::MAX }
    }

    /// Adds a row. Cells that are missing are empty.
    pub fn row(&mut self, cells: impl IntoIterator<Item: Display>) {
        let mut row = Row::new(cells);
        row.cells.resize(self.header.cells.len(), String::new());
        self.rows.push(row);
    }

    pub(super) fn row_of(&mut self, cells: &[&dyn Display]) -> &mut Row {
        self.row(cells);
        self.rows.last_mut().expect("a row was just added")
    }

    /// Comma-separated values, in which no cell can be taken for a formula.
    pub(super) fn csv(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for row in std::iter::once(&self.header).chain(&self.rows) {
            let cells = row.cells.iter().map(|cell| one_line(cell.as_bytes())).map(|cell| {
                let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
                if is_formula { format!("'{cell}") } else { cell }
            });
            writer.write_record(cells).expect("rows are of one length, and memory cannot fail");
        }
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
    }

    /// The index of each column in which the first `rows` have something, and whether that is figures.
    pub(super) fn columns(&self, rows: usize) -> Vec<(usize, bool)> {
        let is_figure = |cell: &String| {
            let fits = |c: char| c.is_ascii_digit() || " .,%()-/".contains(c);
            cell.starts_with(|c: char| c.is_ascii_digit())
                && cell.replace(" of ", "").chars().all(fits)
        };
        let columns = (0..self.header.cells.len()).filter_map(|at| {
            let cells = self.rows.iter().take(rows).map(|row| &row.cells[at]);
            let mut filled = cells.filter(|cell| !cell.is_empty()).peekable();
            filled.peek().is_some().then(|| (at, filled.all(is_figure)))
        });
        columns.collect()
    }
}

impl Row {
    fn new(cells: impl IntoIterator<Item: Display>) -> Self {
        Self { cells: cells.into_iter().map(|cell| cell.to_string()).collect(), ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_stays_text_in_a_spreadsheet_and_a_terminal() {
        let mut table = Table::new(["name", "tests"]);
        table.row(["=cmd|'x',\"y\"", "7"]);
        table.row(["\x1b[2J\n", "12"]);
        assert_eq!(table.csv(), "name,tests\n\"'=cmd|'x',\"\"y\"\"\",7\n\\x1b[2J\\n,12\n");
        assert!(table.to_string().ends_with("\n=cmd|'x',\"y\"      7\n\\x1b[2J\\n        12"));
    }
}
