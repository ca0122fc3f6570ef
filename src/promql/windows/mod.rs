pub mod cuts;
pub mod plan;
pub mod sliding;
