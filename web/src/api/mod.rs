//! The JSON APIs under `/v1`. A route is declared by its `#[utoipa::path]`, which also describes it.

mod admin;
mod description;
mod executor;
pub(crate) mod extract;

use axum::{
    Router,
    http::{HeaderValue, StatusCode, header},
    response::Response,
    routing::any,
};
pub(crate) use description::DESCRIPTION;
pub(crate) use executor::{Envelope, call};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{App, problem::Problem};

pub(crate) fn routes() -> Router<App> {
    Router::from(described_routes())
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "This route takes another method.")
        })
        .route("/v1/{*rest}", any(async || Problem::not_found("route")))
}

/// For the answer to a call. axum's `Json` starts with too small a buffer, and writes to it more slowly.
pub(crate) fn json_response(value: &impl serde::Serialize) -> Response {
    let mut body = Vec::with_capacity(1024);
    // A Vec takes every write.
    let _ = serde_json::to_writer(&mut body, value);
    let mut response = Response::new(body.into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

fn described_routes() -> OpenApiRouter<App> {
    executor::routes().merge(admin::routes()).routes(routes!(description::get_description))
}
