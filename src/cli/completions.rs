//! `completions`: shell completions and the man page.

use clap::{CommandFactory, ValueEnum};
use clap_complete::Shell;

use super::{Cli, Exit, Ui};
use crate::{Error, Result};

/// Print completions for a shell, or the man page
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz completions bash > ~/.local/share/bash-completion/completions/mirrorfuzz\n  \
    mirrorfuzz completions man > ~/.local/share/man/man1/mirrorfuzz.1")]
pub struct Args {
    /// What to print
    target: Target,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    Bash,
    Zsh,
    Fish,
    Elvish,
    Man,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let mut command = Cli::command();
    let mut text = Vec::new();
    let mut complete =
        |shell| clap_complete::generate(shell, &mut command, "mirrorfuzz", &mut text);
    match args.target {
        Target::Bash => complete(Shell::Bash),
        Target::Zsh => complete(Shell::Zsh),
        Target::Fish => complete(Shell::Fish),
        Target::Elvish => complete(Shell::Elvish),
        Target::Man => man_page(command, &mut text)
            .map_err(|cause| Error::no_verdict(format!("cannot write the man page: {cause}")))?,
    }
    ui.print(String::from_utf8_lossy(&text).trim_end());
    Ok(Exit::Ok)
}

/// One page for all commands: the top level, then the help of each command as a section.
fn man_page(mut command: clap::Command, page: &mut Vec<u8>) -> std::io::Result<()> {
    use clap_mangen::roff::{Roff, roman};

    command = command.disable_help_subcommand(true).term_width(80);
    command.build();
    let man = clap_mangen::Man::new(command.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    man.render_options_section(page)?;
    man.render_extra_section(page)?;
    let mut roff = Roff::new();
    let mut pending: Vec<clap::Command> = command.get_subcommands().cloned().collect();
    pending.reverse();
    while let Some(mut next) = pending.pop() {
        let title = next.get_bin_name().unwrap_or_default().to_uppercase();
        roff.control("SH", [title.as_str()]).control("nf", []);
        for line in next.render_long_help().to_string().lines() {
            roff.text([roman(line)]);
        }
        roff.control("fi", []);
        pending.extend(next.get_subcommands().cloned().collect::<Vec<_>>().into_iter().rev());
    }
    roff.to_writer(page)
}
