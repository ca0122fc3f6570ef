//! Reaching a cluster: its flags, TLS, and why a connection failed.

use std::collections::{BTreeSet, HashMap};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use parking_lot::RwLock;
use scylla::client::execution_profile::ExecutionProfile;
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::cluster::ClusterState;
use scylla::policies::host_filter::DcHostFilter;
use scylla::policies::load_balancing::DefaultPolicy;
use scylla::policies::speculative_execution::SimpleSpeculativeExecutionPolicy;
use scylla::policies::timestamp_generator::MonotonicTimestampGenerator;
use scylla::statement::Consistency;
use scylla::statement::prepared::PreparedStatement;
use tokio::net::lookup_host;
use tokio::sync::{Mutex, Semaphore};

use super::cql::ScanTexts;
use crate::answer::error::Error;

use super::tls::TlsOptions;
use super::translation::{Translation, Translator, translated};
use crate::text_file::read_text;
use crate::time::text::parse_interval;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const USUAL_PORT: u16 = 9042;

const KEEPALIVE: Duration = Duration::from_secs(5);
const CONSISTENCIES: [(&str, Consistency); 7] = [
    ("ONE", Consistency::One),
    ("TWO", Consistency::Two),
    ("THREE", Consistency::Three),
    ("QUORUM", Consistency::Quorum),
    ("ALL", Consistency::All),
    ("LOCAL_ONE", Consistency::LocalOne),
    ("LOCAL_QUORUM", Consistency::LocalQuorum),
];

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterOptions {
    /// Nodes to contact first
    #[arg(
        long,
        value_name = "HOST:PORT,…",
        default_value = "127.0.0.1:9042",
        value_delimiter = ','
    )]
    pub nodes: Vec<String>,
    /// The data centre to use; required if there are several
    #[arg(long, value_name = "NAME")]
    datacenter: Option<String>,
    /// Consistency level of every read and write
    #[arg(
        long,
        value_name = "LEVEL",
        default_value = "LOCAL_QUORUM",
        value_parser = parse_consistency
    )]
    consistency: Consistency,
    /// The role to log in as
    #[arg(long, value_name = "NAME", requires = "password_file")]
    username: Option<String>,
    /// A file that holds the role's password
    #[arg(long, value_name = "FILE", requires = "username")]
    password_file: Option<PathBuf>,
    /// Reach a node at another address than the one that it announces, as behind NAT or Docker; may
    /// be repeated
    #[arg(long = "translate", value_name = "IP[:PORT]=HOST:PORT", value_delimiter = ',', value_parser = Translation::parse)]
    translations: Vec<Translation>,
    #[command(flatten)]
    tls: TlsOptions,
    /// Page reads in flight
    #[arg(
        long,
        value_name = "N",
        default_value_t = 64,
        value_parser = clap::value_parser!(u16).range(1..)
    )]
    pub max_reads: u16,
    /// Rows in a page read
    #[arg(
        long,
        value_name = "N",
        default_value_t = 5_000,
        value_parser = clap::value_parser!(u16).range(1..)
    )]
    pub page_rows: u16,
    /// How long one attempt at a page may take; a page gets three
    #[arg(long, value_name = "DURATION", default_value = "6s", value_parser = parse_interval)]
    read_timeout: Duration,
    /// Ask a second node for a page that takes longer than this
    #[arg(long, value_name = "DURATION", default_value = "500ms", value_parser = parse_interval)]
    speculate_after: Duration,
    /// Beyond its three attempts, a statement that fails is tried again for this long.
    #[arg(skip)]
    pub retry_for: Duration,
}

fn parse_consistency(text: &str) -> Result<Consistency, String> {
    let level = CONSISTENCIES
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(&text.replace('-', "_")));
    level.map(|&(_, level)| level).ok_or_else(|| {
        format!(
            "use one of {}",
            CONSISTENCIES.map(|(name, _)| name).join(", ")
        )
    })
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// It may pass.
    #[error("{0:#}")]
    Unreachable(anyhow::Error),
    /// It will not pass until a flag or the cluster's set-up changes.
    #[error("{0:#}")]
    Refused(anyhow::Error),
}

#[derive(Clone)]
pub struct Cassandra(pub(super) Arc<Connection>);

