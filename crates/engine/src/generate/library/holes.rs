//! Fills the holes in a piece of ordinary data with names, numbers and sentences.

use fastrand::Rng;

const NOUNS: &str = "apple basket bridge candle castle cloud coffee engine forest garden harbour island kettle \
    ladder lantern letter market meadow mirror orange pencil pepper pillow river rocket saddle signal stone summer \
    table ticket tunnel valley wagon walnut window winter fox oak map key cup";
const ADJECTIVES: &str =
    "quiet small bright heavy early golden narrow empty gentle rusty old new red green blue";
const VERBS: &str = "carries follows opens finds moves covers joins counts passes hides";
const PEOPLE: &str =
    "Ada Amir Bea Carlos Chen Dana Emil Fatima Grace Hugo Ines Jon Kira Luis Mina Noor Olga Piet";
const CITIES: &str = "Oslo Lima Cairo Perth Quito Turin Osaka Leeds Accra Porto Dublin Austin";
const NAMES: &str =
    "count total name item value index result limit path size line level width status";
const FOREIGN: &str = "café naïve Zürich señor Ångström façade Straße Łódź привет мир γειά 東京 日本語 한글 € £ © — … 😀";

/// A plain English word.
pub fn word(rng: &mut Rng) -> &'static str {
    one_of(NOUNS, rng)
}

/// Whether it is one of the words with which holes are filled.
pub fn is_filler(word: &[u8]) -> bool {
    let lists = [NOUNS, ADJECTIVES, VERBS, PEOPLE, CITIES, NAMES];
    lists.iter().flat_map(|list| list.split(' ')).any(|filler| filler.as_bytes() == word)
}

/// A whole number of one to `digits` digits, each length as likely as any other.
pub fn number(digits: u32, rng: &mut Rng) -> u64 {
    let low = 10_u64.pow(rng.u32(..digits));
    rng.u64(if low == 1 { 0 } else { low }..low * 10)
}

fn one_of(list: &'static str, rng: &mut Rng) -> &'static str {
    let words = list.split(' ');
    words.clone().nth(rng.usize(..words.count())).unwrap_or_default()
}

/// The text with each `‹hole›` filled. `‹a|b›` is one of the two, and `‹again›` is the last `‹name›`.
pub(super) fn fill(text: &str, rng: &mut Rng) -> Vec<u8> {
    let (mut filled, mut name) = (Vec::new(), "item");
    for (index, part) in text.split(['‹', '›']).enumerate() {
        match part {
            _ if index % 2 == 0 => filled.extend(part.bytes()),
            "name" | "again" => {
                name = if part == "name" { one_of(NAMES, rng) } else { name };
                filled.extend(name.bytes());
            }
            _ => filled.extend(value(part, rng)),
        }
    }
    filled
}

fn value(hole: &str, rng: &mut Rng) -> Vec<u8> {
    let text = match hole {
        "word" => word(rng).into(),
        "adjective" => one_of(ADJECTIVES, rng).into(),
        "verb" => one_of(VERBS, rng).into(),
        "person" => one_of(PEOPLE, rng).into(),
        "city" => one_of(CITIES, rng).into(),
        "foreign" => one_of(FOREIGN, rng).into(),
        "ext" => one_of("txt png csv html log", rng).into(),
        "group" => one_of("A A B B C a b", rng).into(),
        "digit" => rng.u8(1..10).to_string(),
        "int" => rng.u8(..100).to_string(),
        "number" => number(6, rng).to_string(),
        "large" => number(13, rng).to_string(),
        "signed" => format!("{}{}", if rng.u8(..3) == 0 { "-" } else { "" }, number(4, rng) + 1),
        "price" => format!("{}.{:02}", number(3, rng), rng.u8(..100)),
        "decimal" => format!("{}.{}", rng.i32(-99..1000), number(5, rng)),
        "size" => "‹int›‹|.5|.25›‹K|M|G|T|Ki|Mi|Gi›".into(),
        "date" => format!("{}-{:02}-{:02}", rng.u16(1995..2024), rng.u8(1..=12), rng.u8(1..=28)),
        "time" => format!("{:02}:{:02}:{:02}", rng.u8(..24), rng.u8(..60), rng.u8(..60)),
        "path" => "/‹usr|var|home|srv›/‹word›/‹name›.‹ext›".into(),
        "phrase" => "‹the|a|one|every› ‹adjective› ‹word›".into(),
        "sentence" => {
            "‹person› ‹verb› ‹phrase›‹ near|, and then| with| in› ‹phrase›‹.|.|.|!|?›".into()
        }
        "json" => json(rng).into(),
        choices => {
            let choices = Vec::from_iter(choices.split('|'));
            choices[rng.usize(..choices.len())].into()
        }
    };
    if text.contains('‹') { fill(&text, rng) } else { text.into_bytes() }
}

fn json(rng: &mut Rng) -> &'static str {
    const VALUES: [&str; 14] = [
        "‹int›",
        "‹signed›",
        "‹decimal›",
        "‹large›",
        "‹true|false|null›",
        "\"‹word›\"",
        "\"‹phrase›\"",
        "\"‹foreign›\"",
        r#""‹word›‹\n|\t|\"|\\|\u00e9|/|<b>&›‹word›""#,
        "‹[]|{}|\"\"|1e3|2.5e-3|0.0›",
        "[‹int›, ‹int›, ‹int›]",
        "[‹json›, ‹json›]",
        r#"{"‹name›": ‹json›}"#,
        r#"{"‹word›‹| id|-2|_at›": ‹json›, "‹name›": ‹int›}"#,
    ];
    VALUES[rng.usize(..VALUES.len())]
}
