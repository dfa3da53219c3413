//! Errand's HTTP side: the dashboard, the executor API, the admin API and MCP.

mod api;
pub mod configure;
pub mod dashboard;
mod mcp;
mod problem;

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Router,
    extract::{ConnectInfo, Request, State},
    http::{Method, StatusCode},
    response::{IntoResponse, Response},
    routing::get,
};
use errand_executor::Executor;
use errand_store::Store;
use tower::ServiceExt;
use url::Url;

#[derive(Clone)]
pub struct App {
    pub executor: Arc<Executor>,
    pub public_url: Arc<PublicUrl>,
}

/// The address that people use.
#[derive(Debug, Clone)]
pub struct PublicUrl {
    pub url: Url,
    /// False if it was only worked out from the listening address.
    pub is_configured: bool,
}

/// Answers every request.
pub struct Site {
    app: App,
    mcp: Arc<mcp::Endpoint>,
    router: Router,
}

impl Site {
    pub fn new(app: App) -> Self {
        let mcp = Arc::new(mcp::Endpoint::new(&app));
        let router = Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(ready))
            .merge(api::routes())
            .merge(dashboard::router(&app))
            .merge(mcp::routes(mcp.clone()));
        Self { router: router.with_state(app.clone()), app, mcp }
    }

    /// Calls go straight to their handlers, which spares them the router's boxes and extensions.
    pub async fn answer(&self, mut request: Request, peer: SocketAddr) -> Response {
        match (request.method(), request.uri().path()) {
            (&Method::POST, "/v1/calls") => api::call(&self.app, request).await.into_response(),
            (&Method::POST, "/mcp") => self.mcp.serve(request).await.into_response(),
            _ => {
                request.extensions_mut().insert(ConnectInfo(peer));
                Box::pin(self.router.clone().oneshot(request)).await.into_response()
            }
        }
    }
}

impl App {
    pub fn store(&self) -> &Store {
        self.executor.store()
    }
}

impl PublicUrl {
    /// `path` starts with `/`.
    pub fn link(&self, path: &str) -> String {
        format!("{}{path}", self.url.origin().ascii_serialization())
    }

    pub fn sign_in_link(&self, token: &str) -> String {
        self.link(&format!("/welcome/{token}"))
    }

    pub fn set_up_link(&self, token: &str) -> String {
        self.link(&format!("/setup/{token}"))
    }
}

async fn ready(State(app): State<App>) -> (StatusCode, &'static str) {
    if app.executor.is_ready() { (StatusCode::OK, "ready\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "not ready\n") }
}
