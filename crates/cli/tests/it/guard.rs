//! The address guard, with a stub resolver and listeners of the test's own.

use std::{
    net::IpAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use errand_executor::{Outbound, Resolver, SendError};
use errand_testkit::{Api, Stage};
use futures_util::future::BoxFuture;
use serde_json::json;

use crate::{ERRAND, live};

/// Every name is this machine.
struct Loopback;

impl Resolver for Loopback {
    fn resolve(&self, _: &str) -> BoxFuture<'static, std::io::Result<Vec<IpAddr>>> {
        Box::pin(async { Ok(vec![IpAddr::from([127, 0, 0, 1])]) })
    }
}

#[tokio::test]
async fn a_name_is_judged_by_the_address_that_would_be_dialled() {
    let api = Api::start().await;
    let port = api.address.port();
    for (allowed, scheme, is_reached) in [
        (String::new(), "https", false),
        ("api.test:1".to_owned(), "https", false),
        ("127.0.0.2/32".to_owned(), "http", false),
        (format!("api.test:{port}"), "http", true),
        ("127.0.0.1/32".to_owned(), "http", true),
    ] {
        let (outbound, before) = (Outbound::new(allowed.parse().unwrap(), Arc::new(Loopback)), api.connections());
        let request = axum::http::Request::get(format!("{scheme}://api.test:{port}/")).body(Vec::new()).unwrap();
        let fetched = outbound.fetch(request, 1024, Duration::from_secs(30)).await;
        assert_eq!(api.connections() - before, usize::from(is_reached), "{allowed}: {fetched:?}");
        assert_eq!(matches!(fetched, Err(SendError::Refused(_))), !is_reached, "{allowed}: {fetched:?}");
    }
}

#[tokio::test]
async fn addresses_are_checked_on_saving_and_again_on_each_node() {
    let auth = "auth: {type: oauth2_client_credentials, client_id_secret: K, client_secret_secret: K, token_url";
    let stage = live(&format!("{auth}: OTHER_URL}}\nsecrets: {{K: THE_SECRET}}\nendpoints: [{{method: POST}}]")).await;
    let unlisted = Api::start().await;
    for integration in [
        format!("base_url: {}", unlisted.url),
        format!("{auth}: '{}'}}\nsecrets: {{K: THE_SECRET}}", unlisted.url),
        format!("actions: [{{label: a, description: d, method: GET, url: '{}'}}]", unlisted.url),
    ] {
        assert!(stage.refused(&integration).await.contains("ERRAND_ALLOW_HOSTS"));
    }
    for only in [stage.api.address, stage.other_api.address] {
        let node = stage.another_node(&[("ERRAND_ALLOW_HOSTS", &only.to_string())]).await;
        stage.call_on(&node, json!({})).await.ended("not_sent/address_refused");
    }
    assert_eq!([&stage.api, &stage.other_api, &unlisted].map(Api::connections), [0; 3]);
}

#[tokio::test]
async fn proxy_variables_are_ignored_and_a_closed_port_is_unreachable() {
    let mut stage = live("endpoints: [{method: POST}]").await;
    let proxy = stage.other_api.url.as_str();
    let node =
        stage.another_node(&[("http_proxy", proxy), ("ALL_PROXY", proxy), ("no_proxy", ""), ("NO_PROXY", "")]).await;
    stage.call_on(&node, json!({})).await.ended("succeeded");
    assert_eq!(stage.other_api.connections(), 0);

    // Bound but not listening, so that no other test can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = closed.local_addr().unwrap().to_string();
    stage.node = stage.another_node(&[("ERRAND_ALLOW_HOSTS", &address)]).await;
    stage.go_live(&format!("base_url: http://{address}\nendpoints: [{{method: POST}}]")).await;
    assert!(!stage.stopped("{}", "unreachable").await.contains("127.0.0.1"));
}

/// Counts its lookups, and never ends one.
#[derive(Default)]
struct Silent(AtomicUsize);

impl Resolver for Silent {
    fn resolve(&self, _: &str) -> BoxFuture<'static, std::io::Result<Vec<IpAddr>>> {
        self.0.fetch_add(1, Ordering::SeqCst);
        Box::pin(std::future::pending())
    }
}

#[tokio::test]
async fn a_name_server_that_hangs_is_asked_once_and_nothing_counts_as_sent() {
    let resolver = Arc::new(Silent::default());
    let outbound = Outbound::new("".parse().unwrap(), resolver.clone());
    for _ in 0..2 {
        let request = || axum::http::Request::post("https://api.test/").body(Vec::new()).unwrap();
        let fetches = (0..20).map(|_| outbound.fetch(request(), 1024, Duration::from_millis(300)));
        for fetched in futures_util::future::join_all(fetches).await {
            assert!(matches!(fetched, Err(SendError::Unreachable(_))), "{fetched:?}");
        }
    }
    assert_eq!(resolver.0.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_write_that_never_connects_is_not_unknown_however_short_its_deadline() {
    // The system accepts the connection, and nobody answers the TLS handshake.
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = silent.local_addr().unwrap().to_string();
    let mut stage = Stage::with(ERRAND, &[("ERRAND_ALLOW_HOSTS", &address)]).await;
    stage.go_live(&format!("base_url: https://{address}\nendpoints: [{{method: POST, timeout_seconds: 1}}]")).await;
    stage.stopped("{}", "unreachable").await;
}
