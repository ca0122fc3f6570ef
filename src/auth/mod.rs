//! Who is calling. An API key, a signed token and an issuer's token each come to one `Pass`.

pub mod credentials;
pub mod issuer;
pub mod issuer_keys;
pub mod keys;
pub mod pass;
pub mod signed;
pub mod stated;
mod token;
