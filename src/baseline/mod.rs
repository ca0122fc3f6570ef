pub mod expected;
pub mod findings;
pub mod hourly;
pub mod learn;
pub mod routes;
pub mod trainer;
