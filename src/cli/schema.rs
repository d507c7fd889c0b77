//! `schema`: the JSON Schema of a file, for editors and for programs that read it.

use schemars::generate::SchemaSettings;

use super::exit::Exit;
use super::output::Output;
use crate::config::DomainFile;
use crate::error::Result;
use crate::types::Summary;

#[derive(clap::Args)]
pub struct SchemaArgs {
    file: SchemaName,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SchemaName {
    /// metaharness.toml
    Domain,
    /// summary.json, which `optimize --json` prints
    Summary,
}

pub fn run(SchemaArgs { file }: SchemaArgs) -> Result<Exit> {
    let settings = SchemaSettings::draft2020_12();
    let schema = match file {
        SchemaName::Domain => {
            settings.for_deserialize().into_generator().into_root_schema_for::<DomainFile>()
        }
        SchemaName::Summary => {
            settings.for_serialize().into_generator().into_root_schema_for::<Summary>()
        }
    };
    Output { json: true }.print(&schema, |_| String::new())
}
