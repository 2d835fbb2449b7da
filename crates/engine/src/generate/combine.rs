//! Makes one case of the parts of others, with none of the damage that a mutation does.

use fastrand::Rng;
use mirrorfuzz_suite::Case;

use super::pool::Shelf;
use super::text::{TextEdit, TextEditor};
use super::{Field, Generator, Slot, pick};

/// What sets statements, or the items of a list, apart in most languages.
const JOINTS: [&[u8]; 3] = [b"\n", b"; ", b", "];

impl Generator<'_> {
    /// A case with one text changed as a person might change it: a piece that has worked elsewhere
    /// takes the place of another, or is joined on. Its data stays as it is, unless `in_data`.
    pub fn recombine(&self, case: &Case, in_data: bool, rng: &mut Rng) -> Option<Case> {
        use TextEdit::{Join, Substitute, Swap, Wrap};
        let mut fields = Field::all(case, self.interface);
        fields.retain(|field| {
            field.slot == Slot::Operand(0)
                || in_data && field.slot == Slot::Data && !field.get(case).is_empty()
        });
        let field = pick(&fields, rng)?;
        let edit = *pick(&[Substitute, Substitute, Swap, Join, Wrap], rng)?;
        let text =
            TextEditor { generator: *self, slot: field.slot, rng }.apply(edit, field.get(case))?;
        let mut case = case.clone();
        field.set(&mut case, text);
        Some(case)
    }

    /// A case that does what two others do: it has the options of both, and their texts joined.
    pub fn join(&self, first: &Case, second: &Case, rng: &mut Rng) -> Case {
        let (mut case, theirs) = (first.clone(), Field::all(second, self.interface));
        for field in Field::all(first, self.interface) {
            let texts = theirs
                .iter()
                .filter(|other| other.slot == field.slot)
                .map(|other| other.get(second));
            let (own, other) =
                (field.get(first), texts.max_by_key(|text| text.len()).unwrap_or_default());
            let joint = match field.slot {
                _ if own == other || other.is_empty() => continue,
                Slot::Data if own.is_empty() && !first.files.is_empty() => continue,
                Slot::Data if own.ends_with(b"\n") || own.is_empty() => b"",
                Slot::Data => JOINTS[0],
                Slot::Operand(0) => match JOINTS.get(rng.usize(..=JOINTS.len())) {
                    Some(joint) => joint,
                    None => {
                        self.memory.pool.pick_own(field.slot, Shelf::Joint, rng).unwrap_or(b" ")
                    }
                },
                _ => continue,
            };
            field.set(&mut case, [own, joint, other].concat());
        }
        let used = self.interface.flags_of(first);
        for part in self.interface.parse(&second.args) {
            if part.flags().any(|flag| !used.contains(&flag)) {
                self.interface.borrow_option(&mut case, second, &part, rng);
            }
        }
        case.env.extend(second.env.clone());
        case
    }
}
