//! Finds the few rows of the catalog that could be about a point, without trying every glob.

use std::collections::HashMap;

use aho_corasick::AhoCorasick;

const WILDCARDS: [char; 2] = ['*', '?'];

#[derive(Default)]
pub struct RowIndex {
    /// The rows with no glob, by their site and then their point.
    exact: HashMap<String, HashMap<String, Vec<usize>>>,
    /// For each row with a glob, its rarest piece of plain text. A match must contain it.
    pieces: Option<AhoCorasick>,
    rows_of_piece: Vec<Vec<usize>>,
    always: Vec<usize>,
}

fn plain_pieces(globs: &[String; 2]) -> impl Iterator<Item = &str> {
    let pieces = globs.iter().flat_map(|glob| glob.split(WILDCARDS));
    pieces.filter(|piece| !piece.is_empty())
}

impl RowIndex {
    /// It takes the site and the point of each row.
    pub fn new(rows: Vec<[String; 2]>) -> Self {
        let mut index = Self::default();
        let mut with_globs = Vec::new();
        for (row, globs) in rows.into_iter().enumerate() {
            if globs.iter().any(|glob| glob.contains(WILDCARDS)) {
                with_globs.push((row, globs));
            } else {
                let [site, point] = globs;
                index
                    .exact
                    .entry(site)
                    .or_default()
                    .entry(point)
                    .or_default()
                    .push(row);
            }
        }
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for piece in with_globs.iter().flat_map(|(_, globs)| plain_pieces(globs)) {
            *counts.entry(piece).or_default() += 1;
        }
        let mut rows_of: HashMap<&str, Vec<usize>> = HashMap::new();
        for (row, globs) in &with_globs {
            let commonness = |piece: &&str| (counts[piece], std::cmp::Reverse(piece.len()));
            match plain_pieces(globs).min_by_key(commonness) {
                Some(rarest) => rows_of.entry(rarest).or_default().push(*row),
                None => index.always.push(*row),
            }
        }
        let (pieces, rows_of_piece): (Vec<&str>, Vec<Vec<usize>>) = rows_of.into_iter().unzip();
        match AhoCorasick::new(pieces) {
            Ok(pieces) => (index.pieces, index.rows_of_piece) = (Some(pieces), rows_of_piece),
            Err(_) => index.always.extend(rows_of_piece.concat()),
        }
        index
    }

    /// In the file's order. Every row that is about the point is among them.
    pub fn candidates(&self, site: &str, point: &str) -> Vec<usize> {
        let exact = self.exact.get(site).and_then(|points| points.get(point));
        let mut rows: Vec<usize> = exact
            .into_iter()
            .flatten()
            .chain(&self.always)
            .copied()
            .collect();
        if let Some(pieces) = &self.pieces {
            for found in [site, point]
                .into_iter()
                .flat_map(|name| pieces.find_overlapping_iter(name))
            {
                rows.extend(&self.rows_of_piece[found.pattern().as_usize()]);
            }
        }
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}

#[cfg(test)]
mod tests {
    use wildmatch::WildMatch;

    use super::*;

    #[test]
    fn no_matching_row_is_left_out() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = |letters: &[char]| -> String {
            (0..random.usize(1..5))
                .map(|_| letters[random.usize(..letters.len())])
                .collect()
        };
        let rows: Vec<[String; 2]> = (0..300)
            .map(|_| [0, 1].map(|_| word(&['a', 'b', 'é', '*', '?'])))
            .collect();
        let index = RowIndex::new(rows.clone());
        for _ in 0..300 {
            let [site, point] = [0, 1].map(|_| word(&['a', 'b', 'é']));
            let candidates = index.candidates(&site, &point);
            for (row, [of_site, of_point]) in rows.iter().enumerate() {
                let matches = WildMatch::new(of_site).matches(&site)
                    && WildMatch::new(of_point).matches(&point);
                assert!(
                    !matches || candidates.contains(&row),
                    "{of_site} {of_point} {site} {point}"
                );
            }
        }
    }
}
