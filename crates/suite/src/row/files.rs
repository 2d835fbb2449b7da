//! What a row says of modes and hard links, which is only how they differ from those before.
//!
//! An outcome knows the attributes of the whole folder, whereas its row lists what the run changed.
//! A case's files are told in the same way, as changes to an empty folder.

use std::borrow::Cow;
use std::collections::BTreeMap;

use mirrorfuzz_oracle::{Attributes, Changes, Entry, RelPath, Tree, apply_changes};

use super::value::{Contents, HardLink, Node};
use crate::tree::{entry_at, first_names, still_linked};
use crate::{Case, Error, Outcome, Result};

/// The value of a row's `files`.
pub(crate) type Nodes<'a> = BTreeMap<RelPath, Node<'a>>;

pub(crate) fn of_case(case: &Case) -> Nodes<'_> {
    let mut nodes = listed(case.files.iter().map(|(path, entry)| (path, Some(entry))));
    add_attributes(&mut nodes, &Case::default(), &case.attributes);
    nodes
}

/// An outcome's changes, with nothing on modes.
pub(crate) fn of_changes(changes: &Changes) -> Nodes<'_> {
    listed(changes.iter().map(|(path, entry)| (path, entry.as_ref())))
}

/// All that a run of `start` changed, if its attributes are known and there is a file to have any.
pub(crate) fn of_outcome<'a>(start: &Case, outcome: &'a Outcome) -> Option<Nodes<'a>> {
    let attributes = outcome.attributes.as_ref()?;
    if start.files.is_empty() && outcome.changes.is_empty() {
        return None;
    }
    let mut nodes = of_changes(&outcome.changes);
    nodes.retain(|path, node| !restates(start, path, node));
    add_attributes(&mut nodes, start, attributes);
    Some(nodes)
}

fn listed<'a>(entries: impl Iterator<Item = (&'a RelPath, Option<&'a Entry>)>) -> Nodes<'a> {
    let node = |entry: Option<&'a Entry>| Node {
        contents: entry.map_or(Contents::Gone, |entry| Contents::Is(Cow::Borrowed(entry))),
        ..Node::default()
    };
    entries.map(|(path, entry)| (path.clone(), node(entry))).collect()
}

/// Whether `node` gives the contents that were there already, which is no change.
fn restates(start: &Case, path: &RelPath, node: &Node<'_>) -> bool {
    matches!(&node.contents, Contents::Is(entry) if entry_at(&start.files, path) == Some(&**entry))
}

fn add_attributes(nodes: &mut Nodes<'_>, start: &Case, attributes: &Attributes) {
    if attributes.is_empty() && start.attributes.is_empty() {
        return;
    }
    let before = start.attributes.of(&start.files);
    let tree = changed(&start.files, &changes_in(nodes.clone()));
    let (after, kept) = (attributes.of(&tree), kept_modes(start, &before, &tree));
    for (path, entry) in &tree {
        let mode = after.mode(path, entry);
        let is_worth_repeating = nodes.contains_key(path) && mode != entry.usual_mode();
        if mode != kept.mode(path, entry) || is_worth_repeating {
            nodes.entry(path.clone()).or_default().mode = Some(mode);
        }
    }
    let unbroken = still_linked(first_names(&before), &tree, &after);
    for name in after.hard_links.keys().chain(unbroken.keys()) {
        match after.hard_links.get(name) {
            same if same == unbroken.get(name) => {}
            Some(first) => {
                let hard_link = HardLink::To(first.clone());
                nodes.insert(name.clone(), Node { hard_link, ..Node::default() });
            }
            None => nodes.entry(name.clone()).or_default().hard_link = HardLink::Apart,
        }
    }
}

/// The contents that `nodes` give, with nothing of modes.
pub(crate) fn changes_in(nodes: Nodes<'_>) -> Changes {
    let change = |(path, node): (RelPath, Node<'_>)| match node.contents {
        Contents::Unsaid => None,
        Contents::Gone => Some((path, None)),
        Contents::Is(entry) => Some((path, Some(entry.into_owned()))),
    };
    nodes.into_iter().filter_map(change).collect()
}

