//! Makes the commands that people type: documented options, common values and real data.
//!
//! Each starts from a *model*, a case that works and reads well, and is given other data, other
//! options and other values. Whoever draws one runs it, and throws it away if it does not work.

mod data;
mod grow;
mod models;
mod options;
mod places;
mod quirks;
mod relative;
mod tastes;
mod tidy;
mod tree;
mod trying;

use fastrand::Rng;
use mirrorfuzz_suite::{Case, Result};

pub use self::data::{LADDER, cut_input};
pub(crate) use self::grow::other_numbers;
use self::tastes::Tastes;
pub use self::trying::{Attempted, Trier};
use crate::generate::{Generator, Memory, draw, pick};
use crate::interface::{Field, Interface, Slot, rename_word};
use crate::inventory::{Inventory, Item};
use crate::search::{Author, Search};

/// How many cases are kept for each feature.
const USERS: usize = 8;

/// What a command should have.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wish<'a> {
    /// Features, by their index in the inventory.
    pub items: &'a [usize],
    /// The least size of its input. Without one, it is mostly a few hundred bytes.
    pub size: Option<usize>,
    pub data: Data,
    /// A case whose options and script it keeps.
    pub model: Option<&'a Case>,
    /// A case with which it should rather share no option, so that the two work in other modes.
    pub unlike: Option<&'a Case>,
    /// Whether it may start from any case that works, however oddly that reads.
    pub is_desperate: bool,
}

/// The data that a command should have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Data {
    #[default]
    Usual,
    /// The model's, with other values.
    Own,
    /// Lines of a kind that the program seldom gets, such as paths where it mostly has numbers.
    Other,
    /// As many different bytes as the program takes, to show a whole table.
    Wide,
    /// With a flaw, such as a comment or a missing field.
    Flawed,
}

/// A source of ordinary commands for one program.
pub struct Ordinary {
    pub inventory: Inventory,
    /// The models of each [`Author`].
    models: [Vec<Case>; 3],
    /// For each item of the inventory, the models that use it, and the cases of the search that do.
    users: Vec<[Vec<Case>; 2]>,
    /// One of each shape of the first models: those that read best, and the rest.
    shapes: [Vec<Case>; 2],
    /// Where the data is code, the scripts of which a long one can be made.
    pieces: Vec<Vec<u8>>,
    /// The pieces of the first models.
    memory: Memory,
    tastes: Tastes,
}

/// One command in the making.
struct Drawing<'a> {
    ordinary: &'a Ordinary,
    search: &'a Search<'a>,
    interface: &'a Interface,
    case: Case,
    rng: &'a mut Rng,
}

impl Ordinary {
    /// Takes the inventory of a program, and finds out which kinds of data it takes.
    pub fn learn(search: &Search<'_>) -> Result<Self> {
        let interface = search.reference().interface();
        let inventory = Inventory::take(search)?;
        let mut models = models::written(search);
        let tastes = Tastes::find(search, &models)?;
        models[Author::Derived as usize] = models::derived(search, &models, tastes.data_is_code());
        let memory = Memory::of_cases(interface, models.iter().flatten());
        let users = vec![Default::default(); inventory.items.len()];
        let shapes = models::shapes(search, &models, tastes.data_is_code());
        let pieces =
            if tastes.data_is_code() { models::pieces(search, &shapes[0])? } else { Vec::new() };
        let mut ordinary =
            Self { users, inventory, models: models.clone(), shapes, pieces, memory, tastes };
        models.iter().flatten().for_each(|case| ordinary.note_uses(interface, case, 0));
        search.plain_finds().into_iter().for_each(|case| ordinary.note_uses(interface, case, 1));
        Ok(ordinary)
    }

    /// Takes a command that was drawn, and that turned out to show something rare, as a model.
    pub fn add_model(&mut self, interface: &Interface, case: &Case) {
        if case.input_size() > LADDER[1] {
            return;
        }
        let is_first = |&item: &usize| self.users[item][0].is_empty();
        if self.inventory.used(interface, case).iter().any(is_first) {
            self.models[Author::Derived as usize].push(case.clone());
        }
        for item in self.inventory.used(interface, case) {
            self.users[item][0].push(case.clone());
        }
    }

