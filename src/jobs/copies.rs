//! How many copies `init` gives a new keyspace.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};

use crate::store::cassandra::{Cassandra, Replication};

/// With three, reads and writes at a quorum go on while one node is down.
const USUAL_COPIES: usize = 3;

/// A data centre, or the name that stands for every one, and its number of copies.
pub type Copies = (String, usize);

pub fn parse_copies(text: &str) -> Result<Copies, String> {
    let (datacenter, count) = text
        .rsplit_once('=')
        .unwrap_or((Replication::EVERY_DATACENTER, text));
    match count.trim().parse() {
        Ok(count) if count > 0 => Ok((datacenter.trim().to_owned(), count)),
        _ => Err("use DATACENTER=COUNT, such as dc1=3".to_owned()),
    }
}

/// For CQL that is printed with no cluster to ask.
pub fn unchecked(asked: &[Copies]) -> Replication {
    let usual = [(Replication::EVERY_DATACENTER.to_owned(), USUAL_COPIES)];
    Replication::ByDatacenter(
        if asked.is_empty() { &usual } else { asked }
            .iter()
            .cloned()
            .collect(),
    )
}

/// What was asked for or, failing that, what the raw keyspace has, or else the usual.
pub async fn choose(
    cassandra: &Cassandra,
    asked: &[Copies],
    keyspace: &str,
    rollup_keyspace: &str,
) -> Result<Replication> {
    let nodes = cassandra.datacenters();
    if asked.is_empty() {
        let usual = nodes
            .into_iter()
            .map(|(name, nodes)| (name, nodes.min(USUAL_COPIES)));
        let of_raw = cassandra.replication(keyspace).await?;
        return Ok(of_raw.unwrap_or_else(|| Replication::ByDatacenter(usual.collect())));
    }
    let counts = fitted(asked, &nodes)?;
    // The flag is about a new rollup keyspace, if the raw one is somebody's already.
    let adds_rollups = keyspace != rollup_keyspace && cassandra.has_keyspace(keyspace).await?;
    let names = if adds_rollups {
        vec![rollup_keyspace]
    } else {
        vec![keyspace, rollup_keyspace]
    };
    let chosen = Replication::ByDatacenter(counts.clone());
    for name in names {
        let is_the_same = |found: &Replication| {
            let in_one_place = Replication::Simple(counts.values().sum());
            *found == chosen || (nodes.len() == 1 && *found == in_one_place)
        };
        if let Some(found) = cassandra
            .replication(name)
            .await?
            .filter(|found| !is_the_same(found))
        {
            bail!(
                "--replication: the keyspace {name:?} already has {found}, which `init` never changes. Leave the flag out, or use ALTER KEYSPACE and then repair"
            );
        }
    }
    Ok(chosen)
}

/// The copies in each data centre, if it has the nodes for them.
fn fitted(asked: &[Copies], nodes: &BTreeMap<String, usize>) -> Result<BTreeMap<String, usize>> {
    let mut counts: BTreeMap<String, usize> = asked.iter().cloned().collect();
    if let Some(count) = counts.remove(Replication::EVERY_DATACENTER) {
        for name in nodes.keys() {
            counts.entry(name.clone()).or_insert(count);
        }
    }
    for (name, count) in &counts {
        let Some(available) = nodes.get(name) else {
            bail!(
                "--replication: the cluster has no data centre {name:?}, only {:?}",
                nodes.keys()
            );
        };
        ensure!(
            count <= available,
            "--replication: {count} copies need {count} nodes, and the data centre {name:?} has {available}"
        );
    }
    Ok(counts)
}
