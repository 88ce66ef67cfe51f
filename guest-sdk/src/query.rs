use std::{fmt, ops::Deref};

use serde::{Deserialize, Deserializer};

use crate::{MOST_EVIDENCE, Plan, Query, Tally};

/// Globs that choose files. In a `config` it is one glob or a list, and a leading `!` excludes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Globs(pub Vec<String>);

impl Globs {
    /// Globs that name exactly these paths, whatever characters they hold.
    pub fn exactly<'a>(paths: impl IntoIterator<Item = &'a str>) -> Self {
        let escape = |c: char| "*?[]{}\\".contains(c).then_some('\\').into_iter().chain([c]);
        Self(paths.into_iter().map(|path| ['/'].into_iter().chain(path.chars().flat_map(escape)).collect()).collect())
    }
}

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "a glob or a list of globs")]
        enum Written {
            One(String),
            Many(Vec<String>),
        }
        Ok(match Written::deserialize(deserializer)? {
            Written::One(glob) => Self(vec![glob]),
            Written::Many(globs) => Self(globs),
        })
    }
}

impl Deref for Globs {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl fmt::Display for Globs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.0.join("`, `"))
    }
}

impl From<&str> for Globs {
    fn from(glob: &str) -> Self {
        Self(vec![glob.to_owned()])
    }
}

impl<const N: usize> From<[&str; N]> for Globs {
    fn from(globs: [&str; N]) -> Self {
        Self(globs.map(str::to_owned).into())
    }
}

impl From<&Globs> for Globs {
    fn from(globs: &Globs) -> Self {
        globs.clone()
    }
}

impl Query {
    /// A search that counts matching lines, and quotes as many as a finding can hold.
    pub fn new(files: impl Into<Globs>, pattern: impl Into<String>) -> Self {
        let limit = MOST_EVIDENCE as u32;
        Self { files: files.into().0, pattern: pattern.into(), tally: Tally::Lines, limit, per_file: false }
    }

    /// Counts something else.
    pub fn tally(self, tally: Tally) -> Self {
        Self { tally, ..self }
    }

    /// Asks for another number of hits, up to 10,000.
    pub fn limit(self, limit: u32) -> Self {
        Self { limit, ..self }
    }

    /// Asks for the tally of every file that has a match.
    pub fn per_file(self) -> Self {
        Self { per_file: true, ..self }
    }
}

#[allow(clippy::derivable_impls, reason = "the type is generated")]
impl Default for Plan {
    fn default() -> Self {
        Self { searches: Vec::new(), divide: None }
    }
}

impl Plan {
    /// The check will make exactly this search, which the host can merge with other criteria's.
    pub fn search(query: Query) -> Self {
        Self { searches: vec![query], divide: None }
    }

    /// The check decides each of these files alone, taking them from [`crate::Workspace::share`].
    /// The host may then run several parts of it at once.
    pub fn divide(files: impl Into<Globs>) -> Self {
        Self { searches: Vec::new(), divide: Some(files.into().0) }
    }
}
