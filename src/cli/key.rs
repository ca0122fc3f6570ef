//! `key new` and `key token`.

use anyhow::{Context, Result, ensure};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use clap::builder::NonEmptyStringValueParser as NonEmpty;

use crate::auth::keys::key_hash;
use crate::auth::signed::{Allowance, Secret};
use crate::auth::stated::{StatedScope, Values, Wanted};
use crate::catalog::known::Known;
use crate::config::ConfigOptions;
use crate::engine::budget::tenants::Quota;
use crate::time;
use crate::time::rfc3339::Time;
use crate::time::text::parse_time;
use crate::time::zone::Tz;

#[derive(clap::Subcommand)]
pub enum Key {
    /// Print a new key on standard error, and its --config TOML on standard output. With no scope
    /// it reads everything
    New {
        #[command(flatten)]
        holder: Holder,
        /// When it stops working, such as 2027-06-30 or now+90d; in UTC
        #[arg(long, value_name = "TIME", value_parser = parse_expiry)]
        expires: Option<Time>,
    },
    /// Print a token, signed with the secret that --config names under [tokens]
    Token {
        #[command(flatten)]
        holder: Holder,
        /// When it stops working; in UTC
        #[arg(long, value_name = "TIME", value_parser = parse_expiry, default_value = "now+15m")]
        expires: Time,
        #[command(flatten)]
        config: Box<ConfigOptions>,
    },
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("some_vehicles").multiple(true))]
pub struct Holder {
    /// The tenant's name, for the log, the metrics and its share of the service
    #[arg(long, value_name = "NAME", value_parser = NonEmpty::new())]
    name: Option<String>,
    /// Let it read everything
    #[arg(long, conflicts_with_all = ["sites", "devices", "device_labels", "tables", "narrowings", "zones"])]
    all: bool,
    /// A site that it may read, or a glob such as acme-*; may be repeated
    #[arg(long = "site", value_name = "SITE", value_parser = NonEmpty::new())]
    sites: Vec<String>,
    /// A device that it may read; may be repeated
    #[arg(long = "device", value_name = "ID", value_parser = NonEmpty::new(), group = "some_vehicles")]
    devices: Vec<String>,
    /// It may read the vehicles with this label in the catalog; may be repeated
    #[arg(long = "device-label", value_name = "KEY=VALUE", value_parser = parse_label, group = "some_vehicles")]
    device_labels: Vec<(String, String)>,
    /// A table that it may read; may be repeated
    #[arg(long = "table", value_name = "NAME", value_parser = NonEmpty::new())]
    tables: Vec<String>,
    /// It may read the series of a table that have this value of a key; may be repeated
    #[arg(long = "where", value_name = "TABLE.COLUMN=VALUE", value_parser = parse_narrowing)]
    narrowings: Vec<(String, String, String)>,
    /// A geofence whose outline it may see, or * for every one; may be repeated
    #[arg(long = "zone", value_name = "NAME", value_parser = NonEmpty::new(), requires = "some_vehicles")]
    zones: Vec<String>,
    #[command(flatten)]
    quota: Quota,
}

fn parse_expiry(text: &str) -> Result<Time, String> {
    parse_time(text, Tz::UTC, time::now()).map(Time)
}

fn parse_label(text: &str) -> Result<(String, String), &'static str> {
    let pair = text
        .split_once('=')
        .filter(|(key, value)| !key.is_empty() && !value.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or("write it as customer=acme")
}

fn parse_narrowing(text: &str) -> Result<(String, String, String), &'static str> {
    let usage = "write it as hvac.tenant=acme";
    let (key, value) = parse_label(text).map_err(|_| usage)?;
    let (table, column) = key.split_once('.').ok_or(usage)?;
    Ok((table.to_owned(), column.to_owned(), value))
}

impl Holder {
    fn allowance(self) -> Allowance {
        let add = |values: &mut Values, key: String, value: String| {
            values.entry(key).or_default().push(Wanted::Text(value))
        };
        let [sites, devices, tables, zones] = [self.sites, self.devices, self.tables, self.zones]
            .map(|names| (!names.is_empty()).then_some(names));
        let mut scope = StatedScope {
            all: self.all.then_some(true),
            sites,
            devices,
            tables,
            zones,
            ..StatedScope::default()
        };
        for (key, value) in self.device_labels {
            add(scope.device_labels.get_or_insert_default(), key, value);
        }
        for (table, column, value) in self.narrowings {
            add(
                scope
                    .r#where
                    .get_or_insert_default()
                    .entry(table)
                    .or_default(),
                column,
                value,
            );
        }
        Allowance {
            scope,
            quota: self.quota,
        }
    }
}

impl Key {
    pub fn run(self) -> Result<()> {
        match self {
            Self::New { holder, expires } => print_key(holder, expires),
            Self::Token {
                holder,
                expires,
                config,
            } => print_token(holder, expires, &config),
        }
    }
}

fn print_key(holder: Holder, expires: Option<Time>) -> Result<()> {
    let mut secret = [0; 32];
    getrandom::fill(&mut secret)?;
    let key = format!("tg_{}", URL_SAFE_NO_PAD.encode(secret));
    let (name, mut allowance) = (holder.name.clone(), holder.allowance());
    if allowance.scope.is_silent() {
        allowance.scope.all = Some(true);
    }

    let mut settings =
        Vec::from_iter(name.map(|name| ("name".to_owned(), toml::Value::from(name))));
    settings.extend(toml::Table::try_from(allowance)?);
    settings.extend(expires.map(|time| ("expires".to_owned(), time.to_string().into())));
    // It goes last, so that an entry which is cut short is no key.
    settings.push(("sha256".to_owned(), key_hash(&key).into()));
    let lines: Vec<String> = settings
        .iter()
        .map(|(setting, value)| format!("{setting} = {value}\n"))
        .collect();
    super::print(format!("\n[[keys]]\n{}", lines.concat()))?;
    eprintln!("{key}");
    Ok(())
}

fn print_token(holder: Holder, Time(expires): Time, config: &ConfigOptions) -> Result<()> {
    let config = config.load()?;
    let secret_file = config
        .access
        .secret_file
        .context("give a --config that has a secret_file under [tokens]")?;
    let (name, allowance) = (holder.name.clone(), holder.allowance());
    ensure!(
        !allowance.scope.is_silent(),
        "give the token a scope, such as --site HQ, or --all"
    );
    allowance
        .scope
        .resolve(Known {
            tables: &config.tables,
            catalog: &config.catalog,
        })
        .map_err(anyhow::Error::msg)?;
    super::print(Secret::read(&secret_file)?.sign(name, &allowance, expires)? + "\n")
}
