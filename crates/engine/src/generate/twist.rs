//! Puts a case into other circumstances, and leaves its texts alone.

use fastrand::Rng;
use mirrorfuzz_oracle::{Entry, RelPath, Sink, Source, TerminalSize};
use mirrorfuzz_suite::{Case, Circumstance};
use strum::VariantArray;

use super::structure::CaseEditor;
use super::{Generator, WORDS, dates, pick};
use crate::interface::Takes;

/// One change to a case's clock, streams or files. Those that most programs should be tested on come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, VariantArray)]
pub enum Twist {
    AnyTime,
    MissingFile,
    StdoutTerminal,
    /// An operand names a folder that holds its file.
    Folder,
    /// The same, with the option that makes the program go into folders.
    RecursiveFolder,
    LeapDay,
    YearEnd,
    Past2038,
    UnreadableFile,
    StdoutFull,
    StdoutClosed,
    StdinFile,
    StdinTerminal,
    ReadOnlyFile,
    ExecutableFile,
    OtherFileMode,
    ReadOnlyFolder,
    UnreadableFolder,
    OtherFolderMode,
    Symlink,
    DanglingLink,
    HardLink,
}

impl Twist {
    /// What it gives a case, unless that is only other files.
    pub fn circumstance(self) -> Option<Circumstance> {
        Some(match self {
            Self::MissingFile | Self::Folder | Self::RecursiveFolder => return None,
            Self::AnyTime | Self::LeapDay | Self::YearEnd | Self::Past2038 => Circumstance::Clock,
            Self::StdinFile => Circumstance::StdinFile,
            Self::StdinTerminal => Circumstance::StdinTerminal,
            Self::StdoutTerminal => Circumstance::StdoutTerminal,
            Self::StdoutClosed => Circumstance::StdoutClosed,
            Self::StdoutFull => Circumstance::StdoutFull,
            Self::Symlink | Self::DanglingLink => Circumstance::Symlinks,
            Self::HardLink => Circumstance::HardLinks,
            Self::UnreadableFile
            | Self::ReadOnlyFile
            | Self::ExecutableFile
            | Self::OtherFileMode
            | Self::ReadOnlyFolder
            | Self::UnreadableFolder
            | Self::OtherFolderMode => Circumstance::Modes,
        })
    }

    pub fn is_of_clock(self) -> bool {
        self.circumstance() == Some(Circumstance::Clock)
    }

    pub fn is_of_files(self) -> bool {
        use Circumstance::{HardLinks, Modes, Symlinks};
        matches!(self.circumstance(), None | Some(Modes | HardLinks | Symlinks))
    }

    pub(super) fn is_of_streams(self) -> bool {
        !self.is_of_clock() && !self.is_of_files()
    }
}

impl Generator<'_> {
    /// A case with a twist, unless it has nothing for that to work on.
    pub fn twisted(&self, case: &Case, twist: Twist, rng: &mut Rng) -> Option<Case> {
        let mut twisted = case.clone();
        CaseEditor { generator: *self, case: &mut twisted, rng }.twist(twist)?;
        twisted.attributes = twisted.attributes.of(&twisted.files);
        (twisted != *case).then_some(twisted)
    }

    /// A case with its standard input in a file, which its last operand names.
    pub fn with_input_in_file(&self, case: &Case, rng: &mut Rng) -> Option<Case> {
        let mut moved = case.clone();
        CaseEditor { generator: *self, case: &mut moved, rng }.input_to_file()?;
        Some(moved)
    }
}

/// The size of a terminal: the usual one, a common one, or any width.
pub fn any_terminal(rng: &mut Rng) -> TerminalSize {
    let (columns, rows) = match rng.u8(..6) {
        0 => return TerminalSize::default(),
        1 | 2 => [(40, 12), (60, 20), (100, 30), (132, 43), (200, 50)][rng.usize(..5)],
        _ => (rng.u16(20..240), TerminalSize::default().rows),
    };
    TerminalSize { columns, rows }
}

impl CaseEditor<'_, '_> {
    /// Makes any one twist of a sort.
    pub(super) fn any_twist(&mut self, is_of_sort: fn(Twist) -> bool) -> Option<()> {
        let twists = Vec::from_iter(Twist::VARIANTS.iter().copied().filter(|&it| is_of_sort(it)));
        let twist = *pick(&twists, self.rng)?;
        self.twist(twist)
    }

    fn twist(&mut self, twist: Twist) -> Option<()> {
        let Self { case, rng, .. } = self;
        match twist {
            Twist::AnyTime => case.clock = Some(dates::any_time(rng)),
            Twist::LeapDay => case.clock = Some(dates::leap_day(rng)),
            Twist::YearEnd => case.clock = Some(dates::year_end(rng)),
            Twist::Past2038 => case.clock = Some(dates::past_2038(rng)),
            Twist::StdinFile => case.streams.stdin = Source::File,
            Twist::StdinTerminal => case.streams.stdin = Source::Terminal,
            Twist::StdoutTerminal => case.streams.stdout = Sink::Terminal(any_terminal(rng)),
            Twist::StdoutClosed => case.streams.stdout = Sink::Closed,
            Twist::StdoutFull => case.streams.stdout = Sink::Full,
            Twist::ReadOnlyFile => self.set_file_mode(&[0o444, 0o444, 0o400])?,
            Twist::ExecutableFile => self.set_file_mode(&[0o755, 0o755, 0o700])?,
            Twist::OtherFileMode => self.set_file_mode(&[0o600, 0o640, 0o664, 0o666])?,
            Twist::UnreadableFile => self.set_file_mode(&[0o000, 0o200])?,
            Twist::ReadOnlyFolder => self.set_folder_mode(&[0o555])?,
            Twist::OtherFolderMode => self.set_folder_mode(&[0o700, 0o750, 0o777, 0o1777])?,
            Twist::UnreadableFolder => self.set_folder_mode(&[0o000, 0o300, 0o600])?,
            Twist::MissingFile => drop(self.take_operand()?),
            Twist::Folder => self.operand_to_folder()?,
            Twist::RecursiveFolder => {
                let flag = self.recursive_flag()?;
                self.operand_to_folder()?;
                self.add_option(flag, None);
            }
            Twist::Symlink => self.link_file()?,
            Twist::DanglingLink => {
                let (link, (path, _)) = self.take_operand()?;
                self.case.files.insert(link, Entry::Link(path.as_bytes().to_vec()));
            }
            Twist::HardLink => self.hard_link()?,
        }
        Some(())
    }

