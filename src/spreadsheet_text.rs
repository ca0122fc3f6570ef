//! The apostrophe that keeps a spreadsheet from running text as a formula.

/// Text that already has apostrophes before a formula gets one more, so that it reads back whole.
pub fn needs_apostrophe(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// A cell as it was before it got its apostrophe.
pub fn without_apostrophe(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|text| needs_apostrophe(text))
        .unwrap_or(cell)
}
