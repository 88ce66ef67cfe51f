//! The rules of `.gitignore` files, matched as git matches them.

use std::collections::BTreeMap;
use std::sync::Arc;

use gix::bstr::ByteSlice;
use gix::glob::pattern::Case;
use gix::glob::{Pattern, wildmatch};

use super::name::raw;

/// The spelled content of ignore files, by folder: `` for the root, `a/b/` beneath it, and `../`
/// or `../../` above it in the same repository.
pub(super) type IgnoreFiles = BTreeMap<String, String>;

struct Rule {
    pattern: Pattern,
    /// Text that any matching path has, to spare most calls of the matcher.
    needle: Vec<u8>,
    last_byte: Option<u8>,
}

/// One file's rules, and those of the folders above it.
pub(super) struct Rules {
    above: Option<Arc<Rules>>,
    rules: Vec<Rule>,
    /// How much of a path from the repository's top leads to this file's folder.
    base: usize,
}

impl Rules {
    pub fn extend(above: Option<Arc<Self>>, content: Option<&String>, base: usize) -> Option<Arc<Self>> {
        let Some(content) = content else { return above };
        let special = |byte: &u8| b"*?[]\\".contains(byte);
        let rule = |pattern: Pattern| {
            let plain = pattern.text.trim_start_with(|c| c == '*' || c == '/').iter().take_while(|byte| !special(byte));
            let mut needle: Vec<u8> = plain.copied().collect();
            needle.truncate(needle.trim_end_with(|c| c == '/').len());
            Rule { needle, last_byte: pattern.text.last().filter(|byte| !special(byte)).copied(), pattern }
        };
        let rules = gix::ignore::parse(&raw(content), false).map(|(pattern, ..)| rule(pattern)).collect();
        Some(Arc::new(Self { above, rules, base }))
    }

    /// Whether a path from the repository's top is ignored in its own right.
    pub fn ignore(&self, path: &[u8], is_folder: bool) -> bool {
        let relative = &path[self.base..];
        let name_start = memchr::memrchr(b'/', relative).map(|slash| slash + 1);
        let matched = self.rules.iter().rev().find(|rule| {
            rule.last_byte.is_none_or(|byte| relative.last() == Some(&byte))
                && has(relative, &rule.needle)
                && rule.pattern.matches_repo_relative_path(
                    relative.as_bstr(),
                    name_start,
                    Some(is_folder),
                    Case::Sensitive,
                    wildmatch::Mode::NO_MATCH_SLASH_LITERAL,
                )
        });
        match matched {
            Some(rule) => !rule.pattern.is_negative(),
            None => self.above.as_ref().is_some_and(|above| above.ignore(path, is_folder)),
        }
    }
}

fn has(path: &[u8], needle: &[u8]) -> bool {
    needle.first().is_none_or(|&first| memchr::memchr_iter(first, path).any(|at| path[at..].starts_with(needle)))
}

/// The folders above a root that lies at `prefix` in its repository, from the top down: each as
/// its key in [`IgnoreFiles`] and its path from the top.
pub(super) fn folders_above(prefix: &[u8]) -> impl Iterator<Item = (String, &[u8])> {
    let starts = [0].into_iter().chain(memchr::memchr_iter(b'/', prefix).map(|slash| slash + 1));
    starts
        .filter(|&start| start < prefix.len())
        .map(|start| ("../".repeat(memchr::memchr_iter(b'/', &prefix[start..]).count()), &prefix[..start]))
}
