//! Writes a JSON object whose large array is encoded by hand, and whose other members by serde.

use std::io;

use serde::Serialize;
use serde_json::ser::Formatter;

use super::text::write_plain;
use crate::answer::error::{Error, Result};
use crate::table::cell::{Cell, CqlType};

pub fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(Error::internal)
}

#[inline(always)]
pub fn write_value(out: &mut Vec<u8>, cell: Cell<'_>, kind: CqlType) {
    match cell {
        Cell::Null => out.extend_from_slice(b"null"),
        // Writing a string into memory cannot fail.
        Cell::Text(text) => serde_json::to_writer(out, text).unwrap_or_default(),
        _ if kind.is_numeric() => write_plain(out, cell, kind),
        _ => {
            out.push(b'"');
            write_plain(out, cell, kind);
            out.push(b'"');
        }
    }
}

/// The text `"name":`.
pub fn member_name(name: &str) -> Vec<u8> {
    let mut text = Vec::new();
    write_value(&mut text, Cell::Text(name), CqlType::Text);
    text.push(b':');
    text
}

/// An object that is being written. It is open until `finish`.
pub struct JsonObject {
    text: Vec<u8>,
    has_members: bool,
}

/// An array that is being written as a member of an object.
pub struct JsonArray {
    object: JsonObject,
    has_items: bool,
}

impl JsonObject {
    pub fn new() -> Self {
        Self {
            text: b"{".to_vec(),
            has_members: false,
        }
    }

    /// Adds the members of a struct.
    pub fn members(mut self, members: &impl Serialize) -> Result<Self> {
        let formatter = MembersOnly {
            depth: 0,
            has_members: &mut self.has_members,
        };
        let mut serializer = serde_json::Serializer::with_formatter(&mut self.text, formatter);
        members
            .serialize(&mut serializer)
            .map_err(Error::internal)?;
        Ok(self)
    }

    pub fn array(mut self, name: &str) -> JsonArray {
        if std::mem::replace(&mut self.has_members, true) {
            self.text.push(b',');
        }
        self.text.extend(member_name(name));
        self.text.push(b'[');
        JsonArray {
            object: self,
            has_items: false,
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.text.push(b'}');
        self.text
    }
}

impl JsonArray {
    pub fn reserve(&mut self, bytes: usize) {
        self.object.text.reserve(bytes);
    }

    /// The caller must write one value, or several with commas between them.
    #[inline(always)]
    pub fn next_item(&mut self) -> &mut Vec<u8> {
        if std::mem::replace(&mut self.has_items, true) {
            self.object.text.push(b',');
        }
        &mut self.object.text
    }

    /// Adds an object, which `write` is given empty.
    pub fn object(&mut self, write: impl FnOnce(JsonObject) -> Result<JsonObject>) -> Result<()> {
        self.next_item().push(b'{');
        let item = JsonObject {
            text: self.take_text(),
            has_members: false,
        };
        self.object.text = write(item)?.finish();
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.object.text.len()
    }

    /// Removes the text so far, for an answer that is sent in pieces.
    pub fn take_text(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.object.text)
    }

    pub fn end(mut self) -> JsonObject {
        self.object.text.push(b']');
        self.object
    }
}

/// Leaves out the outermost braces, so that a struct's members join an object that is already open.
struct MembersOnly<'a> {
    depth: usize,
    has_members: &'a mut bool,
}

impl Formatter for MembersOnly<'_> {
    fn begin_object<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth += 1;
        if self.depth > 1 {
            out.write_all(b"{")
        } else {
            Ok(())
        }
    }

    fn end_object<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        if self.depth > 0 {
            out.write_all(b"}")
        } else {
            Ok(())
        }
    }

    fn begin_object_key<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        is_first: bool,
    ) -> io::Result<()> {
        let follows_member = if self.depth == 1 {
            std::mem::replace(self.has_members, true)
        } else {
            !is_first
        };
        if follows_member {
            out.write_all(b",")
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn members_and_arrays_join_into_one_object() {
        let object = JsonObject::new().members(&json!({})).unwrap();
        let mut array = object
            .members(&json!({"a": {"b": {}, "c": 1}}))
            .unwrap()
            .array("list");
        array.next_item().push(b'1');
        array.next_item().push(b'2');
        let text = array
            .end()
            .array("none")
            .end()
            .members(&json!({"y": 0, "z": null}))
            .unwrap()
            .finish();
        assert_eq!(
            text,
            br#"{"a":{"b":{},"c":1},"list":[1,2],"none":[],"y":0,"z":null}"#
        );
    }
}
