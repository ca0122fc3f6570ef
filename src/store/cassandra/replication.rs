//! Where a keyspace keeps its copies, and whether enough of them can be reached.

use std::collections::BTreeMap;
use std::fmt;

use scylla::cluster::metadata::Strategy;
use scylla::frame::response::result::TableSpec;
use scylla::statement::Consistency;

use super::bind::Bound;
use super::connect::Cassandra;
use crate::answer::error::{Error, Result};
use crate::table::cell::CqlType;

#[derive(Clone, Debug, PartialEq)]
pub enum Replication {
    /// This many copies in all, wherever they fall.
    Simple(usize),
    /// By data centre. The name `replication_factor` stands for each one.
    ByDatacenter(BTreeMap<String, usize>),
    /// A strategy of somebody's own, as CQL.
    Other(String),
}

impl Replication {
    pub const EVERY_DATACENTER: &str = "replication_factor";

    fn from_options(mut options: BTreeMap<String, String>) -> Self {
        let other = Self::Other(as_cql(
            options.iter().map(|(name, value)| (name, quoted(value))),
        ));
        let class = options.remove("class").unwrap_or_default();
        let counts = options
            .into_iter()
            .map(|(name, count)| Some((name, count.parse().ok()?)));
        match counts.collect::<Option<BTreeMap<String, usize>>>() {
            Some(mut counts) if class.ends_with("NetworkTopologyStrategy") => {
                counts.retain(|_, count| *count > 0);
                Self::ByDatacenter(counts)
            }
            Some(counts) if class.ends_with("SimpleStrategy") => {
                Self::Simple(counts.values().sum())
            }
            _ => other,
        }
    }

    fn strategy(&self) -> Option<Strategy> {
        match self {
            Self::Simple(count) => Some(Strategy::SimpleStrategy {
                replication_factor: *count,
            }),
            Self::ByDatacenter(counts) => Some(Strategy::NetworkTopologyStrategy {
                datacenter_repfactors: counts.clone().into_iter().collect(),
            }),
            Self::Other(_) => None,
        }
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn as_cql(options: impl Iterator<Item = (impl AsRef<str>, String)>) -> String {
    let options: Vec<String> = options
        .map(|(name, value)| format!("{}: {value}", quoted(name.as_ref())))
        .collect();
    format!("{{{}}}", options.join(", "))
}

/// As `CREATE KEYSPACE` takes it.
impl fmt::Display for Replication {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (class, counts) = match self {
            Self::Simple(count) => (
                "SimpleStrategy",
                [(Self::EVERY_DATACENTER.to_owned(), *count)].into(),
            ),
            Self::ByDatacenter(counts) => ("NetworkTopologyStrategy", counts.clone()),
            Self::Other(cql) => return f.write_str(cql),
        };
        let counts = counts
            .into_iter()
            .map(|(name, count)| (name, count.to_string()));
        f.write_str(&as_cql(
            [("class".to_owned(), quoted(class))]
                .into_iter()
                .chain(counts),
        ))
    }
}

/// A part of a keyspace that has too few replicas within reach.
pub struct Shortage {
    pub token: i64,
    pub why: String,
}

/// The replicas of one token that count towards a read.
struct Copies {
    token: i64,
    kept: usize,
    reached: usize,
}

impl Cassandra {
    /// `None` if there is no such keyspace. The driver's own copy of this may be a minute old.
    pub async fn replication(&self, keyspace: &str) -> Result<Option<Replication>> {
        let cql = "SELECT toJson(replication) FROM system_schema.keyspaces WHERE keyspace_name = ?";
        let values = Bound::of_bytes([keyspace.into()]);
        let rows = self
            .raw_rows(cql.to_owned(), values, &[CqlType::Text], 1)
            .await?;
        let options = rows.first().map(|row| serde_json::from_slice(&row[0]));
        Ok(options
            .transpose()
            .map_err(Error::internal)?
            .map(Replication::from_options))
    }

    /// The number of nodes in each data centre.
    pub fn datacenters(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for node in self.0.session.get_cluster_state().get_nodes_info() {
            if let Some(name) = &node.datacenter {
                *counts.entry(name.clone()).or_default() += 1;
            }
        }
        counts
    }

    /// As far as the driver's connections show. A coordinator may reach nodes that they do not.
    pub(super) async fn shortage(&self, keyspace: &str) -> Result<Option<Shortage>> {
        let Some(replication) = self.replication(keyspace).await? else {
            return Ok(None);
        };
        let Some(strategy) = replication.strategy() else {
            return Ok(None);
        };
        let consistency = self.0.consistency;
        let is_local = matches!(
            consistency,
            Consistency::LocalOne | Consistency::LocalQuorum
        );
        let local = self.0.datacenter.as_deref().filter(|_| is_local);
        let Some(weakest) = self.weakest(&strategy, local) else {
            return Ok(None);
        };
        let declared = match &replication {
            Replication::ByDatacenter(counts) => local.map_or(counts.values().sum(), |name| {
                counts.get(name).copied().unwrap_or(0)
            }),
            Replication::Simple(count) => *count,
            Replication::Other(_) => weakest.kept,
        };
        let needed = match consistency {
            Consistency::Two => 2,
            Consistency::Three => 3,
            Consistency::Quorum | Consistency::LocalQuorum => declared / 2 + 1,
            Consistency::All => declared,
            _ => 1,
        };
        let Copies {
            token,
            kept,
            reached,
        } = weakest;
        let place = local.map_or(String::new(), |name| {
            format!(" in the data centre {name:?}")
        });
        let why = if reached >= needed {
            return Ok(None);
        } else if declared == 0 {
            format!(
                "The keyspace {keyspace:?} has no replica{place}. Its replication is {replication}; alter that, or give another --datacenter."
            )
        } else if kept < needed {
            format!(
                "The keyspace {keyspace:?} has too few replicas{place}: a read needs {needed}, and some rows have {kept}. Its replication is {replication}; alter that, or give another --consistency."
            )
        } else {
            format!(
                "The keyspace {keyspace:?} has too few replicas that are up{place}: a read needs {needed}, and some rows have {reached} of their {kept} within reach. Start the nodes that are down."
            )
        };
        Ok(Some(Shortage { token, why }))
    }

    /// The part of the ring with the fewest replicas within reach. A node of another data centre is
    /// never connected to, and is taken to be up.
    fn weakest(&self, strategy: &Strategy, datacenter: Option<&str>) -> Option<Copies> {
        let state = self.0.session.get_cluster_state();
        let locator = state.replica_locator();
        let any_table = TableSpec::borrowed("", "");
        let copies = locator.ring().iter().map(|(token, _)| {
            let replicas = locator.replicas_for_token(*token, strategy, datacenter, &any_table);
            let are_up: Vec<bool> = replicas
                .into_iter()
                .map(|(node, _)| node.is_connected() || !node.is_enabled())
                .collect();
            Copies {
                token: token.value(),
                kept: are_up.len(),
                reached: are_up.iter().filter(|&&is_up| is_up).count(),
            }
        });
        copies.min_by_key(|copies| copies.reached)
    }
}