    fn regular_files(&self) -> Vec<RelPath> {
        let files = self.case.files.iter().filter(|(_, entry)| matches!(entry, Entry::File(_)));
        files.map(|(path, _)| path.clone()).collect()
    }

    fn set_file_mode(&mut self, modes: &[u32]) -> Option<()> {
        let path = pick(&self.regular_files(), self.rng)?.clone();
        self.case.attributes.set_mode(&path, &self.case.files[&path], *pick(modes, self.rng)?);
        Some(())
    }

    fn set_folder_mode(&mut self, modes: &[u32]) -> Option<()> {
        let listed = self.case.files.iter().filter(|(_, entry)| **entry == Entry::Dir);
        let implied = self.case.files.keys().flat_map(RelPath::parents);
        let folders = Vec::from_iter(listed.map(|(path, _)| path.clone()).chain(implied));
        let path = pick(&folders, self.rng)?;
        self.case.files.insert(path.clone(), Entry::Dir);
        self.case.attributes.set_mode(path, &Entry::Dir, *pick(modes, self.rng)?);
        Some(())
    }

    /// Takes away a file that an argument names, and gives that argument a free name, so that
    /// messages vary. Returns the name and the file.
    fn take_operand(&mut self) -> Option<(RelPath, (RelPath, Entry))> {
        let mut named = self.regular_files();
        named.retain(|path| self.case.args.iter().any(|arg| arg == path.as_bytes()));
        let (path, name) = (pick(&named, self.rng)?, self.free_name()?);
        for arg in self.case.args.iter_mut().filter(|arg| *arg == path.as_bytes()) {
            *arg = name.as_bytes().to_vec();
        }
        Some((name, self.case.files.remove_entry(path)?))
    }

    fn free_name(&mut self) -> Option<RelPath> {
        let name = RelPath::new(pick(WORDS, self.rng)?).ok()?;
        let is_taken = self.case.files.keys().any(|it| *it == name || it.is_inside(&name));
        (!is_taken).then_some(name)
    }

    fn operand_to_folder(&mut self) -> Option<()> {
        let (folder, (path, file)) = self.take_operand()?;
        let inside = RelPath::new([folder.as_bytes(), b"/", path.as_bytes()].concat()).ok()?;
        self.case.files.extend([(folder, Entry::Dir), (inside, file)]);
        Some(())
    }

    /// The switch whose name says that it goes into folders, or else `-r` or `-R`.
    fn recursive_flag(&self) -> Option<usize> {
        let flags = &self.generator.interface.flags;
        let find = |is_meant: fn(&String) -> bool| {
            flags.iter().position(|flag| {
                flag.takes == Takes::Nothing && flag.spellings.iter().any(is_meant)
            })
        };
        find(|name| name.starts_with("--recurs")).or_else(|| find(|it| it == "-r" || it == "-R"))
    }

    /// Gives a file a second name: that of another file of the case, or a new one.
    fn hard_link(&mut self) -> Option<()> {
        let mut files = self.regular_files();
        self.rng.shuffle(&mut files);
        let path = files.pop()?;
        let other = files.pop().filter(|_| self.rng.u8(..4) > 0).or_else(|| self.free_name())?;
        let (file, case) = (self.case.files[&path].clone(), &mut *self.case);
        case.attributes.set_mode(&other, &file, case.attributes.mode(&path, &file));
        case.files.insert(other.clone(), file);
        case.attributes.hard_links.insert(path.clone().max(other.clone()), path.min(other));
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::{Memory, cases_for_file};
    use crate::interface::Interface;

    #[test]
    fn each_twist_gives_a_sound_case_its_own_circumstance_and_no_other() {
        let mut interface = Interface::from_text("  -r, --raw  Raw\n  -R, --recursive  Go down\n");
        let memory = Memory::new(&mut interface, &[]);
        let (generator, rng) =
            (Generator { interface: &interface, memory: &memory }, &mut Rng::with_seed(1));
        let mut base = cases_for_file("a.txt", b"x").remove(1);
        base.files.insert(RelPath::new("d").unwrap(), Entry::Dir);
        let mut twisted =
            |twist| (0..9).find_map(|_| generator.twisted(&base, twist, rng)).unwrap();
        for &twist in Twist::VARIANTS {
            let case = twisted(twist);
            assert!(case.validate().is_ok() && Circumstance::of(&case).eq(twist.circumstance()));
        }
        let missing = twisted(Twist::MissingFile);
        assert_eq!((missing.args.len(), missing.files.len()), (1, 1));
        let walk = twisted(Twist::RecursiveFolder);
        assert_eq!(interface.options_used(&walk), ["--recursive"]);
        assert!(walk.files.keys().any(|path| path.as_bytes().ends_with(b"/a.txt")));
        assert_eq!(generator.twisted(&Case::default(), Twist::ReadOnlyFile, rng), None);
    }
}
