//! `build`: catalogue entries, a user's recipes and plain source trees.

mod compile;

use std::path::PathBuf;

use clap::ArgGroup;
use mirrorfuzz_programs::catalogue::{
    self, Departure, Flags, Product, Recipe, Role, Target, TreeOptions,
};
use mirrorfuzz_suite::store;
use serde_json::{Value, json};

use super::output::joined;
use super::{Exit, Ui};
use crate::{Error, Program, Result, report};

/// Build real programs as WASI modules, each with its native twin
#[derive(clap::Args)]
#[command(
    group = ArgGroup::new("what").required(true).multiple(true),
    after_help = "Examples:\n  \
        mirrorfuzz build jq gojq\n  \
        mirrorfuzz build jq --no-twin\n  \
        mirrorfuzz build --source my-tool -o my-tool.wasm\n  \
        mirrorfuzz build jq --unpack jq-src\n  \
        mirrorfuzz build jq --source jq-src -o changed-jq"
)]
pub struct Args {
    /// Catalogue entries, or recipes of your own
    #[arg(value_name = "NAME", group = "what")]
    names: Vec<PathBuf>,
    /// Build every catalogue entry
    #[arg(long, group = "what", conflicts_with_all = ["names", "source", "output", "unpack"])]
    all: bool,
    /// List the catalogue, or describe the named entries
    #[arg(long, group = "what", conflicts_with_all = ["source", "output", "unpack"])]
    list: bool,
    /// Build this Rust, C or Go tree; with a NAME, build it by that recipe
    #[arg(long, value_name = "DIR", group = "what")]
    source: Option<PathBuf>,
    /// Build only the native twin
    #[arg(long)]
    native: bool,
    /// Build only the module. Without its twin, a suite may record what only WASI does
    #[arg(long, conflicts_with = "native")]
    no_twin: bool,
    /// Where the result goes: a file for a plain tree; a folder or a .wasm file for a NAME. The twin of X.wasm or X goes to X.native
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Write an entry's source to a folder, and build nothing
    #[arg(long, value_name = "DIR", conflicts_with_all = ["source", "output", "native"])]
    unpack: Option<PathBuf>,
    /// The program to take, where a plain tree has several
    #[arg(long, value_name = "NAME", conflicts_with_all = ["names", "all"])]
    bin: Option<String>,
    /// Optimize at this level
    #[arg(long, value_name = "LEVEL", value_parser = ["0", "1", "2", "3", "s", "z"])]
    opt_level: Option<String>,
    /// Keep line tables in a plain tree's module; an entry's module always has them
    #[arg(long)]
    lines: bool,
    /// Instrument an entry's twin for line coverage, and keep its source in the output folder
    #[arg(long, requires_all = ["native", "output", "names"])]
    coverage: bool,
    /// Also build NAME.probed beside a native program, which gives `mint`, `check` and `fuzz` its coverage
    #[arg(long, requires = "native", conflicts_with = "coverage")]
    probes: bool,
    /// Build again what is up to date, and replace an existing output
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let target = if args.native { Target::Native } else { Target::Module };
    let wants_twin = !args.native && !args.no_twin;
    let flags =
        Flags { opt_level: args.opt_level.clone(), coverage: args.coverage, ..Flags::default() };
    if let (Some(source), []) = (&args.source, &args.names[..]) {
        let flags = Flags { lines: args.lines, ..flags };
        let options = TreeOptions { output: args.output, bin: args.bin, flags, force: args.force };
        let built = catalogue::build_tree(source, target, &options, &ui.watch)?;
        if args.probes {
            let flags = Flags { lines: true, probes: true, ..options.flags.clone() };
            let output = Some(catalogue::probed_path(&built.path));
            let options = TreeOptions { output, flags, ..options.clone() };
            catalogue::build_tree(source, target, &options, &ui.watch)?;
        }
        let twin = || {
            let options = TreeOptions { output: Some(Program::twin_path(&built.path)), ..options };
            catalogue::build_tree(source, Target::Native, &options, &ui.watch)
        };
        let wanted = wants_twin && !store::is_device(&built.path);
        return conclude([announce(&built, wanted.then_some(twin), ui)], ui);
    }

