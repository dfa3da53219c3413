//! Answers a plain `tools/call` in the request's own task, since rmcp's transport starts a whole service for each
//! request. Whatever is unusual or wrong is left to rmcp, so its errors are the only ones.

use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use errand_core::validate::BUILT_IN_TOOL;
use errand_executor::Caller;
use rmcp::model::{
    CallToolRequestMethod, CallToolRequestParams, ClientCapabilities, ConstString, JsonRpcVersion2_0, ProtocolVersion,
    RequestId, ServerJsonRpcMessage, ServerResult,
};
use serde::Deserialize;

use super::server::Server;

const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");
const JSON: &str = "application/json";

pub(super) struct PlainCall {
    id: RequestId,
    params: CallToolRequestParams,
    /// From 2026-07-28 on, each request carries these.
    capabilities: Option<ClientCapabilities>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    id: RequestId,
    params: CallToolRequestParams,
}

impl PlainCall {
    pub fn read(headers: &HeaderMap, body: &[u8]) -> Option<Self> {
        let text = |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
        let accepts = |kind| text(header::ACCEPT).is_some_and(|kinds| kinds.split(',').any(|one| one.trim() == kind));
        let is_plain = headers.len() == headers.keys_len()
            && accepts(JSON)
            && accepts("text/event-stream")
            && text(header::CONTENT_TYPE)?.split(';').next() == Some(JSON)
            // serde would also read a struct from a list.
            && body.trim_ascii_start().starts_with(b"{");
        let Message { id, params, .. } = is_plain.then(|| serde_json::from_slice(body).ok())??;
        let version = match text(VERSION) {
            Some(named) => ProtocolVersion::KNOWN_VERSIONS.iter().find(|known| known.as_str() == named)?,
            None => &ProtocolVersion::V_2025_03_26,
        };
        let meta = params.meta.as_ref();
        let capabilities = meta.and_then(|meta| meta.client_capabilities());
        let agrees = match meta.and_then(|meta| meta.protocol_version()) {
            None => version.as_str() < ProtocolVersion::V_2026_07_28.as_str() && capabilities.is_none(),
            Some(own) => {
                own == ProtocolVersion::V_2026_07_28
                    && own == *version
                    && capabilities.is_some()
                    && text(METHOD) == Some(CallToolRequestMethod::VALUE)
                    && text(NAME) == Some(&params.name)
            }
        };
        (agrees && params.name != BUILT_IN_TOOL).then_some(Self { id, params, capabilities })
    }

    pub async fn answer(mut self, server: &Server, caller: Option<Caller>) -> ServerJsonRpcMessage {
        let mut meta = self.params.meta.take().unwrap_or_default();
        let supports_tasks = self.capabilities.as_ref().is_some_and(ClientCapabilities::supports_tasks);
        match server.call(self.params, &mut meta, caller, supports_tasks).await.map(ServerResult::from) {
            Ok(mut result) => {
                if self.capabilities.is_none() {
                    result.strip_result_type_for_legacy_peer();
                }
                ServerJsonRpcMessage::response(result, self.id)
            }
            Err(error) => ServerJsonRpcMessage::error(error, Some(self.id)),
        }
    }
}
