//! Apache Cassandra, through the `scylla` driver. No other folder uses the driver.

mod bind;
mod connect;
mod cql;
mod decode;
mod diagnosis;
mod emptiness;
mod failure;
mod node_verifier;
mod overflow;
mod pages;
mod read;
mod replication;
pub mod schema;
mod survey;
mod tls;
mod tombstones;
mod translation;
mod walk;
mod write;

pub use connect::{Cassandra, ClusterOptions, ConnectError};
pub use cql::identifier;
pub use schema::SampledRow;

pub use replication::Replication;
