//! Which vehicles there are, their names, and where they are.

pub mod chosen;
pub mod device_names;
pub mod fixes;
pub mod id;
pub mod list;
pub mod names;
pub mod positions;
pub mod routes;
