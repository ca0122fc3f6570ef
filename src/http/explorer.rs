//! The explorer's files, served from the binary.

use axum::Router;

pub fn routes() -> Router {
    Router::new()
}
