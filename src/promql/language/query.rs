//! A parsed query, and the error of one that has no meaning.

use promql_parser::parser::Expr;

use crate::answer::error::{Code, Error};

pub struct Query(pub Expr);

pub fn invalid(why: impl Into<String>) -> Error {
    Error::new(Code::BadParameter, why)
}
