//! The only HTTP client that Errand makes, with the address guard inside it.

mod resolve;

use std::{cell::Cell, collections::HashMap, error::Error, io, sync::Arc, time::Duration};

use errand_auth::{AuthError, Request};
use errand_core::{
    address::{AddressFault, AddressRules, Reach},
    manifest::Endpoint,
};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use parking_lot::Mutex;
use reqwest::{Certificate, Identity};
use resolve::{Guard, Lookups};
pub use resolve::{Resolver, SystemResolver};
use tokio::time::{Instant, timeout_at};
use tower::{BoxError, util::MapFutureLayer};

pub const USER_AGENT: &str = concat!("Errand/", env!("CARGO_PKG_VERSION"));

/// Under the 5 s at which many servers close an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(3);
const LONGEST_DIAL: Duration = Duration::from_secs(10);
/// A dial gives up this long before the deadline, so that a host which never answers is known to have been sent nothing.
const DIAL_MARGIN: Duration = Duration::from_millis(100);
const MAX_TOKEN_ANSWER: usize = 1 << 20;
const CLOSED_AT_ONCE: &str = "the host hung up at once, as some do when they want a client certificate";

tokio::task_local! {
    static SENDING: Sending;
}

/// What the connector shares with the request that made it dial.
struct Sending {
    deadline: Instant,
    /// If not, the request reused a connection.
    has_dialled: Cell<bool>,
}

pub struct Outbound {
    rules: Arc<AddressRules>,
    lookups: Arc<Lookups>,
    shared: Mutex<HashMap<Reach, reqwest::Client>>,
}

/// A client that may call one origin.
#[derive(Clone)]
pub(crate) struct Route {
    client: reqwest::Client,
    origin: url::Url,
}

/// A client certificate and a private CA.
#[derive(Default, Clone)]
pub(crate) struct TlsMaterial {
    pub identity: Option<Identity>,
    pub authorities: Vec<Certificate>,
}