    let named: Result<Vec<_>> = args.names.iter().map(|name| Recipe::open(name)).collect();
    let recipes = if args.names.is_empty() { Recipe::all()? } else { named? };
    for recipe in &recipes {
        for key in recipe.unknown_keys() {
            ui.warn(format_args!("{}: the recipe's key `{key}` is unknown", recipe.name()));
        }
    }
    if args.list {
        return list(&recipes, !args.names.is_empty(), ui);
    }
    let only_one = |flag: &str| match &recipes[..] {
        [recipe] => Ok(recipe),
        _ => Err(Error::bad_input(format!("{flag} takes one NAME"))),
    };
    if let Some(folder) = &args.unpack {
        catalogue::unpack(only_one("--unpack")?, folder, args.force, &ui.watch)?;
        ui.result(&json!({ "source": folder.to_string_lossy() }), || folder.display())?;
        return Ok(Exit::Ok);
    }
    // A runtime runs candidates, and is no oracle.
    let needs_twin =
        |recipe: &Recipe| wants_twin && recipe.has_module() && recipe.about().role != Role::Runtime;
    let target_of = |recipe: &Recipe| if recipe.has_module() { target } else { Target::Native };
    let with_probes = |recipe, departure: &_, built: Product| {
        let copy = args.probes.then(|| catalogue::add_probes(recipe, departure, &built, &ui.watch));
        copy.transpose().map(|_| built)
    };
    if let Some(output) = &args.output {
        let departure = Departure { source: args.source, flags, lone_twin: false };
        let recipe = only_one("-o")?;
        let build = |target, departure: &_, output: &_| {
            catalogue::build_apart(recipe, target, departure, output, args.force, &ui.watch)
        };
        let built = with_probes(recipe, &departure, build(target_of(recipe), &departure, output)?)?;
        let departure = Departure { lone_twin: output.is_file(), ..departure };
        let twin = || build(Target::Native, &departure, &Program::twin_path(output));
        return conclude([announce(&built, needs_twin(recipe).then_some(twin), ui)], ui);
    }
    if args.source.is_some() || args.opt_level.is_some() {
        return Err(Error::bad_input(
            "a changed build of an entry stays out of the cache; pass -o DIR",
        ));
    }
    let mut rows = Vec::new();
    for recipe in &recipes {
        let build = |target| catalogue::build(recipe, target, args.force, &ui.watch);
        let twin = || build(Target::Native);
        let built = with_probes(recipe, &Departure::default(), build(target_of(recipe))?)?;
        if built.target == Target::Module {
            compile::compile_ahead(recipe.name(), &ui.watch)?;
        }
        rows.push(announce(&built, needs_twin(recipe).then_some(twin), ui));
    }
    conclude(rows, ui)
}

/// Prints the path of what was built, and then builds its `twin`, without which it is still of use.
fn announce(built: &Product, twin: Option<impl FnOnce() -> Result<Product>>, ui: &Ui) -> Value {
    ui.say(built.path.display());
    let twin = match twin.map(|build| build()) {
        Some(Ok(twin)) => {
            ui.watch.note(&format!("Its twin is {}", twin.path.display()));
            json!({ "twin": twin.path.to_string_lossy() })
        }
        Some(Err(error)) => {
            ui.warn(format_args!(
                "{} is built, but its native twin is not, so a suite that is minted from it may \
                 record what only WASI does; --no-twin skips the attempt\n{error}",
                built.name
            ));
            json!({ "twin": null, "twin_error": error.to_string() })
        }
        None => json!({ "twin": null }),
    };
    serde_json::to_value(joined(built, twin)).unwrap_or_default()
}

fn conclude(built: impl IntoIterator<Item = Value>, ui: &Ui) -> Result<Exit> {
    ui.print_json(&json!({ "built": Vec::from_iter(built) }))?;
    Ok(Exit::Ok)
}

fn list(recipes: &[Recipe], in_full: bool, ui: &Ui) -> Result<Exit> {
    let (mut entries, mut rows) = (Vec::new(), Vec::new());
    for recipe in recipes {
        let module = catalogue::state(recipe, Target::Module)?;
        let native = catalogue::state(recipe, Target::Native)?;
        let states = json!({ "name": recipe.name(), "module": module, "native": native });
        rows.push(joined(recipe.about(), states));
        entries.push((recipe, [module, native]));
    }
    ui.result(&json!({ "entries": rows }), || report::catalogue::list(&entries, in_full))?;
    Ok(Exit::Ok)
}
