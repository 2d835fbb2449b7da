//! The reports of `build --list` and `doctor`.

use mirrorfuzz_oracle::native::{Lack, Part};
use mirrorfuzz_programs::catalogue::{Need, Readiness, Recipe, Role, State};

use super::Table;
use super::document::*;

/// Each recipe with the states of its module and its twin, and if `in_full`, where it comes from.
pub fn list(entries: &[(&Recipe, [State; 2])], in_full: bool) -> Document {
    let mut table = Table::new(["NAME", "VERSION", "MODULE", "TWIN", "DESCRIPTION"]);
    let mut origins = Vec::new();
    for (recipe, states) in entries {
        let about = recipe.about();
        let [module, twin] = states.map(|state| match state {
            State::Built => "built",
            State::Outdated => "outdated",
            _ => "-",
        });
        let aside = match (&about.rewrites, &about.stands_in_for, about.role) {
            (Some(original), ..) => format!(" (a rewrite of {original})"),
            (_, Some(target), _) => format!(" (stands in for {target})"),
            (.., Role::Runtime) => " (a runtime for candidates)".to_owned(),
            _ => String::new(),
        };
        let description = about.description.clone() + &aside;
        table.row([recipe.name(), &about.version, module, twin, &description]);
        let mut facts =
            vec![("licence", about.licence.clone()), ("upstream", about.homepage.clone())];
        facts.extend(about.differences.iter().map(|difference| ("differs", difference.clone())));
        origins
            .extend([Block::Gap, item(strong(Tone::Plain, recipe.name()), [Block::Facts(facts)])]);
    }
    let origins = section("Origins", origins).extra_unless(in_full);
    Document::new("The catalogue", [Block::Table(table), origins])
}

/// `confinement` is what confines native programs, or why nothing does.
pub fn doctor(
    needs: &[Need],
    cache: Option<&str>,
    confinement: Result<String, String>,
    world: &[(Part, Option<&Lack>)],
) -> Document {
    let mut blocks = Vec::new();
    for Need { status, name, needed_for, detail, install, .. } in needs {
        let (status, remedy) = match status {
            Readiness::Ready => ("ready", ""),
            Readiness::OnDemand => ("on demand", "or run"),
            Readiness::Missing => ("missing", "run"),
        };
        blocks.push(paragraph(format!("{status:<10} {name:<10} for {needed_for}: {detail}")));
        blocks.extend(install.iter().map(|it| paragraph(format!("{:<21} {remedy}: {it}", ""))));
    }
    let cache = format!("cache: {}", cache.unwrap_or("none; set MIRRORFUZZ_CACHE"));
    let confinement = confinement.map(|name| format!("native programs are confined by {name}"));
    blocks.push(section(
        "This machine",
        [cache, confinement.unwrap_or_else(|why| why)].map(paragraph),
    ));
    let parts = world.iter().map(|(part, lack)| match lack {
        None => paragraph(format!("{:<10} {part}", "given")),
        Some(lack) => paragraph(format!("{:<10} {part}: {}", "lacking", lack.reason)),
    });
    blocks.push(section("The world of a native program", parts));
    Document::new("The tools for `build`", blocks)
}
