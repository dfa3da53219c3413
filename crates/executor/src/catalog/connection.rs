//! What it takes to reach one integration: its secrets, credential and guarded client, and room for one more call.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use errand_auth::{AuthError, Credential, mend_pem};
use errand_core::{manifest::Tls, secret::Secret};
use parking_lot::Mutex;
use serde_json::{Map, Value};

use crate::{
    outbound::{Outbound, Route, SendError, TlsMaterial, TokenRoute},
    plan::Source,
};

pub(crate) struct Connection {
    /// For templates.
    pub secrets: Map<String, Value>,
    pub credential: Credential,
    pub route: Result<Route, SendError>,
    pub token_route: TokenRoute,
}

pub(crate) struct Unusable {
    /// The integration's key that is at fault.
    pub key: &'static str,
    pub message: String,
}

/// One integration's calls on this node.
#[derive(Default)]
pub(crate) struct Lane {
    in_flight: AtomicUsize,
    /// Whether the credential was last reported as failing, and when.
    reported: Mutex<Option<(bool, Instant)>>,
    reporting: tokio::sync::Mutex<()>,
}

/// A place in a lane, given back when dropped.
pub(crate) struct InFlight(Arc<Lane>);

impl Connection {
    /// `own` were entered for the source's origins, and `redacted` must never be shown.
    pub fn new(
        source: &Source,
        own: &HashMap<String, Secret>,
        mut redacted: Vec<String>,
        outbound: &Outbound,
    ) -> Result<Self, Unusable> {
        let unusable = |error: AuthError| Unusable { key: "auth", message: error.to_string() };
        if let Some(name) = source.placeholders.keys().find(|name| !own.contains_key(*name)) {
            return Err(unusable(AuthError::MissingSecret(name.clone())));
        }
        // In `Bearer abc`, what an API repeats is `abc`.
        let after_scheme = |value: &String| {
            let (scheme, rest) = value.trim().split_once(' ')?;
            scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '-').then_some(rest.trim().to_owned())
        };
        let is_action = source.integration.is_none();
        redacted.extend(Vec::from_iter(
            redacted.iter().filter_map(after_scheme).filter(|rest| is_action || rest.len() >= 16),
        ));
        let credential =
            Credential::new(&source.auth, |name| own.get(name).map(Secret::expose), redacted).map_err(unusable)?;
        let tls = source.tls.as_ref().map(|tls| tls_material(tls, own)).transpose()?.unwrap_or_default();
        let route = outbound.route(&source.base_url, &tls);
        if let (Some(_), Err(SendError::Unreachable(cause))) = (&source.tls, &route) {
            return Err(Unusable { key: "tls", message: format!("The certificates cannot be used: {cause}.") });
        }
        Ok(Self {
            secrets: own.iter().map(|(name, value)| (name.clone(), value.expose().into())).collect(),
            token_route: TokenRoute(source.auth.token_url().map(|url| outbound.route(url, &tls))),
            credential,
            route,
        })
    }
}

impl Lane {
    pub fn enter(self: &Arc<Self>, most: usize) -> Option<InFlight> {
        let entered = self.in_flight.fetch_update(Relaxed, Relaxed, |count| (count < most).then_some(count + 1));
        entered.is_ok().then(|| InFlight(self.clone()))
    }

    /// Whether this news of the credential is worth a write. It is repeated now and then, since another node may have
    /// reported otherwise.
    pub fn should_report(&self, failing: bool) -> bool {
        let mut reported = self.reported.lock();
        let pause =
            |was_failing: bool| Duration::from_secs(if was_failing == failing { 60 } else { u64::from(was_failing) });
        let due = reported.is_none_or(|(was_failing, at)| at.elapsed() >= pause(was_failing));
        if due {
            *reported = Some((failing, Instant::now()));
        }
        due
    }

    /// Writes the latest news. Writes take turns, so that older news cannot land last.
    pub async fn report<F: Future<Output = errand_store::Result<()>>>(&self, write: impl FnOnce(bool) -> F) {
        let _turn = self.reporting.lock().await;
        let Some((failing, _)) = *self.reported.lock() else { return };
        if write(failing).await.is_err() {
            *self.reported.lock() = None;
        }
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.in_flight.fetch_sub(1, Relaxed);
    }
}

fn tls_material(tls: &Tls, secrets: &HashMap<String, Secret>) -> Result<TlsMaterial, Unusable> {
    let unusable = |message: &str| Unusable { key: "tls", message: message.to_owned() };
    let pem = |name: &Option<String>| secrets.get(name.as_ref()?).map(Secret::expose);
    let identity = pem(&tls.certificate_secret).zip(pem(&tls.private_key_secret)).map(|(certificate, key)| {
        let identity = reqwest::Identity::from_pem(mend_pem(&format!("{certificate}\n{key}")).as_bytes());
        identity.map_err(|_| {
            unusable("The client certificate and its private key must both be in PEM, with no passphrase.")
        })
    });
    let authorities = tls.ca_certificate.as_ref().map(|bundle| {
        let read =
            reqwest::Certificate::from_pem_bundle(mend_pem(bundle).as_bytes()).ok().filter(|all| !all.is_empty());
        read.ok_or_else(|| unusable("The CA certificate must be in PEM, starting with -----BEGIN CERTIFICATE-----."))
    });
    Ok(TlsMaterial { identity: identity.transpose()?, authorities: authorities.transpose()?.unwrap_or_default() })
}

#[tokio::test]
async fn news_of_a_credential_is_written_in_order_and_again_if_it_was_lost() {
    let (lane, written) = (Lane::default(), Mutex::new(Vec::new()));
    let tell = async |failing, turns_taken| {
        assert!(lane.should_report(failing));
        let write = async |failing| {
            for _ in 0..turns_taken {
                tokio::task::yield_now().await;
            }
            written.lock().push(failing);
            Ok(())
        };
        lane.report(write).await;
    };
    tokio::join!(tell(false, 5), tell(true, 0));
    assert_eq!(*written.lock(), [false, true]);
    assert!(!lane.should_report(true));
    lane.report(async |_| Err(errand_store::StoreError::TimedOut)).await;
    assert!(lane.should_report(true));
}
