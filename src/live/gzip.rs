//! Gzip that keeps nothing between pieces. A compressor for each of 5,000 subscribers would take over a gigabyte.

use axum::http::{HeaderMap, header};
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use std::io::Write;

use crate::answer::error::{Error, Result};

/// RFC 1952's header for deflate, with no name and no time.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255];
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];

pub fn is_accepted(request: &HeaderMap) -> bool {
    let offers = request
        .get_all(header::ACCEPT_ENCODING)
        .iter()
        .filter_map(|value| value.to_str().ok());
    offers
        .flat_map(|value| value.split(','))
        .any(|offer| offer.trim().eq_ignore_ascii_case("gzip"))
}

#[derive(Default)]
pub struct Gzip {
    crc: Crc,
    has_begun: bool,
}

impl Gzip {
    fn opening(&mut self) -> Vec<u8> {
        if std::mem::replace(&mut self.has_begun, true) {
            Vec::new()
        } else {
            HEADER.to_vec()
        }
    }

    /// A client can read all of it before the next piece comes.
    pub fn piece(&mut self, text: &[u8]) -> Result<Vec<u8>> {
        self.crc.update(text);
        let mut encoder = DeflateEncoder::new(self.opening(), Compression::new(3));
        encoder.write_all(text).map_err(Error::internal)?;
        encoder.flush_finish().map_err(Error::internal)
    }

    pub fn end(mut self) -> Vec<u8> {
        [
            &self.opening()[..],
            &EMPTY_LAST_BLOCK,
            &self.crc.sum().to_le_bytes(),
            &self.crc.amount().to_le_bytes(),
        ]
        .concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pieces_make_one_whole_file() {
        let mut gzip = Gzip::default();
        let file = [
            gzip.piece(b"one, ").unwrap(),
            gzip.piece(b"two").unwrap(),
            gzip.end(),
        ]
        .concat();
        assert_eq!(
            std::io::read_to_string(flate2::read::GzDecoder::new(&file[..])).unwrap(),
            "one, two"
        );
    }
}
