//! `links`: relative links and anchors in Markdown, resolved as GitHub resolves them.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use regex::bytes::Regex;
use sealgate_sdk::{Check, EntryKind, Evidence, Finding, Plan, Result, Workspace};

use crate::common::Scope;

pub struct Links;

impl Check for Links {
    type Config = Scope;

    fn decide(scope: Scope, workspace: &Workspace) -> Result<Finding> {
        let attribute =
            Regex::new(r#"(?i-u)<!--(?s:.*?)-->|\s(href|src|id|name)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'>]+))"#)?;
        let mut resolver = Resolver { workspace, attribute, anchors: HashMap::new() };
        scope.examine_each(workspace, "every relative link resolves", |path, text, faults| {
            let page = Page::read(text, &resolver.attribute);
            resolver.anchors.insert(path.to_owned(), page.anchors);
            for (offset, target) in page.links.iter().filter(|(_, target)| is_relative(target)) {
                if let Some(problem) = resolver.problem(path, target)? {
                    faults.add(|| Evidence::at(path, text, *offset).note(format!("the link to `{target}` {problem}")));
                }
            }
            Ok(())
        })
    }

    fn plan(scope: Scope) -> Plan {
        Plan::divide(scope.files)
    }
}

fn is_relative(target: &str) -> bool {
    let scheme = target.split_once(':').map(|(scheme, _)| scheme);
    let is_scheme =
        |scheme: &str| !scheme.is_empty() && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    !target.starts_with("//") && !scheme.is_some_and(is_scheme)
}

struct Resolver<'a> {
    workspace: &'a Workspace,
    /// Matches the HTML attributes that link or are linked to, and comments, to pass over them.
    attribute: Regex,
    anchors: HashMap<String, HashSet<String>>,
}

impl Resolver<'_> {
    fn problem(&mut self, from: &str, target: &str) -> Result<Option<&'static str>> {
        let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
        let (file, query) = file.split_once('?').unwrap_or((file, ""));
        // Shown as plain text, a page has its lines for anchors.
        let anchor = if query.contains("plain=1") { "" } else { anchor };
        let file = percent_decode_str(file).decode_utf8_lossy();
        let Some(path) = join(from, &file) else { return Ok(Some("leads out of the workspace")) };
        let kind = self.workspace.probe(std::slice::from_ref(&path)).remove(0).map(|entry| entry.kind);
        if matches!(kind, None | Some(EntryKind::BrokenLink)) {
            return Ok(Some("leads to no file"));
        }
        let anchor = percent_decode_str(anchor).decode_utf8_lossy().to_lowercase();
        let is_markdown = [".md", ".markdown", ".mdx"].iter().any(|ending| path.to_ascii_lowercase().ends_with(ending));
        if matches!(anchor.as_str(), "" | "top") || kind != Some(EntryKind::File) || !(is_markdown || path == from) {
            return Ok(None);
        }
        if !self.anchors.contains_key(&path) {
            self.anchors.insert(path.clone(), Page::read(&self.workspace.text(&path)?, &self.attribute).anchors);
        }
        let found = self.anchors[&path].contains(anchor.strip_prefix("user-content-").unwrap_or(&anchor));
        Ok((!found).then_some("names no heading or anchor there"))
    }
}

/// The path that a link in `from` names. A leading slash is the root.
fn join(from: &str, link: &str) -> Option<String> {
    let mut names: Vec<&str> = if link.starts_with('/') { Vec::new() } else { from.split('/').collect() };
    if !link.is_empty() {
        names.pop();
    }
    for name in link.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()?),
            name => names.push(name),
        }
    }
    Some(names.join("/"))
}

#[derive(Default)]
struct Page {
    /// Each with its offset.
    links: Vec<(usize, String)>,
    /// In lower case.
    anchors: HashSet<String>,
}

impl Page {
    fn read(text: &str, attribute: &Regex) -> Self {
        let options = Options::ENABLE_TABLES
            | Options::ENABLE_FOOTNOTES
            | Options::ENABLE_STRIKETHROUGH
            | Options::ENABLE_TASKLISTS
            | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
        let (mut page, mut heading, mut repeats) = (Self::default(), None::<String>, HashMap::<String, usize>::new());
        for (event, span) in Parser::new_ext(text, options).into_offset_iter() {
            match event {
                Event::Start(Tag::Link { link_type: LinkType::Email, .. }) => {}
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push((span.start, dest_url.into_string()))
                }
                Event::Start(Tag::Heading { .. }) => heading = Some(String::new()),
                Event::Text(words) | Event::Code(words) => heading.iter_mut().for_each(|heading| *heading += &words),
                Event::End(TagEnd::Heading(_)) => {
                    let heading = heading.take().unwrap_or_default();
                    // Site generators take `{#id}` as the anchor, where GitHub sees only text.
                    let id = heading.trim_end().strip_suffix('}').and_then(|rest| rest.rsplit_once("{#"));
                    page.anchors.extend(id.into_iter().flat_map(|(title, id)| [slug(title), id.trim().to_lowercase()]));
                    let slug = slug(&heading);
                    let earlier = repeats.entry(slug.clone()).and_modify(|earlier| *earlier += 1).or_default();
                    page.anchors.insert(if *earlier == 0 { slug } else { format!("{slug}-{earlier}") });
                }
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                    page.read_html(&text[span.clone()], span.start, attribute)
                }
                _ => {}
            }
        }
        page
    }

    fn read_html(&mut self, html: &str, offset: usize, attribute: &Regex) {
        for found in attribute.captures_iter(html.as_bytes()) {
            let (Some(name), Some(value)) = (found.get(1), found.iter().skip(2).flatten().next()) else { continue };
            let text = String::from_utf8_lossy(value.as_bytes());
            match &name.as_bytes().to_ascii_lowercase()[..] {
                b"href" | b"src" => self.links.push((offset + value.start(), text.into_owned())),
                _ => drop(self.anchors.insert(text.to_lowercase())),
            }
        }
    }
}

fn slug(heading: &str) -> String {
    // `\w` is letters, digits, marks and connectors, which is what GitHub keeps.
    let kept = |c: &char| {
        matches!(c, ' ' | '-') || (regex_syntax::is_word_character(*c) && !matches!(c, '\u{200c}' | '\u{200d}'))
    };
    heading.trim().to_lowercase().chars().filter(kept).map(|c| if c == ' ' { '-' } else { c }).collect()
}
