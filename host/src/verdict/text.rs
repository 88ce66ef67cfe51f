//! Turning bytes into text, and untrusted text into something safe to show.

use std::borrow::Cow;

/// A file as text: UTF-8, or UTF-16 with a byte order mark, with LF line endings. A lone CR ends
/// a line only in a file that has no LF, so that line numbers agree with git's and grep's.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    match memchr::memchr(b'\r', text.as_bytes()) {
        Some(_) => Cow::Owned(text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n")),
        None => text,
    }
}

/// One line on which every control and direction-changing character is spelled out.
pub fn inert(text: &str) -> Cow<'_, str> {
    let acts =
        |c: char| (c.is_control() && c != '\t') || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if acts(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// As [`inert`], and a CI runner finds no command in it either: GitHub acts on `::` at the start of
/// a line, and it and others on `##[`, `##vso[` or `##teamcity[` anywhere.
pub fn for_log(text: &str) -> String {
    let mut text = inert(text).into_owned();
    if text.contains("##") {
        for marker in ["##[", "##vso[", "##teamcity["] {
            text = text.replace(marker, &marker.replace('[', "\\["));
        }
    }
    if text.trim_start().starts_with("::") { text.replacen("::", "\\::", 1) } else { text }
}

/// The start of a text: at most `bytes` long, and cut between characters.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The end of a text: at most `bytes` long, and cut between characters.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// A count with its noun: `1 file`, `2 files`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}
