//! The dashboard: pages rendered on the server, for people who have signed in.
//!
//! # Adding a page
//!
//! 1. Give the area a module with `pub(super) fn routes() -> Routes`, and a line in [`routes`].
//! 2. A handler's first argument says who may use it: `Viewer(visit)`, `Approver(visit)` or `Admin(visit)`. A POST's
//!    last argument is `Posted(form)` or `Upload`, which check CSRF. A route without them does not compile, and the
//!    access test walks every route that is registered.
//! 3. Put the page's struct beside its handler, with a field `layout` from `visit.layout().await?`, and return
//!    `render(&page)`. After a change, return `visit.done("Saved.", "/where").await`. To refuse a form, call
//!    `form.refuse(field, message)` and return `render_refused(&page)` with the same `Form`.
//! 4. Its template extends `base.html`, imports `macros.html` as `ui`, and fills the blocks `title` and `content`.
//!    Show controls that change something only `if layout.may_edit`.
//! 5. The CSP allows no inline script or style. List a script in `kit/assets.rs`, and load it with
//!    `ui::script("name.js")` in the block `head`.

mod agents;
mod calls;
mod connect;
mod editor;
mod entry;
mod integrations;
mod kit;
mod overview;
mod policies;
mod settings;
mod standing;
mod trial;

use axum::Router;
pub use kit::RouteInfo;
use kit::Routes;

use crate::App;

/// Every route, for the test that walks them.
pub fn route_table() -> Vec<RouteInfo> {
    routes().into_parts().1
}

pub(crate) fn router(app: &App) -> Router<App> {
    kit::serve(routes(), app)
}

fn routes() -> Routes {
    [
        // One line for each area.
        agents::routes(),
        calls::routes(),
        connect::routes(),
        entry::routes(),
        integrations::routes(),
        overview::routes(),
        policies::routes(),
        settings::routes(),
    ]
    .into_iter()
    .fold(Routes::default(), Routes::merge)
}
