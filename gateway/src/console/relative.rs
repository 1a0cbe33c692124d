//! Makes the console's links and redirects relative, so that they stay inside any path prefix under
//! which a proxy serves the listener.

use axum::body::Body;
use axum::http::header::{CONTENT_LENGTH, LOCATION};
use axum::response::Response;

use super::links::HOME;

/// Rewrites the links in the reply to a request for `path`. The search for `href="` cannot match
/// user-supplied text, because the templates escape quotes.
pub(super) async fn rewrite(path: &str, response: &mut Response) {
    let home = "../".repeat(path.matches('/').count().saturating_sub(1)) + &HOME[1..];
    let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
    let location = location.and_then(|to| format!("{home}{}", to.strip_prefix(HOME)?).parse().ok());
    if let Some(location) = location {
        response.headers_mut().insert(LOCATION, location);
    }
    let body = axum::body::to_bytes(std::mem::take(response.body_mut()), usize::MAX).await;
    let page = String::from_utf8_lossy(&body.unwrap_or_default()).into_owned();
    let page = [" href=\"", " action=\""].into_iter().fold(page, |page, attribute| {
        page.replace(&format!("{attribute}{HOME}"), &format!("{attribute}{home}"))
    });
    response.headers_mut().remove(CONTENT_LENGTH);
    *response.body_mut() = Body::from(page);
}
