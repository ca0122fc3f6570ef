//! Invented vehicles and meters whose truth is known, seen through faulty instruments.
//!
//! The answers are held against that truth, and not against a second copy of the rules.

mod meters;
mod premises;
mod register;
mod road;
mod tracker;
mod vehicles;