/// The changes that `nodes` make to the files of `start`, and the attributes of all that is then there.
pub(crate) fn resolve(start: &Case, mut nodes: Nodes<'_>) -> Result<(Changes, Attributes)> {
    let before = start.attributes.of(&start.files);
    let (mut modes, mut targets) = (Vec::new(), BTreeMap::new());
    // Names with equal marks are one file, as long as their contents and modes agree.
    let mut marks: BTreeMap<_, _> =
        first_names(&before).map(|(name, first)| (name, (first, false))).collect();
    for (path, node) in &nodes {
        let target = end_of_links(&nodes, path)?;
        modes.extend(node.mode.map(|mode| (target.clone(), mode)));
        targets.extend((target != path).then(|| (path.clone(), target.clone())));
        if node.hard_link == HardLink::Apart {
            marks.remove(path);
        }
    }
    nodes.retain(|path, node| !restates(start, path, node));
    let mut changes = changes_in(nodes);
    let mut tree = changed(&start.files, &changes);
    for (name, target) in &targets {
        let Some(file @ Entry::File(_)) = tree.get(target) else {
            return Err(Error::bad_input(format!(
                "`{name}` is a hard link to `{target}`, which is no regular file here"
            )));
        };
        if start.files.get(name) != Some(file) {
            changes.insert(name.clone(), Some(file.clone()));
        }
        let mark = marks.entry(target.clone()).or_insert((target.clone(), true)).clone();
        marks.insert(name.clone(), mark);
    }
    if !targets.is_empty() {
        tree = changed(&start.files, &changes);
    }
    let mut after = kept_modes(start, &before, &tree);
    set_modes(&mut after, modes, &tree)?;
    for (name, target) in &targets {
        match after.modes.get(target).copied() {
            Some(mode) => after.modes.insert(name.clone(), mode),
            None => after.modes.remove(name),
        };
    }
    after.hard_links = still_linked(marks, &tree, &after);
    Ok((changes, after))
}

/// The name that gives the contents of `path`: itself, unless it is a hard link.
fn end_of_links<'a>(nodes: &'a Nodes<'_>, path: &'a RelPath) -> Result<&'a RelPath> {
    /// A row that we write has no chain at all.
    const LONGEST_CHAIN: usize = 40;
    let mut name = path;
    for _ in 0..LONGEST_CHAIN {
        match nodes.get(name).map(|node| &node.hard_link) {
            Some(HardLink::To(target)) => name = target,
            _ => return Ok(name),
        }
    }
    Err(Error::bad_input(format!(
        "the hard link `{path}` leads to no contents; link it to the name that has them"
    )))
}

fn set_modes(attributes: &mut Attributes, modes: Vec<(RelPath, u32)>, tree: &Tree) -> Result<()> {
    let mut given = BTreeMap::new();
    for (path, mode) in modes {
        let fault = match tree.get(&path) {
            None => "has a mode but is not there; give its `text`, or `\"dir\": true`",
            Some(link @ Entry::Link(_)) if mode != link.usual_mode() => {
                "is a symbolic link, which has no mode of its own"
            }
            _ if *given.entry(path.clone()).or_insert(mode) != mode => {
                "and its hard links are one file, and so have one mode"
            }
            Some(entry) => {
                attributes.set_mode(&path, entry, mode);
                continue;
            }
        };
        return Err(Error::bad_input(format!("`{path}` {fault}")));
    }
    Ok(())
}

/// `files` after `changes`, with every folder listed.
fn changed(files: &Tree, changes: &Changes) -> Tree {
    let mut tree = files.clone();
    apply_changes(&mut tree, changes);
    apply_changes(&mut tree, &Changes::new());
    tree
}

/// The modes in `tree` if none was set: a file or a folder that is still one keeps its own.
fn kept_modes(start: &Case, before: &Attributes, tree: &Tree) -> Attributes {
    let kind = |tree, path| entry_at(tree, path).map(std::mem::discriminant);
    let kept = before.modes.iter().filter(|(path, _)| kind(&start.files, path) == kind(tree, path));
    let modes = kept.map(|(path, &mode)| (path.clone(), mode)).collect();
    Attributes { modes, ..Attributes::default() }
}
