//! `schema`: the JSON Schema of a file, for editors and for programs that read it.

use schemars::generate::SchemaSettings;

use super::Exit;
use super::output::Output;
use crate::domain::Config;
use crate::error::Result;
use crate::store::Summary;

#[derive(clap::Args)]
pub struct Args {
    file: File,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    /// metaharness.toml
    Domain,
    /// summary.json, which `optimize --json` prints
    Summary,
}

pub fn run(Args { file }: Args) -> Result<Exit> {
    let settings = SchemaSettings::draft2020_12();
    let schema = match file {
        File::Domain => {
            settings.for_deserialize().into_generator().into_root_schema_for::<Config>()
        }
        File::Summary => {
            settings.for_serialize().into_generator().into_root_schema_for::<Summary>()
        }
    };
    Output { json: true }.print(&schema, |_| String::new())
}