    /// One model of each shape in a random order, but for those that read best coming first.
    pub fn each_model(&self, rng: &mut Rng) -> Vec<Case> {
        let mut shapes = self.shapes.clone();
        shapes.iter_mut().for_each(|models| rng.shuffle(models));
        shapes.concat()
    }

    /// Some of the search's own cases that use an item and work.
    pub fn finds_with(&self, item: usize) -> &[Case] {
        &self.users[item][1]
    }

    fn note_uses(&mut self, interface: &Interface, case: &Case, list: usize) {
        for item in self.inventory.used(interface, case) {
            let users = &mut self.users[item][list];
            users.extend((users.len() < USERS).then(|| case.clone()));
        }
    }

    /// An account for one piece of work, with a random stream of its own.
    pub fn trier<'a>(&'a self, search: &'a Search<'a>, purpose: &str, index: usize) -> Trier<'a> {
        Trier {
            search,
            ordinary: self,
            rng: search.rng(purpose, index as u64),
            spent: 0,
            novelties: Vec::new(),
        }
    }

    /// Whether the program does anything with standard input or with the files that it is given.
    pub fn reads_input(&self) -> bool {
        self.tastes.reads_input
    }

    fn unlike_model(&self, interface: &Interface, wish: Wish<'_>, rng: &mut Rng) -> &Case {
        const TRIES: usize = 6;
        let is_unlike = |model: &&Case| {
            wish.unlike.is_none_or(|other| {
                let [own, others] = [*model, other].map(|case| interface.flags_of(case));
                own != others && !own.iter().any(|flag| others.contains(flag))
            })
        };
        let found = (0..TRIES).map(|_| self.model(wish, rng)).find(is_unlike);
        found.unwrap_or_else(|| self.model(wish, rng))
    }

    /// Whether the program writes to standard error when all is well.
    pub fn is_chatty(&self) -> bool {
        self.tastes.is_chatty
    }

    /// A command that may well work, if one can be made that is in scope.
    pub fn draw(&self, search: &Search<'_>, wish: Wish<'_>, rng: &mut Rng) -> Result<Option<Case>> {
        let interface = search.reference().interface();
        let model = wish.model.unwrap_or_else(|| self.unlike_model(interface, wish, rng));
        let mut drawing = self.drawing(search, model, rng);
        if wish.model.is_none() {
            drawing.drop_options();
            drawing.reword();
        } else if drawing.case.input_size() == 0 {
            drawing.renumber();
        }
        drawing.renew_data(wish)?;
        if wish.model.is_none() {
            drawing.add_options(wish.items.len());
        }
        for &item in wish.items {
            if drawing.put_in(&self.inventory.items[item]).is_none() {
                return Ok(None);
            }
        }
        drawing.suit_data();
        if wish.model.is_none() {
            drawing.add_operand();
            if wish.size.is_some() || drawing.plant_tree().is_none() {
                drawing.move_data();
            }
        }
        let mut case = drawing.case;
        search.reference().scope().lead(&mut case);
        let used =
            if wish.items.is_empty() { Vec::new() } else { self.inventory.used(interface, &case) };
        let is_as_wished = wish.items.iter().all(|item| used.contains(item))
            && wish.size.is_none_or(|size| case.input_size() >= size);
        Ok((is_as_wished && search.admits(&case)).then_some(case))
    }

    /// A case with ordinary data in place of its own, or beside it.
    pub fn enrich(&self, search: &Search<'_>, case: &Case, rng: &mut Rng) -> Result<Case> {
        let mut drawing = self.drawing(search, case, rng);
        drawing.add_data()?;
        Ok(drawing.case)
    }

    fn drawing<'a>(&'a self, search: &'a Search<'a>, case: &Case, rng: &'a mut Rng) -> Drawing<'a> {
        Drawing {
            ordinary: self,
            search,
            interface: search.reference().interface(),
            case: case.clone(),
            rng,
        }
    }

    fn model(&self, wish: Wish<'_>, rng: &mut Rng) -> &Case {
        if let Some(&item) = pick(wish.items, rng) {
            let [written, found] = &self.users[item];
            // An option can be added to any model, but a keyword needs its place.
            let item = &self.inventory.items[item];
            let needs_place = item.is_of_language() || matches!(item, Item::Command(_));
            let takes_found =
                (wish.is_desperate || needs_place && written.is_empty()) && rng.bool();
            let users = if takes_found { found } else { written };
            let quarters = match item {
                // In code, one keyword seldom makes sense in the place of another.
                _ if takes_found || needs_place && self.tastes.data_is_code() => 4,
                Item::Sign(_) => 4,
                _ => 2 + u8::from(needs_place),
            };
            if let Some(case) = pick(users, rng).filter(|_| rng.u8(..4) < quarters) {
                return case;
            }
        }
        // An author with a hundred times as many cases gets only ten times the share.
        let shares = self.models.iter().scan(0.0, |total, list| {
            *total += if list.is_empty() { 0.0 } else { (list.len() as f64 + 8.0).sqrt() };
            Some(*total)
        });
        let list = &self.models[draw(&Vec::from_iter(shares), rng)];
        &list[rng.usize(..list.len())]
    }
}

