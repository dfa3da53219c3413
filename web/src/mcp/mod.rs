//! `POST /mcp`: checks who is calling and from where, then answers a plain call or hands the request to rmcp.

mod direct;
mod results;
mod server;
mod site;

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::Request,
    response::Response,
    routing::{MethodRouter, post},
};
use direct::PlainCall;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use server::Server;

use crate::{
    App,
    api::{extract::receive_call, json_response},
    problem::Problem,
};

pub(crate) struct Endpoint {
    app: App,
    server: Server,
    transport: StreamableHttpService<Server, NeverSessionManager>,
}

pub(crate) fn routes(endpoint: Arc<Endpoint>) -> Router<App> {
    let handler: MethodRouter<App> = post(move |request: Request| async move { endpoint.serve(request).await });
    Router::new().route("/mcp", handler.clone()).route("/mcp/", handler)
}

impl Endpoint {
    pub fn new(app: &App) -> Self {
        // `site` checks Host and Origin, because rmcp's fixed lists cannot follow a proxy or say what to set.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .disable_allowed_hosts();
        let server = Server { executor: app.executor.clone() };
        let template = server.clone();
        let transport = StreamableHttpService::new(move || Ok(template.clone()), Arc::default(), config);
        Self { app: app.clone(), server, transport }
    }

    pub async fn serve(&self, request: Request) -> Result<Response, Problem> {
        let (mut parts, body) = request.into_parts();
        site::check(&parts.headers, &self.app.public_url)?;
        let (caller, body) = receive_call(&self.app, &parts.headers, body).await?;
        if let Some(call) = PlainCall::read(&parts.headers, &body) {
            return Ok(json_response(&call.answer(&self.server, caller).await));
        }
        if let Some(caller) = caller {
            parts.extensions.insert(caller);
        }
        Ok(Box::pin(self.transport.handle(Request::from_parts(parts, Body::from(body)))).await.map(Body::new))
    }
}