pub struct Connection {
    pub session: Session,
    pub permits: Semaphore,
    /// Long reads take one of these too, and so leave half of the permits to short ones.
    pub long_read_permits: Semaphore,
    pub consistency: Consistency,
    pub datacenter: Option<String>,
    /// By a table's description: when it was last looked at after a failed read, and what was wrong.
    pub diagnoses: Mutex<HashMap<String, (Instant, Option<Error>)>>,
    pub retry_for: Duration,
    pub page_rows: usize,
    pub prepared: RwLock<HashMap<String, PreparedStatement>>,
    pub scan_texts: ScanTexts,
}

impl Cassandra {
    pub async fn connect(options: &ClusterOptions) -> Result<Self, ConnectError> {
        let mut session = options.session(&options.nodes).await?;
        // The driver keeps its first connection, whichever data centre that is in.
        if let Some(local) = options.local_contacts(&session.get_cluster_state()).await {
            session = options.session(&local).await?;
        }
        let max_reads = usize::from(options.max_reads);
        let state = session.get_cluster_state();
        let only_datacenter = state
            .get_nodes_info()
            .iter()
            .find_map(|node| node.datacenter.clone());
        Ok(Self(Arc::new(Connection {
            session,
            permits: Semaphore::new(max_reads),
            long_read_permits: Semaphore::new(max_reads.div_ceil(2)),
            consistency: options.consistency,
            datacenter: options.datacenter.clone().or(only_datacenter),
            diagnoses: Mutex::default(),
            retry_for: options.retry_for,
            page_rows: options.page_rows.into(),
            prepared: RwLock::default(),
            scan_texts: ScanTexts::default(),
        })))
    }
}

fn check_datacenter(chosen: Option<&str>, found: &BTreeSet<&str>) -> anyhow::Result<()> {
    match chosen {
        Some(name) if !found.contains(name) => Err(anyhow!(
            "--datacenter {name:?}: the cluster has only {found:?}"
        )),
        None if found.len() > 1 => Err(anyhow!(
            "the cluster has the data centres {found:?}; choose one with --datacenter"
        )),
        _ => Ok(()),
    }
}

impl ClusterOptions {
    async fn session(&self, contacts: &[String]) -> Result<Session, ConnectError> {
        let builder = self
            .session_builder(contacts)
            .map_err(ConnectError::Refused)?;
        let session = match tokio::time::timeout(CONNECT_TIMEOUT, builder.build()).await {
            Ok(Ok(session)) => session,
            Ok(Err(error)) => return Err(self.explain(&error.to_string())),
            Err(_) => return Err(self.explain("no answer in time")),
        };
        let state = session.get_cluster_state();
        let found: BTreeSet<&str> = state
            .get_nodes_info()
            .iter()
            .filter_map(|node| node.datacenter.as_deref())
            .collect();
        // When its first look at the cluster fails, the driver starts all the same, knowing no node.
        if found.is_empty() {
            return Err(ConnectError::Unreachable(anyhow!(
                "the cluster has not yet said which nodes it has"
            )));
        }
        check_datacenter(self.datacenter.as_deref(), &found).map_err(ConnectError::Refused)?;
        Ok(session)
    }

    /// The addresses of the local nodes. `None` unless `--nodes` has a node of another data centre.
    async fn local_contacts(&self, state: &ClusterState) -> Option<Vec<String>> {
        let name = self.datacenter.as_ref()?;
        let (mut local, mut remote) = (Vec::new(), Vec::new());
        for node in state.get_nodes_info() {
            let announced = SocketAddr::new(node.address.ip(), node.address.port());
            let Some(address) = translated(&self.translations, announced).await else {
                continue;
            };
            if node.datacenter.as_ref() == Some(name) {
                local.push(address.to_string());
            } else {
                remote.push(address);
            }
        }
        for contact in &self.nodes {
            let contact = contact.trim();
            let addresses: Vec<SocketAddr> = match lookup_host(contact).await {
                Ok(found) => found.collect(),
                Err(_) => lookup_host((contact, USUAL_PORT))
                    .await
                    .into_iter()
                    .flatten()
                    .collect(),
            };
            if addresses.iter().any(|address| remote.contains(address)) {
                return Some(local);
            }
        }
        None
    }