impl Drawing<'_> {
    fn renumber(&mut self) {
        for field in Field::all(&self.case, self.interface) {
            if matches!(field.slot, Slot::Operand(_)) && self.rng.u8(..3) == 0 {
                let text = other_numbers(field.get(&self.case), self.rng);
                field.set(&mut self.case, text);
            }
        }
    }

    /// Changes what the script says, where there is one: its numbers, its parts, or one keyword.
    fn reword(&mut self) {
        let in_data = self.ordinary.tastes.data_is_code();
        self.renumber();
        let mut operands = Field::all(&self.case, self.interface).into_iter();
        let first = operands.find(|field| field.slot == Slot::Operand(0));
        if first.is_some_and(|field| places::is_file_name(field.get(&self.case))) {
            return;
        }
        let generator = Generator { interface: self.interface, memory: &self.ordinary.memory };
        match self.rng.u8(..8) {
            // Code in the data is mostly changed by adding more, which keeps its sense.
            _ if in_data && self.rng.u8(..3) > 0 => {}
            0 | 1 => {
                if let Some(case) = generator.recombine(&self.case, in_data, self.rng) {
                    self.case = case;
                }
            }
            2 if in_data => {
                self.case = generator.join(
                    &self.case,
                    self.ordinary.model(Wish::default(), self.rng),
                    self.rng,
                )
            }
            3 => {
                if let Some(Item::Keyword(word)) = pick(&self.ordinary.inventory.items, self.rng) {
                    self.put_keyword(word);
                }
            }
            _ => {}
        }
    }

    /// Now and then, gives a command whose only operand is no file a word of its data as another.
    fn add_operand(&mut self) {
        let fields = Field::all(&self.case, self.interface).into_iter();
        let operands = Vec::from_iter(fields.filter(|it| matches!(it.slot, Slot::Operand(_))));
        if let [only] = &operands[..]
            && only.arg().is_some_and(|at| at + 1 == self.case.args.len())
            && self.rng.u8(..6) == 0
            && self.interface.takes_many_operands()
        {
            let word = self.word_of_data();
            self.case.args.extend(word);
        }
    }

    /// Puts a keyword in the place of another, unless the command has it already.
    fn put_keyword(&mut self, word: &[u8]) -> Option<()> {
        let items = &self.ordinary.inventory.items;
        let used = self.ordinary.inventory.used(self.interface, &self.case).into_iter();
        let keywords = Vec::from_iter(used.filter_map(|item| {
            if let Item::Keyword(other) = &items[item] { Some(other) } else { None }
        }));
        if keywords.iter().all(|other| *other != word) {
            let mut fields = Field::all(&self.case, self.interface);
            fields.retain(|field| field.slot != Slot::Variable);
            rename_word(&mut self.case, &fields, pick(&keywords, self.rng)?, word);
        }
        Some(())
    }
}
