pub mod cuts;
pub mod sliding;
