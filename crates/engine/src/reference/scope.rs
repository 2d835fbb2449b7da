//! Whether a case may be tried at all, before any run.

use std::collections::BTreeSet;

use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_suite::{Case, Circumstance, Pattern, Scope, Suite, Test, World};
use strum::VariantArray;

use super::Reference;
use crate::interface::{Field, Interface, Name};
use crate::syntax::whole_words;

impl Reference {
    /// Whether a case is sound, in scope, and the same case for a module and a native program.
    pub fn admits(&self, case: &Case) -> bool {
        case.validate().is_ok() && stays_in_folder(case, &self.world) && self.is_in_scope(case)
    }

    /// Whether a case stays inside the scope, however it spells its options.
    pub fn is_in_scope(&self, case: &Case) -> bool {
        is_in_scope(&self.scope, &self.interface, case)
    }

    /// The scope that a suite stays in: its own, narrowed to the options, subcommands and
    /// circumstances that its visible tests use. An agent reads the scope, so hidden tests have no part in it.
    pub fn scope_of(&self, suite: &Suite) -> Scope {
        let interface = &self.interface;
        let cases = || suite.visible().flat_map(Test::cases);
        let used: BTreeSet<String> =
            cases().flat_map(|case| interface.options_used(case)).collect();
        let (options, commands): (Vec<String>, Vec<String>) =
            used.into_iter().partition(|name| name.starts_with('-'));
        let mut scope = self.scope.clone();
        scope.allow_options = Some(options);
        let is_unused = |it: &Circumstance| !cases().any(|case| it.is_in(case));
        scope.deny_circumstances = Circumstance::VARIANTS
            .iter()
            .copied()
            .filter(|it| is_unused(it) || self.scope.deny_circumstances.contains(it))
            .collect();
        let always_a_command = cases().all(|case| {
            case.args.iter().any(|arg| commands.iter().any(|name| name.as_bytes() == arg))
        });
        if !commands.is_empty() && always_a_command {
            let names: Vec<String> = commands.iter().map(|name| regex::escape(name)).collect();
            scope.require_args.extend(Pattern::try_from(format!("^({})$", names.join("|"))).ok());
        } else {
            scope
                .deny_words
                .extend(interface.commands.iter().filter(|name| !commands.contains(name)).cloned());
        }
        scope
    }
}

/// Whether a case stays inside the scope, knowing which spellings are one option.
fn is_in_scope(scope: &Scope, interface: &Interface, case: &Case) -> bool {
    let leading = scope.leading_args.len();
    let allows = |name: &Name, leads: bool| {
        let listed = |list: &[String]| {
            interface.spellings(name).iter().any(|spelling| list.contains(spelling))
        };
        let is_version = interface
            .spellings(name)
            .iter()
            .any(|spelling| matches!(spelling.as_str(), "--version" | "-version"));
        leads
            || (!listed(&scope.deny_options)
                && scope.allow_options.as_deref().is_none_or(listed)
                && (scope.allow_version || !is_version))
    };
    let texts = || {
        // A value that is glued to its option, as in `-Fjson`, is a word too.
        let values = Field::all(case, interface).into_iter().map(|field| field.get(case));
        case.args.iter().chain(case.env.keys()).map(Vec::as_slice).chain(values)
    };
    scope.leads(case)
        && !scope.deny_circumstances.iter().any(|denied| denied.is_in(case))
        && scope
            .require_args
            .iter()
            .all(|pattern| case.args.iter().any(|arg| pattern.regex().is_match(arg)))
        && !scope.deny_words.iter().any(|word| {
            !word.is_empty()
                && texts().any(|text| whole_words(text, word.as_bytes()).next().is_some())
        })
        && interface
            .parse(&case.args)
            .iter()
            .all(|part| part.names().iter().all(|name| allows(name, part.args.start < leading)))
}

/// Whether no link leads out of a case's folder, and no absolute path into it. A module's folder
/// is its root, so there `/a` and `$HOME/a` could name a file of the case.
fn stays_in_folder(case: &Case, world: &World) -> bool {
    let inside = |path: &[u8]| {
        RelPath::new(
            path.strip_prefix(b"/")?
                .iter()
                .copied()
                .skip_while(|&byte| byte == b'/')
                .collect::<Vec<u8>>(),
        )
        .ok()
    };
    let home = world.env.get("HOME").map(String::as_bytes);
    let absolute: Vec<RelPath> = case
        .args
        .iter()
        .map(Vec::as_slice)
        .chain(home)
        .filter(|_| !case.files.is_empty())
        .filter_map(inside)
        .collect();
    case.files.iter().all(|(path, entry)| {
        let leaves = matches!(entry, Entry::Link(target) if RelPath::new(target).is_err());
        !leaves && !absolute.iter().any(|named| named == path || path.is_inside(named))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(scope: &str, args: &[&str]) -> bool {
        let interface = Interface::from_text(
            " -r, --raw  raw\n -n, --null  none\n -V, --version  banner\n -d SEP  split",
        );
        is_in_scope(
            &toml::from_str(scope).unwrap(),
            &interface,
            &Case::with_args(args.iter().copied()),
        )
    }

    #[test]
    fn a_denied_option_is_out_in_every_spelling() {
        for args in [["--raw"], ["-r"], ["-nr"], ["--ra"]] {
            assert!(!admits("deny_options = ['--raw']", &args), "{args:?}");
        }
        assert!(admits("deny_options = ['--raw']", &["-dr"]));
    }

    #[test]
    fn version_banners_are_out_unless_allowed() {
        assert!(!admits("", &["-V"]));
        assert!(admits("allow_version = true", &["-V"]));
    }

    #[test]
    fn leading_arguments_are_required_and_always_allowed() {
        let scope = "leading_args = ['-r']\nallow_options = ['-n']";
        assert!(admits(scope, &["-r", "--null"]));
        assert!(!admits(scope, &["-n"]) && !admits(scope, &["-r", "-d,"]));
    }

    #[test]
    fn a_case_with_a_denied_circumstance_is_out() {
        let scope = toml::from_str("deny_circumstances = ['clock', 'stdout-full']").unwrap();
        let admits =
            |clock| is_in_scope(&scope, &Interface::default(), &Case { clock, ..Case::default() });
        assert!(admits(None) && !admits(Some(5)));
    }

    #[test]
    fn a_denied_word_must_stand_alone() {
        assert!(!admits("deny_words = ['import']", &["import \"a\""]));
        assert!(admits("deny_words = ['import']", &["important"]));
    }
}
