//! Words in column names and in reports.

/// The lower-case words of a name in snake or camel case.
pub fn words(name: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut before = '_';
    for letter in name.chars() {
        match words.last_mut() {
            _ if !letter.is_alphanumeric() => {}
            Some(word)
                if before.is_alphanumeric()
                    && !(before.is_lowercase() && letter.is_uppercase()) =>
            {
                word.extend(letter.to_lowercase())
            }
            _ => words.push(letter.to_lowercase().collect()),
        }
        before = letter;
    }
    words
}

/// `1 row`, `2 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
