//! Seeded cases for the sample, made without the search, so that tests of other parts stand alone.

use std::collections::BTreeSet;

use mirrorfuzz::{Case, Program, World};
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_programs::sample;
use mirrorfuzz_suite::{Step, Test};

const OPTIONS: &str = "-f 1|-f2|--field=3|-f 1 -s 3|-f 2 --sum 3|-i|-H|-c #|-l|-m 1|--min=-3|-S key|\
    --sort input|-r|-n 2|-p|-b 7|-g|-t|-ptg|-F csv|--format json|-o out.txt";
const WORDS: &str = "pear Pear apple fig Zurich Oslo cocoa lemon walnut barley quince #note";
const NUMBERS: &str = "1 7 12 350 4.5 -0.75 1200 -123456 98765.43 0";

/// Arguments and fields at the edges of the manual.
const ODD_OPTIONS: &str = "-d ,|-d tab|-d=|-d ab|--|-|--top|--total=|-tx|--=|---|-n 00001|-n0|-f 99|-f 100|\
    -b 60|-m 1.234|-m -0|-hx|--help=1|-V|missing|.|..|/|in.txt/|/dev/stdin|/dev/null|-o -|-o .|-o no/x|\
    -o in.txt|-o /dev/stderr|--output=|--comment=";
const ODD_FIELDS: [&[u8]; 14] = [
    b"\"",
    b"\\",
    b"a,b",
    b"\r",
    b"\0",
    b"\xff\xfe",
    b"\x1f",
    b"\t",
    b"",
    b"1.",
    b"-",
    b"499999999999",
    b"999999999999.99",
    b"1000000000000",
];

/// `count` distinct cases. With `odd`, many are faulty or hold bytes that are not text.
pub fn generated(seed: u64, count: usize, odd: bool) -> Vec<Case> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut cases = BTreeSet::new();
    while cases.len() < count {
        let mut case = Case::default();
        for _ in 0..random.usize(..5) {
            let options = if odd && random.u8(..4) == 0 { ODD_OPTIONS } else { OPTIONS };
            case.args.extend(pick(&mut random, options, '|').split(' ').map(Vec::from));
        }
        let text = lines(&mut random, odd);
        if random.bool() {
            case.stdin = text;
        } else {
            case.args.push("in.txt".into());
            case.files.insert(RelPath::new("in.txt").unwrap(), Entry::File(text));
        }
        cases.insert(case);
    }
    let mut cases = Vec::from_iter(cases);
    random.shuffle(&mut cases);
    cases
}

/// A visible test of each case.
pub fn record(oracle: &Program, cases: Vec<Case>) -> Vec<Test> {
    let test = |case| {
        let expected = oracle.run(&case, &World::new(sample::NAME)).unwrap().outcome;
        Test::new(vec![Step { case, expected }])
    };
    cases.into_iter().map(test).collect()
}

fn lines(random: &mut fastrand::Rng, odd: bool) -> Vec<u8> {
    let mut text = Vec::new();
    for _ in 0..random.usize(1..6) {
        for (list, end) in [(WORDS, b' '), (WORDS, b' '), (NUMBERS, b'\n')] {
            match odd && random.u8(..6) == 0 {
                true => text.extend(random.choice(ODD_FIELDS).unwrap()),
                false => text.extend(pick(random, list, ' ').bytes()),
            }
            text.push(end);
        }
    }
    text.truncate(text.len() - usize::from(odd && random.bool()));
    text
}

fn pick<'a>(random: &mut fastrand::Rng, list: &'a str, separator: char) -> &'a str {
    random.choice(list.split(separator).collect::<Vec<_>>()).unwrap()
}
