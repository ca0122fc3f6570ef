//! `key new`.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use clap::builder::NonEmptyStringValueParser as NonEmpty;

use crate::config::KeyEntry;
use crate::engine::select::access::key_hash;
use crate::time;
use crate::time::rfc3339::Time;
use crate::time::text::parse_time;
use crate::time::zone::Tz;

#[derive(clap::Subcommand)]
pub enum Key {
    /// Print a new key on standard error, and its --config TOML on standard output. With no scope
    /// it reads everything
    New {
        /// A site that it may read, or a glob such as acme-*; may be repeated
        #[arg(long = "site", value_name = "SITE", value_parser = NonEmpty::new())]
        sites: Vec<String>,
        /// A device that it may read; may be repeated
        #[arg(long = "device", value_name = "ID", value_parser = NonEmpty::new())]
        devices: Vec<String>,
        /// A table that it may read; may be repeated
        #[arg(long = "table", value_name = "NAME", value_parser = NonEmpty::new())]
        tables: Vec<String>,
        /// A geofence whose outline it may see, or * for every one; may be repeated
        #[arg(long = "zone", value_name = "NAME", value_parser = NonEmpty::new(), requires = "devices")]
        zones: Vec<String>,
        /// When it stops working, such as 2027-06-30 or now+90d; in UTC
        #[arg(long, value_name = "TIME", value_parser = parse_expiry)]
        expires: Option<Time>,
    },
}

fn parse_expiry(text: &str) -> Result<Time, String> {
    parse_time(text, Tz::UTC, time::now()).map(Time)
}

impl Key {
    pub fn run(self) -> Result<()> {
        let Self::New {
            sites,
            devices,
            tables,
            zones,
            expires,
        } = self;
        let mut secret = [0; 32];
        getrandom::fill(&mut secret)?;
        let key = format!("tg_{}", URL_SAFE_NO_PAD.encode(secret));
        let lists = [sites, devices, tables, zones];
        let all = lists.iter().all(Vec::is_empty).then_some(true);
        let [sites, devices, tables, zones] =
            lists.map(|names| (!names.is_empty()).then_some(names));
        let entry = KeyEntry {
            all,
            sites,
            devices,
            tables,
            zones,
            expires: expires.map(|time| time.to_string().into()),
            sha256: key_hash(&key),
        };
        super::print(format!("\n[[keys]]\n{}", toml::to_string(&entry)?))?;
        eprintln!("{key}");
        Ok(())
    }
}
