//! The page and its files, which are part of the binary.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use include_dir::{Dir, include_dir};

use super::guard::Token;

static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/dashboard/assets");

pub(super) fn page(token: &Token) -> Html<String> {
    Html(include_str!("assets/index.html").replace("TOKEN", token.as_str()))
}

pub(super) async fn file(Path(name): Path<String>) -> Response {
    let kind = match name.rsplit('.').next() {
        Some("js") => Some("text/javascript; charset=utf-8"),
        Some("css") => Some("text/css; charset=utf-8"),
        Some("svg") => Some("image/svg+xml"),
        _ => None,
    };
    match kind.zip(ASSETS.get_file(name)) {
        Some((kind, file)) => ([(header::CONTENT_TYPE, kind)], file.contents()).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
