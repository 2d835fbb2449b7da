//! Puts options into a command line, and takes them out.

use fastrand::Rng;
use mirrorfuzz_suite::Case;

use super::{Interface, Name, Part, Role, Takes};

impl Interface {
    /// Puts an option before the first operand, where every parser accepts it.
    pub fn insert_option(&self, case: &mut Case, args: Vec<Vec<u8>>, rng: &mut Rng) {
        let places = self.places_for_option(case);
        let at = places[rng.usize(..places.len())];
        case.args.splice(at..at, args);
    }

    /// The same, but after the other options, where it has the last word.
    pub fn append_option(&self, case: &mut Case, args: Vec<Vec<u8>>) {
        let at = self.places_for_option(case).pop().unwrap_or(0);
        case.args.splice(at..at, args);
    }

    fn places_for_option(&self, case: &Case) -> Vec<usize> {
        let parts = self.parse(&case.args);
        let first = parts
            .iter()
            .position(|part| matches!(part.role, Role::Command(_)))
            .map_or(0, |command| command + 1);
        let last =
            first + parts[first..].iter().take_while(|part| !part.names().is_empty()).count();
        let start = |index| parts.get(index).map_or(case.args.len(), |part: &Part| part.args.start);
        (first..=last).map(start).collect()
    }

    /// Gives a case one of the options of `other`, with any file that it names.
    pub fn borrow_option(&self, case: &mut Case, other: &Case, option: &Part, rng: &mut Rng) {
        let args = &other.args[option.args.clone()];
        let named = other
            .files
            .iter()
            .filter(|(path, _)| args.iter().any(|arg| arg.ends_with(path.as_bytes())));
        case.files.extend(named.map(|(path, entry)| (path.clone(), entry.clone())));
        self.insert_option(case, args.to_vec(), rng);
    }

    /// A flag in one of its spellings, and its value as people write it.
    pub fn spell_plainly(&self, flag: usize, value: Option<&[u8]>, rng: &mut Rng) -> Vec<Vec<u8>> {
        let flag = &self.flags[flag];
        let spelling = flag.spellings[rng.usize(..flag.spellings.len())].as_bytes();
        let Some(value) = value else { return vec![spelling.to_vec()] };
        let is_long = spelling.len() > 2;
        let is_usual = match is_long {
            // A program whose docs never show `--name=value` may not take it.
            true => self.attaches_values && rng.bool(),
            false => value.first().is_some_and(u8::is_ascii_digit) && rng.u8(..5) == 0,
        };
        if flag.takes == Takes::Optional || value.starts_with(b"-") || is_usual {
            vec![[spelling, if is_long { b"=" } else { b"" }, value].concat()]
        } else {
            vec![spelling.to_vec(), value.to_vec()]
        }
    }

    /// The same as the docs write it, which is the only way that some programs take.
    pub fn spell_as_shown(&self, flag: usize, value: Option<&[u8]>) -> Vec<Vec<u8>> {
        match (self.flags[flag].label(), value) {
            (label, Some(value)) if self.attaches_values && label.starts_with("--") => {
                vec![[label.as_bytes(), b"=", value].concat()]
            }
            _ => self.spell_plainly(flag, value, &mut Rng::with_seed(0)),
        }
    }

    /// The flags that a case uses, in order.
    pub fn flags_of(&self, case: &Case) -> Vec<usize> {
        self.parse(&case.args).iter().flat_map(Part::flags).collect()
    }

    /// A case that gives a flag more than once, without each use in turn that stands alone.
    pub fn without_one_use(&self, case: &Case, flag: usize) -> Vec<Case> {
        let uses = self.flags_of(case).into_iter().filter(|&used| used == flag).count();
        let without = |part: &Part| {
            let mut case = case.clone();
            case.args.drain(part.args.clone());
            case
        };
        let parts = self.parse(&case.args);
        parts.iter().filter(|part| uses > 1 && part.flags().eq([flag])).map(without).collect()
    }

    /// A case without any use of a flag, even in a cluster such as `-dc`.
    pub fn without_flag(&self, case: &Case, flag: usize) -> Case {
        let mut case = case.clone();
        for part in self.parse(&case.args).iter().rev() {
            let (names, start) = (part.names(), part.args.start);
            let others = names.iter().filter(|name| **name != Name::Known(flag)).count();
            if others == 0 && !names.is_empty() {
                case.args.drain(part.args.clone());
                continue;
            }
            for at in (0..names.len()).rev().filter(|&at| names[at] == Name::Known(flag)) {
                if at + 1 == names.len() {
                    case.args[start].truncate(at + 1);
                    case.args.drain(start + 1..part.args.end);
                } else {
                    case.args[start].remove(at + 1);
                }
            }
        }
        case
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_leaves_a_cluster_with_its_value_and_nothing_else() {
        let interface =
            Interface::from_text("  -a  all\n  -b  brief\n  -n, --top N  the first N\n");
        let without = |spelling: &str, args: &[&str]| {
            let flag = interface.flag(spelling.as_bytes(), None).unwrap();
            let case = interface.without_flag(&Case::with_args(args.iter().copied()), flag);
            String::from_utf8(case.args.join(&b' ')).unwrap()
        };
        assert_eq!(without("-n", &["-abn", "3", "--top=4", "-an5", "file"]), "-ab -a file");
        assert_eq!(without("-a", &["-aban", "3", "-aa", "file"]), "-bn 3 file");
    }

    #[test]
    fn each_use_of_a_repeated_flag_can_be_taken_out_and_a_single_one_cannot() {
        let interface = Interface::from_text("  -e, --skip WORD  may be repeated\n");
        let without = |args: &[&str]| interface.without_one_use(&Case::with_args(args.to_vec()), 0);
        assert!(interface.flags[0].may_repeat() && without(&["-e", "a"]).is_empty());
        assert_eq!(
            without(&["-e", "a", "--skip=b"]),
            [Case::with_args(["--skip=b"]), Case::with_args(["-e", "a"])]
        );
    }
}
