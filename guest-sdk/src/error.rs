use std::{fmt, io};

use crate::bindings::sealgate::packet::types::{Error as HostError, ErrorKind};
use crate::{Evidence, Finding, Status};

/// The result of anything that can end a check early.
pub type Result<T> = std::result::Result<T, Error>;

/// Ends a check early, with the finding that it then gives.
///
/// `?` works on any error. A missing file is `unmet`, a withheld one `blocked`, and the rest `failed`.
#[derive(Debug)]
pub struct Error(Box<Finding>);

impl Error {
    /// The finding that the check gives if this is returned.
    pub fn finding(&self) -> &Finding {
        &self.0
    }

    pub(crate) fn from_host(error: HostError) -> Self {
        let status = match error.kind {
            ErrorKind::NotFound => Status::Unmet,
            ErrorKind::Withheld | ErrorKind::Unavailable => Status::Blocked,
            ErrorKind::Invalid | ErrorKind::Broken => Status::Failed,
        };
        let finding = Finding::new(status, error.message).with(error.path.map(Evidence::file));
        Finding { suggestion: error.suggestion, ..finding }.into_error()
    }
}

impl Finding {
    /// This finding as the early end of a check.
    pub fn into_error(self) -> Error {
        Error(Box::new(self))
    }
}

impl From<Error> for Finding {
    fn from(error: Error) -> Self {
        *error.0
    }
}

impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        let io_kind = (&error as &dyn std::error::Error).downcast_ref().map(io::Error::kind);
        let status = if io_kind == Some(io::ErrorKind::NotFound) { Status::Unmet } else { Status::Failed };
        Finding::new(status, error.to_string()).into_error()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.reason)
    }
}
