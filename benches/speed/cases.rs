//! Varied cases for each program, of the size that tests have, drawn from a fixed seed.

use fastrand::Rng;
use mirrorfuzz::Case;
use mirrorfuzz_oracle::{Entry, RelPath};

pub fn draw(program: &str, count: usize) -> Vec<Case> {
    let mut rng = Rng::with_seed(1);
    (0..count).map(|_| one(program, &mut rng)).collect()
}

fn one(program: &str, rng: &mut Rng) -> Case {
    let (args, input) = match program {
        "numfmt" => {
            let options = pick(
                rng,
                &[
                    "--to=si",
                    "--to=iec",
                    "--to=iec-i --padding=N",
                    "--from=auto",
                    "--to=si --round=down",
                    "--format=%Nf",
                    "--suffix=B --to-unit=N",
                ],
            );
            (options, lines(rng, |rng| rng.u32(..1 << 30).to_string()).into())
        }
        "cal" => {
            let (year, month) = (rng.u32(1..9999), rng.u32(1..=12));
            let options = pick(rng, &["-1", "-s", "-m", "-j", "-3", "-m -w", "-v", "-n 2"]);
            let date = if rng.u8(..10) == 0 {
                format!("-y {year}")
            } else {
                format!("{options} {month} {year}")
            };
            return Case::with_args(date.split(' '));
        }
        "sed" => {
            let script = pick(
                rng,
                &[
                    "s/W/W/g",
                    "-n /W/p",
                    "Nd",
                    "y/abc/xyz/",
                    r"-E s/([a-z]+)/<\1>/N",
                    "1!G;h;$!d",
                    "/^[a-m]/s/$/W/",
                    "$aW",
                ],
            );
            (
                script,
                lines(rng, |rng| format!("{} {} {}", word(rng), word(rng), rng.u16(..))).into(),
            )
        }
        "hexyl" => {
            let options = pick(
                rng,
                &[
                    "--color=never",
                    "--plain",
                    "-n N",
                    "--border=ascii",
                    "--group-size=2",
                    "--panels=1",
                    "--base=octal",
                    "-o N",
                ],
            );
            (options, (0..rng.usize(1..96)).map(|_| rng.u8(..)).collect())
        }
        "gron" if rng.u8(..4) == 0 => {
            ("-u".into(), lines(rng, |rng| format!("json.{} = {};", word(rng), rng.u16(..))).into())
        }
        "gron" => (pick(rng, &["-m", "-c", "--json"]), json(rng).into()),
        _ => {
            let filter = pick(
                rng,
                &[
                    ".",
                    "-c map(.id+N)",
                    "-r .[].name",
                    "sort_by(.id)|.[0]",
                    "map(select(.id>N))|length",
                    "-c [.[].tags[]]|unique",
                    r#"map(.name|test("W"))"#,
                    "-c .[0]|to_entries",
                ],
            );
            (filter, json(rng).into())
        }
    };
    let mut case = Case::with_args(args.split(' '));
    if program != "numfmt" && rng.u8(..4) == 0 {
        case.args.push("input".into());
        case.files.insert(RelPath::new("input").unwrap(), Entry::File(input));
    } else {
        case.stdin = input;
    }
    case
}

/// One of several templates, with a number for each `N` and a word for each `W`.
fn pick(rng: &mut Rng, templates: &[&str]) -> String {
    let template = rng.choice(templates).unwrap();
    let fill = |c| match c {
        'N' => rng.u8(1..20).to_string(),
        'W' => word(rng),
        other => other.into(),
    };
    template.chars().map(fill).collect()
}

fn word(rng: &mut Rng) -> String {
    (0..rng.usize(1..6)).map(|_| rng.lowercase()).collect()
}

fn lines(rng: &mut Rng, mut line: impl FnMut(&mut Rng) -> String) -> String {
    (0..rng.usize(1..6)).map(|_| line(rng) + "\n").collect()
}

fn json(rng: &mut Rng) -> String {
    let record = |_| {
        let (id, name, tag) = (rng.u8(..), word(rng), word(rng));
        serde_json::json!({ "id": id, "name": name, "tags": [tag, rng.bool()] })
    };
    serde_json::Value::from_iter((0..3).map(record)).to_string()
}
