pub mod days;
pub mod health;
pub mod journeys;
pub mod judge;
pub mod settings;
pub mod vehicles;