    fn session_builder(&self, contacts: &[String]) -> anyhow::Result<SessionBuilder> {
        let mut routing = DefaultPolicy::builder()
            .token_aware(true)
            .permit_dc_failover(false);
        if let Some(name) = &self.datacenter {
            routing = routing.prefer_datacenter(name.clone());
        }
        let speculation = SimpleSpeculativeExecutionPolicy {
            max_retry_count: 1,
            retry_interval: self.speculate_after,
        };
        let profile = ExecutionProfile::builder()
            .consistency(self.consistency)
            .request_timeout(Some(self.read_timeout))
            .load_balancing_policy(routing.build())
            .speculative_execution_policy(Some(Arc::new(speculation)));
        let mut builder = SessionBuilder::new()
            .known_nodes(contacts.iter().map(|node| node.trim()))
            .default_execution_profile_handle(profile.build().into_handle())
            .fetch_full_schema_metadata(false)
            .keepalive_interval(KEEPALIVE)
            .keepalive_timeout(KEEPALIVE)
            .timestamp_generator(Arc::new(MonotonicTimestampGenerator::new()))
            .tls_context(self.tls.config(self.host_names())?);
        if let Some(name) = &self.datacenter {
            builder = builder.host_filter(Arc::new(DcHostFilter::new(name.clone())));
        }
        if !self.translations.is_empty() {
            builder = builder.address_translator(Arc::new(Translator(self.translations.clone())));
        }
        if let (Some(name), Some(path)) = (&self.username, &self.password_file) {
            let password = read_text(path).context("--password-file")?;
            builder = builder.user(name, password.trim_end_matches(['\r', '\n']));
        }
        Ok(builder)
    }

    /// The hosts that the flags name. A node's certificate may name any of them.
    fn host_names(&self) -> impl Iterator<Item = &str> {
        let translated = self.translations.iter().map(|rule| &rule.reached_at);
        let addresses = self
            .nodes
            .iter()
            .chain(translated)
            .map(|address| address.trim());
        addresses.map(|address| address.rsplit_once(':').map_or(address, |(host, _)| host))
    }

    /// The driver nests its causes several private types deep, so they are told apart by their
    /// text.
    fn explain(&self, cause: &str) -> ConnectError {
        let says = |words: &[&str]| words.iter().any(|word| cause.to_lowercase().contains(word));
        let refusal = if says(&["password are incorrect"]) {
            "the cluster refused the login: the --username or the password in --password-file is \
             wrong"
        } else if says(&["authentication is required"]) {
            "the cluster asks for a login: give --username and --password-file"
        } else if says(&["not valid for name"]) {
            "the node's TLS certificate names neither its address nor a host of --nodes; give the \
             name that it has with --tls-name"
        } else if says(&[
            "certificate: expired",
            "certificate expired",
            "not valid yet",
        ]) {
            "the node's TLS certificate has expired, or is not valid yet"
        } else if says(&["invalid peer certificate"]) {
            "the node's TLS certificate is not trusted by the CA in --tls-ca"
        } else if says(&[
            "certificaterequired",
            "badcertificate",
            "certificateunknown",
            "unknownca",
        ]) {
            "the node wants a TLS client certificate that it trusts: check --tls-cert and --tls-key"
        } else {
            let advice = match (
                says(&["refused", "resolve", "no answer", "timed out", "timeout"]),
                &self.tls.tls_ca,
            ) {
                (true, _) => "check --nodes, and that Cassandra is up",
                (false, None) => "check --nodes and, if the cluster demands TLS, give --tls-ca",
                (false, Some(_)) => {
                    "check --nodes, that the cluster speaks TLS, and whether it wants --tls-cert"
                }
            };
            return ConnectError::Unreachable(anyhow!(
                "cannot reach Cassandra at {}; {advice} ({cause})",
                self.nodes.join(",")
            ));
        };
        ConnectError::Refused(anyhow!("{refusal} ({cause})"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn several_data_centres_need_a_choice_among_them() {
        let both = BTreeSet::from(["east", "west"]);
        assert!(
            check_datacenter(None, &both)
                .unwrap_err()
                .to_string()
                .contains("--datacenter")
        );
        assert!(
            check_datacenter(Some("north"), &both)
                .unwrap_err()
                .to_string()
                .contains("east")
        );
        assert!(check_datacenter(Some("west"), &both).is_ok());
        assert!(check_datacenter(None, &BTreeSet::from(["east"])).is_ok());
    }
}
