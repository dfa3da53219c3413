//! Hashing passwords, and throttling guesses at them.

use std::net::{IpAddr, SocketAddr};

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use axum::{
    extract::{ConnectInfo, FromRequestParts},
    http::request::Parts,
};
use errand_store::{Store, sign_in::THROTTLE_MINUTES};
use tokio::sync::Semaphore;
use uuid::Uuid;

use crate::dashboard::kit::{Form, PageError, PageResult};

const LENGTHS: std::ops::RangeInclusive<usize> = 10..=256;
const TRIES_FROM_ONE_ADDRESS: i32 = 10;
/// Higher, so that one stranger cannot lock a person out.
const TRIES_FROM_ANYWHERE: i32 = 100;

/// A flood of sign-ins may take one core and one hash's memory, and leaves the rest to calls.
static HASHING: Semaphore = Semaphore::const_new(1);

/// Where a try at a password comes from.
pub struct Source(IpAddr);

pub enum Tried {
    Right(Uuid),
    Wrong,
    Throttled,
}

/// The hash of the form's `password`, unless the form is refused for that or anything else.
pub async fn choose(form: &mut Form) -> PageResult<Option<String>> {
    let password = form.untrimmed("password").to_owned();
    if !LENGTHS.contains(&password.chars().count()) {
        form.refuse("password", format!("A password has {} to {} characters.", LENGTHS.start(), LENGTHS.end()));
    }
    if form.is_refused() {
        return Ok(None);
    }
    let hashed = slowly(move || Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string()));
    hashed.await?.map(Some).map_err(|error| PageError::Internal(error.to_string()))
}

/// Does the same work, and gives the same answers, whether or not the account exists.
pub async fn try_password(store: &Store, email: &str, password: &str, Source(from): Source) -> PageResult<Tried> {
    let sources = [(from.to_string(), TRIES_FROM_ONE_ADDRESS), (String::new(), TRIES_FROM_ANYWHERE)];
    for (source, most) in &sources {
        if store.count_try(email, source).await? > *most {
            return Ok(Tried::Throttled);
        }
    }
    let (account, password) = (store.password_hash(email).await?, password.to_owned());
    let verified = slowly(move || match account {
        Some((user, hash)) => {
            let hash = PasswordHash::new(&hash).ok()?;
            Argon2::default().verify_password(password.as_bytes(), &hash).ok().map(|()| user)
        }
        None => std::hint::black_box(Argon2::default().hash_password(password.as_bytes())).ok().and(None),
    });
    let Some(user) = verified.await? else { return Ok(Tried::Wrong) };
    for (source, _) in &sources {
        store.forget_tries(email, source).await?;
    }
    Ok(Tried::Right(user))
}

pub fn throttled() -> String {
    format!("There have been too many tries. Wait {THROTTLE_MINUTES} minutes, or ask an admin for a sign-in link.")
}

impl<S: Sync> FromRequestParts<S> for Source {
    type Rejection = PageError;

    /// A peer on a private network is taken for the proxy, and believed. If it lies, the limit for all tries still holds.
    async fn from_request_parts(parts: &mut Parts, _: &S) -> PageResult<Self> {
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip().to_canonical());
        let peer = peer.ok_or_else(|| PageError::Internal("the request has no peer".into()))?;
        let is_near = match peer {
            IpAddr::V4(peer) => peer.is_loopback() || peer.is_private(),
            IpAddr::V6(peer) => peer.is_loopback() || peer.is_unique_local(),
        };
        let hops = parts.headers.get_all("x-forwarded-for").iter().next_back().filter(|_| is_near);
        let forwarded = hops.and_then(|hops| hops.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
        Ok(Self(forwarded.unwrap_or(peer)))
    }
}

async fn slowly<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> PageResult<T> {
    // The turn goes with the work, which goes on even if the client hangs up.
    let turn = HASHING.acquire().await;
    let working = tokio::task::spawn_blocking(move || (work(), turn).0);
    working.await.map_err(|error| PageError::Internal(error.to_string()))
}
