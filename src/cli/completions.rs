//! `completions`: a script that lets a shell complete commands and flags.

use clap::CommandFactory;
use clap_complete::Shell;

use super::exit::Exit;
use super::{Cli, output};
use crate::error::Result;

#[derive(clap::Args)]
#[command(after_help = "For bash, add to ~/.bashrc: source <(metaharness completions bash)")]
pub struct CompletionsArgs {
    /// The shell
    shell: Shell,
}

pub fn run(args: CompletionsArgs) -> Result<Exit> {
    // Not straight to stdout: the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "metaharness", &mut script);
    output::write(&String::from_utf8_lossy(&script)).map(|_| Exit::Done)
}
