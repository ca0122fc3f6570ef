pub mod device_names;
pub mod names;
pub mod positions;
pub mod routes;
