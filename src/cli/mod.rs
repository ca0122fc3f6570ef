//! The command line: flags in, layers wired together, an exit status out.

mod demo;
mod key;
mod reload;
#[cfg(test)]
mod rollup_model;
mod serve;
mod service;
mod tables;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser};

use crate::config::ConfigOptions;
use crate::jobs::size::SizeOptions;
use crate::time::zone::ZONE_RULES;

#[derive(Parser)]
#[command(name = "trendgate", version, about)]
enum Command {
    /// Serve the API from a cluster; it only ever sends SELECT
    Serve(serve::Serve),
    /// Serve the API from memory: a sample building and fleet, or your CSV files
    Demo(demo::Demo),
    /// Create the keyspace and tables that are missing
    Init(tables::Init),
    /// Backfill from CSV, or write the sample data
    #[command(subcommand)]
    Load(tables::Load),
    /// Materialise hourly rollups and device-day summaries
    Rollup(tables::Rollup),
    /// Copy closed days to Parquet files, in a folder, on S3 or on Google Cloud Storage
    Archive(tables::Archive),
    /// Remove a site, a vehicle or other series from the derived tables and the archive
    Forget(tables::Forget),
    /// Print the --config TOML that serves an existing table
    Inspect(tables::Inspect),
    /// Size a partition and an estate
    Size(SizeOptions),
    /// Make API keys
    #[command(subcommand)]
    Key(key::Key),
    /// Print the OpenAPI document
    Openapi(ConfigOptions),
}

/// What `forget` erases must be typed, since a variable such as `TRENDGATE_SITE` may be meant for a job.
const TYPED_FOR_FORGET: [&str; 5] = ["site", "device", "table", "key", "yes"];

/// Gives every other flag its `TRENDGATE_*` variable, whose value `--help` never shows.
fn with_variables(command: clap::Command) -> clap::Command {
    let erases = command.get_name() == "forget";
    let with_variable = |flag: clap::Arg| {
        let Some(name) = flag
            .get_long()
            .filter(|long| !(erases && TYPED_FOR_FORGET.contains(long)))
            .map(|long| format!("TRENDGATE_{}", long.replace('-', "_").to_uppercase()))
        else {
            return flag;
        };
        let flag = flag.env(name).hide_env_values(true);
        if matches!(flag.get_action(), ArgAction::SetTrue) {
            flag.value_parser(clap::builder::BoolishValueParser::new())
        } else {
            flag
        }
    };
    command
        .mut_args(with_variable)
        .mut_subcommands(with_variables)
}

/// Unlike `print!`, it does not panic if the reader has gone.
fn print(text: impl std::fmt::Display) -> Result<()> {
    match write!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

async fn execute(command: Command) -> Result<()> {
    match command {
        Command::Serve(serve) => serve.run().await,
        Command::Demo(demo) => demo.run().await,
        Command::Init(init) => init.run().await,
        Command::Load(load) => load.run().await,
        Command::Rollup(rollup) => rollup.run().await,
        Command::Archive(archive) => archive.run().await,
        Command::Forget(forget) => forget.run().await,
        Command::Inspect(inspect) => inspect.run().await,
        Command::Size(size) if size.json => {
            print(serde_json::to_string_pretty(&size.sizes())? + "\n")
        }
        Command::Size(size) => print(size.sizes()),
        Command::Key(key) => key.run(),
        Command::Openapi(config) => print(
            crate::server::openapi::document(&config.load()?.tables.named).to_pretty_json()? + "\n",
        ),
    }
}

/// Runs the command in the process's arguments.
pub fn run() -> ExitCode {
    let version = format!(
        "{} (tzdata {}, {})",
        env!("CARGO_PKG_VERSION"),
        ZONE_RULES.version,
        ZONE_RULES.source()
    );
    let matches = with_variables(Command::command().long_version(version)).get_matches();
    let command = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let run = || tokio::runtime::Runtime::new()?.block_on(execute(command));
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("trendgate: {error:#}");
            ExitCode::FAILURE
        }
    }
}
