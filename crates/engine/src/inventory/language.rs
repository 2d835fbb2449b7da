//! What runs show of a program's language: which signs it knows, and which keywords are easily mixed up.

use std::collections::{BTreeMap, BTreeSet};

use mirrorfuzz_suite::{Case, Result};

use super::REACH;
use crate::hash::hash;
use crate::interface::{Field, Interface, Slot, rename_word, signs_in};
use crate::search::Search;
use crate::syntax::{Syntax, spliced};

/// No language takes this in the place of a sign.
pub(super) const GARBAGE: &[u8] = b"zq`@";
/// A keyword that gave the same answer as another may merely have been idle in a longer script.
const MOST_WORDS: usize = 3;

/// The fields of a case that hold its script: the first operand where the plainest case has one, and else the data.
pub(super) fn script_slot(search: &Search<'_>) -> Slot {
    let case = search.plain_case();
    let is_script = |field: &Field| field.slot == Slot::Operand(0) && field.get(case) != b"-";
    let has_operand = Field::all(case, search.reference().interface()).iter().any(is_script);
    if has_operand { Slot::Operand(0) } else { Slot::Data }
}

/// Each thing in a case's script that could be a sign.
pub(super) fn signs_of(interface: &Interface, slot: Slot, case: &Case) -> Vec<Vec<u8>> {
    let fields = Field::all(case, interface).into_iter().filter(|field| field.slot == slot);
    let texts = fields.map(|field| field.get(case));
    texts.flat_map(|text| signs_in(&text[..text.len().min(REACH)])).map(|(sign, _)| sign).collect()
}

/// A case with something else wherever its script has a sign.
pub(super) fn with_other_sign(
    interface: &Interface,
    (slot, case): (Slot, &Case),
    sign: &[u8],
    other: &[u8],
) -> Case {
    let mut changed = case.clone();
    for field in Field::all(case, interface).iter().filter(|field| field.slot == slot) {
        let mut text = field.get(case).to_vec();
        let found = signs_in(&text[..text.len().min(REACH)]);
        for (_, place) in found.into_iter().rev().filter(|(found, _)| found == sign) {
            text = spliced(&text, place, other);
        }
        field.set(&mut changed, text);
    }
    changed
}

/// The signs of the docs that work in some script, where the program complains of garbage.
pub(super) fn known_signs(search: &Search<'_>, slot: Slot) -> Result<Vec<Vec<u8>>> {
    let interface = search.reference().interface();
    let forms = &interface.vocabulary.forms;
    let mut open = BTreeSet::from_iter(forms.list.iter().filter_map(|form| forms.sign_of(form)));
    let mut known = Vec::new();
    for example in search.examples().iter().filter(|example| example.is_quiet) {
        if open.is_empty() {
            break;
        }
        for sign in signs_of(interface, slot, &example.case) {
            if open.remove(&sign) {
                let spoilt = with_other_sign(interface, (slot, &example.case), &sign, GARBAGE);
                let outcome = search.run_sized(&spoilt)?.outcome;
                known.extend((!interface.conventions.is_quiet(&spoilt, &outcome)).then_some(sign));
            }
        }
    }
    Ok(known)
}

/// For each keyword, those that gave the same answer in its place, as `round` and `floor` do on whole numbers.
pub(super) fn lookalikes(search: &Search<'_>, slot: Slot) -> BTreeMap<Vec<u8>, Vec<Vec<u8>>> {
    let interface = search.reference().interface();
    let mut groups: BTreeMap<u64, BTreeSet<&[u8]>> = BTreeMap::new();
    for example in search.examples().iter().filter(|example| example.is_quiet) {
        let mut fields = Field::all(&example.case, interface);
        fields.retain(|field| field.slot == slot);
        let words = fields
            .iter()
            .flat_map(|field| Vec::from_iter(Syntax::new(field.get(&example.case)).words()));
        let words = Vec::from_iter(words.filter(|word| interface.is_keyword(word)));
        for &word in words.iter().filter(|_| words.len() <= MOST_WORDS) {
            let mut blank = example.case.clone();
            rename_word(&mut blank, &fields, word, b"_");
            groups.entry(hash((&blank, &example.outcome))).or_default().insert(word);
        }
    }
    let mut lookalikes: BTreeMap<Vec<u8>, Vec<Vec<u8>>> = BTreeMap::new();
    for group in groups.values() {
        for &word in group {
            let others = group.iter().filter(|&&other| other != word).map(|other| other.to_vec());
            lookalikes.entry(word.to_vec()).or_default().extend(others);
        }
    }
    lookalikes
}