/// A whole answer, decompressed.
#[derive(Debug)]
pub struct Fetched {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// Its text is for an admin, and never holds a path or a query.
#[derive(Debug, Clone, thiserror::Error)]
pub enum SendError {
    #[error(transparent)]
    Refused(#[from] AddressFault),
    /// Nothing was sent.
    #[error("Could not connect: {0}.")]
    Unreachable(String),
    #[error("The connection was lost: {cause}.")]
    Lost {
        cause: String,
        /// A reused connection closed before any answer.
        stale: bool,
    },
    #[error("No whole answer came in time.")]
    TimedOut,
    #[error("The answer is over {} MiB.", .0 >> 20)]
    TooLarge(usize),
}

/// Must come before any TLS client is made.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds in a fraction of aws-lc's time")]
pub fn install_tls_provider() {
    // Fails only if a provider is already installed.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

impl Outbound {
    pub fn new(rules: AddressRules, resolver: Arc<dyn Resolver>) -> Self {
        install_tls_provider();
        Self { rules: Arc::new(rules), lookups: Arc::new(Lookups::new(resolver)), shared: Mutex::default() }
    }

    pub fn rules(&self) -> &AddressRules {
        &self.rules
    }

    /// One request outside any call, such as an import or a notification.
    pub async fn fetch(
        &self,
        request: http::Request<Vec<u8>>,
        limit: usize,
        timeout: Duration,
    ) -> Result<Fetched, SendError> {
        let route = self.route(&request.uri().to_string(), &TlsMaterial::default())?;
        route.send_http(request, limit, timeout).await
    }

    pub(crate) fn route(&self, url: &str, tls: &TlsMaterial) -> Result<Route, SendError> {
        // A resolver is not asked about a literal address, so this check is the guard for those.
        let (origin, reach) = self.rules.check(url)?;
        if tls.identity.is_some() || !tls.authorities.is_empty() {
            return Ok(Route { client: self.client(reach, tls.clone())?, origin });
        }
        let mut shared = self.shared.lock();
        let client = shared.get(&reach).cloned().map_or_else(|| self.client(reach, tls.clone()), Ok)?;
        Ok(Route { client: shared.entry(reach).or_insert(client).clone(), origin })
    }

    #[expect(clippy::disallowed_methods, reason = "this is the guarded client")]
    fn client(&self, reach: Reach, tls: TlsMaterial) -> Result<reqwest::Client, SendError> {
        let builder = reqwest::Client::builder()
            .dns_resolver(Guard { rules: self.rules.clone(), lookups: self.lookups.clone(), reach })
            .connector_layer(MapFutureLayer::new(dial))
            // `deflate` is still read, but not asked for, since servers differ on what it means.
            .default_headers(HeaderMap::from_iter([(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip, br"))]))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .no_proxy()
            .http1_only()
            .http1_title_case_headers()
            .pool_idle_timeout(IDLE_TIMEOUT)
            .tls_certs_merge(tls.authorities);
        let builder = tls.identity.into_iter().fold(builder, reqwest::ClientBuilder::identity);
        builder.build().map_err(|error| SendError::Unreachable(root_cause(&error.without_url()).to_string()))
    }
}

impl Route {
    pub async fn send(&self, request: Request, limit: usize, deadline: Instant) -> Result<Fetched, SendError> {
        let sending = SENDING.scope(Sending { deadline, has_dialled: Cell::new(false) }, self.exchange(request, limit));
        timeout_at(deadline, sending).await.unwrap_or(Err(SendError::TimedOut))
    }

    async fn exchange(
        &self,
        Request { method, url, headers, body }: Request,
        limit: usize,
    ) -> Result<Fetched, SendError> {
        let origin = &self.origin;
        if (url.scheme(), url.host(), url.port()) != (origin.scheme(), origin.host(), origin.port()) {
            return Err(AddressFault::Malformed.into());
        }
        let mut request = reqwest::Request::new(method, url);
        (*request.headers_mut(), *request.body_mut()) = (headers, body.map(Into::into));
        let is_reused = || SENDING.with(|sending| !sending.has_dialled.get());
        let mut response = self.client.execute(request).await.map_err(|error| failure(error, is_reused()))?;
        let expected = response.content_length().unwrap_or(0);
        if expected > limit as u64 {
            return Err(SendError::TooLarge(limit));
        }
        let mut body = Vec::with_capacity(expected as usize);
        while let Some(chunk) = response.chunk().await.map_err(|error| failure(error, false))? {
            if body.len() + chunk.len() > limit {
                return Err(SendError::TooLarge(limit));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Fetched { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
    }

    async fn send_http(
        &self,
        request: http::Request<Vec<u8>>,
        limit: usize,
        timeout: Duration,
    ) -> Result<Fetched, SendError> {
        let (http::request::Parts { method, uri, mut headers, .. }, body) = request.into_parts();
        headers.insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
        let url = uri.to_string().parse().map_err(|_| AddressFault::Malformed)?;
        self.send(
            Request { method, url, headers, body: (!body.is_empty()).then(|| body.into()) },
            limit,
            Instant::now() + timeout,
        )
        .await
    }
}

/// The route to a token URL, or why there is none.
pub(crate) struct TokenRoute(pub Option<Result<Route, SendError>>);

impl errand_auth::Transport for TokenRoute {
    async fn send(&self, request: http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>, AuthError> {
        let sending = async {
            let route = self.0.clone().ok_or(AddressFault::Malformed)??;
            // Each call that waits for the token has its own, shorter deadline.
            route.send_http(request, MAX_TOKEN_ANSWER, Duration::from_secs(Endpoint::MAX_TIMEOUT_SECONDS.into())).await
        };
        let fetched = sending.await.map_err(|error| match error {
            SendError::Refused(fault) => AuthError::AddressRefused(fault.to_string()),
            other => AuthError::TokenRequest(other.to_string()),
        })?;
        let mut response = http::Response::new(fetched.body);
        *response.status_mut() = fetched.status;
        Ok(response)
    }
}

async fn dial<C>(dialling: impl Future<Output = Result<C, BoxError>>) -> Result<C, BoxError> {
    let latest = Instant::now() + LONGEST_DIAL;
    let deadline = SENDING.try_with(|sending| latest.min(sending.deadline - DIAL_MARGIN)).unwrap_or(latest);
    let connection = timeout_at(deadline, dialling).await.map_err(|_| "the host did not answer in time")??;
    // A dial that loses the race to an idle connection ends in another task.
    let _ = SENDING.try_with(|sending| sending.has_dialled.set(true));
    Ok(connection)
}

fn failure(error: reqwest::Error, stale: bool) -> SendError {
    let error = error.without_url();
    let cause = root_cause(&error);
    // Over HTTP/1, hyper cancels only a request of which it has written nothing.
    let is_cancelled = causes(&error).any(|cause| cause.downcast_ref().is_some_and(hyper::Error::is_canceled));
    match cause.downcast_ref::<AddressFault>() {
        Some(fault) => SendError::Refused(fault.clone()),
        None if error.is_connect() || error.is_builder() || refuses_certificate(cause) => {
            SendError::Unreachable(cause.to_string())
        }
        None if is_cancelled => SendError::Unreachable(CLOSED_AT_ONCE.to_owned()),
        None => SendError::Lost { cause: cause.to_string(), stale },
    }
}

/// In TLS 1.3 the server judges a client certificate after the client has begun to send, but before it reads a request.
fn refuses_certificate(cause: &(dyn Error + 'static)) -> bool {
    use rustls::AlertDescription as Alert;
    matches!(
        cause.downcast_ref::<io::Error>().and_then(|error| error.get_ref()?.downcast_ref()),
        Some(rustls::Error::AlertReceived(
            Alert::CertificateRequired
                | Alert::BadCertificate
                | Alert::UnknownCA
                | Alert::CertificateExpired
                | Alert::CertificateRevoked
                | Alert::CertificateUnknown
                | Alert::UnsupportedCertificate
        ))
    )
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    causes(error).last().unwrap_or(error)
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}
