//! The elements of an XML report, in order. A report that was cut off is an error.

use std::borrow::Cow;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

pub(super) enum Step<'a> {
    Open(Element<'a>),
    /// Character data, with any entity left out.
    Text(&'a str),
    /// The name of the element that ends.
    Close(&'a str),
}

pub(super) struct Element<'a>(&'a BytesStart<'a>);

impl<'a> Element<'a> {
    pub fn name(&self) -> &'a str {
        self.0.local_name().into_inner()
    }

    pub fn attribute(&self, name: &str) -> Result<Option<Cow<'a, str>>, String> {
        let found = self.0.try_get_attribute(name).map_err(|error| error.to_string())?;
        // Runners write entities that XML forbids, such as a terminal's escapes.
        Ok(found.map(|found| found.normalized_value(XmlVersion::Implicit1_0).unwrap_or(found.value)))
    }
}

/// Walks a document whose root has one of these names. A problem comes with its line.
pub(super) fn walk(
    text: &str,
    roots: &[&str],
    mut visit: impl FnMut(Step<'_>) -> Result<(), String>,
) -> Result<(), String> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let (mut depth, mut rooted) = (0usize, false);
    loop {
        let step = match reader.read_event() {
            Ok(Event::Start(start)) => match Element(&start) {
                root if depth == 0 && !roots.contains(&root.name()) => {
                    Err(format!("its root element is <{}>", root.name()))
                }
                element => {
                    (depth, rooted) = (depth + 1, true);
                    visit(Step::Open(element))
                }
            },
            Ok(Event::End(end)) => {
                depth -= 1;
                visit(Step::Close(end.local_name().into_inner()))
            }
            Ok(Event::Text(text)) => visit(Step::Text(&text)),
            Ok(Event::CData(text)) => visit(Step::Text(&text)),
            Ok(Event::Eof) if depth > 0 => Err("it ends in the middle of an element".to_owned()),
            Ok(Event::Eof) if rooted => return Ok(()),
            Ok(Event::Eof) => return Err("it holds no XML element".to_owned()),
            Ok(_) => Ok(()),
            Err(error) => Err(error.to_string()),
        };
        if let Err(problem) = step {
            let before = &text.as_bytes()[..text.len().min(reader.buffer_position() as usize)];
            let line = memchr::memchr_iter(b'\n', before).count() + 1;
            return Err(format!("{} (line {line})", crate::common::brief(problem)));
        }
    }
}
