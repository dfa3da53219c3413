//! What every page is made with.

pub mod assets;
mod error;
mod form;
pub mod markup;
mod routes;
mod security;
mod visit;
pub mod words;

use askama::Template;
use axum::{
    Router,
    http::StatusCode,
    middleware,
    response::{Html, IntoResponse, Response},
};
pub use error::PageError;
pub use form::{Form, Path, Posted, Upload};
pub use routes::{RouteInfo, Routes};
pub use visit::{Admin, Approver, Layout, Stranger, Viewer, Visit};

use crate::App;

pub type PageResult<T = Response> = Result<T, PageError>;

pub fn render(page: &impl Template) -> PageResult {
    Ok(Html(page.render()?).into_response())
}

/// A form that comes back with its faults.
pub fn render_refused(page: &impl Template) -> PageResult {
    Ok((StatusCode::UNPROCESSABLE_ENTITY, render(page)?).into_response())
}

pub(super) fn serve(routes: Routes, app: &App) -> Router<App> {
    (routes.into_parts().0)
        .layer(visit::session_layer(app))
        .merge(assets::routes())
        .fallback(async || PageError::NotFound("page"))
        .layer(middleware::from_fn_with_state(app.clone(), security::protect))
}
