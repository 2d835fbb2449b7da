//! The pieces of each kind of text. Those of the longer kinds are files, divided by lines of `%%`.

use fastrand::Rng;

use super::Kind;

/// The columns that a table may have: a heading, and what stands below it.
const LABELS: [(&str, &str); 7] = [
    ("name", "‹person›"),
    ("city", "‹city›"),
    ("item", "‹word›"),
    ("group", "‹group›"),
    ("group", "‹group›"),
    ("date", "‹date›"),
    ("file", "‹path›"),
];
const FIGURES: [(&str, &str); 7] = [
    ("age", "‹int›"),
    ("rank", "‹digit›"),
    ("count", "‹number›"),
    ("bytes", "‹large›"),
    ("price", "‹price›"),
    ("change", "‹signed›"),
    ("score", "‹decimal›"),
];

const RECORD: &str = r#"{"id": ‹number›, "name": "‹person›", "active": ‹true|false›, "tags": ["‹word›", "‹word›"], "‹name›s": ‹json›}"#;

/// A text is its head, any number of its pieces with `between` them, and its tail.
pub(super) struct Shape {
    pub head: String,
    pub pieces: Vec<String>,
    pub between: &'static str,
    pub tail: String,
}

impl Shape {
    /// A shape for one file, unless the kind is binary.
    pub fn of(kind: Kind, rng: &mut Rng) -> Option<Self> {
        let mut one_of = |lines: &[&str]| Self::lines(&[lines[rng.usize(..lines.len())]]);
        Some(match kind {
            Kind::Prose => Self::lines(&[
                "‹sentence›",
                "‹sentence› ‹sentence›",
                "‹sentence›\n",
                "‹  |\t›‹phrase›, ‹int› ‹word›s (‹city›)‹| ›",
                "\"Hello,\" said ‹person›; it's ‹time› on ‹date›.",
            ]),
            Kind::Unicode => Self::lines(&["‹foreign› ‹word› ‹foreign›", "‹sentence› ‹foreign›"]),
            Kind::Words => {
                one_of(&["‹word›", "‹person›", "‹city›", "‹adjective› ‹word›", "‹word›‹int›"])
            }
            Kind::Paths => one_of(&["‹path›", "‹word›/‹name›.‹ext›", "‹person›\t‹path›"]),
            Kind::Grid => one_of(&["‹int›\t‹int›\t‹price›", "‹digit›\t‹signed›\t‹int›\t‹decimal›"]),
            Kind::Numbers => one_of(&[
                "‹int›",
                "‹number›",
                "‹large›",
                "‹large›",
                "‹signed›",
                "‹price›",
                "‹decimal›",
                "‹size›",
            ]),
            Kind::Csv => Self::table(",", rng),
            Kind::Tsv => Self::table("\t", rng),
            Kind::Columns => Self::table([" ", " ", "  ", " ‹| |   ›"][rng.usize(..4)], rng),
            Kind::Log => one_of(&[
                "‹date› ‹time› ‹INFO|INFO|WARN|ERROR|DEBUG› [‹word›] ‹sentence›",
                "10.0.‹digit›.‹int› - - [‹date›:‹time›] \"‹GET|GET|POST› ‹path›\" ‹200|200|301|404|500› ‹number›",
            ]),
            Kind::Config => Self::lines(&[
                "\n[‹word›]",
                "# ‹sentence›",
                "‹name› = ‹number›",
                "‹word›=‹yes|no›",
                "‹name›_dir = ‹path›",
            ]),
            Kind::Json => match rng.u8(..3) {
                0 => Self::list("[", RECORD, ",\n ", "]\n"),
                1 => Self::list(
                    "{\n  \"name\": \"‹word›\",\n  \"items\": [\n    ",
                    RECORD,
                    ",\n    ",
                    "\n  ]\n}\n",
                ),
                _ => Self::list("[", "‹json›", ", ", "]\n"),
            },
            Kind::JsonLines => one_of(&[RECORD, "‹json›"]),
            Kind::Html => Self::from_file(include_str!("html.txt")),
            Kind::C => Self::from_file(include_str!("c.txt")),
            Kind::Yaml => Self::from_file(include_str!("yaml.txt")),
            Kind::Markdown => Self::from_file(include_str!("markdown.txt")),
            Kind::Xml => Self::from_file(include_str!("xml.txt")),
            Kind::Cpp => Self::from_file(include_str!("cpp.txt")),
            Kind::JavaScript => Self::from_file(include_str!("javascript.txt")),
            Kind::Sql => Self::from_file(include_str!("sql.txt")),
            Kind::Shell => Self::from_file(include_str!("shell.txt")),
            Kind::Python => Self::from_file(include_str!("python.txt")),
            Kind::Records | Kind::Bytes => return None,
        })
    }

    fn list(head: &str, piece: &str, between: &'static str, tail: &str) -> Self {
        Self { head: head.into(), pieces: vec![piece.into()], between, tail: tail.into() }
    }

    fn lines(lines: &[&str]) -> Self {
        Self {
            pieces: lines.iter().map(|&line| line.into()).collect(),
            ..Self::list("", "", "\n", "\n")
        }
    }

    /// A file's first part is the head, and its last the tail.
    fn from_file(text: &str) -> Self {
        let mut pieces = Vec::from_iter(text.split("%%\n").map(String::from));
        let (head, tail) = (pieces.remove(0), pieces.pop().unwrap_or_default());
        Self { head, pieces, between: "", tail }
    }

    /// Up to two columns of labels and then some of figures, under headings or not.
    fn table(separator: &str, rng: &mut Rng) -> Self {
        let mut columns = Vec::from_iter(
            (0..[0, 1, 1, 1, 2][rng.usize(..5)]).map(|_| LABELS[rng.usize(..LABELS.len())]),
        );
        let count = rng.usize(2..=3);
        columns.extend(rng.choose_multiple(FIGURES, count));
        let (headings, cells): (Vec<&str>, Vec<&str>) = columns.into_iter().unzip();
        let head = if rng.u8(..3) == 0 { headings.join(separator) + "\n" } else { String::new() };
        Self::list(&head, &cells.join(separator), "\n", "\n")
    }
}
