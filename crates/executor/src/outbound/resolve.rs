//! Resolves names for the client, so that the addresses that are judged are the ones that are dialled.

use std::{
    collections::HashMap,
    io,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use errand_core::address::{AddressFault, AddressRules, Reach};
use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use reqwest::dns;

pub trait Resolver: Send + Sync {
    fn resolve(&self, host: &str) -> BoxFuture<'static, io::Result<Vec<IpAddr>>>;
}

pub struct SystemResolver;

pub(super) struct Guard {
    pub rules: Arc<AddressRules>,
    pub lookups: Arc<Lookups>,
    pub reach: Reach,
}

/// One lookup at a time for each name. The system's cannot be cancelled and takes a thread, so a name server that
/// hangs could otherwise take every thread that other integrations need.
pub(super) struct Lookups {
    resolver: Arc<dyn Resolver>,
    under_way: Mutex<HashMap<String, Lookup>>,
}

type Lookup = Shared<BoxFuture<'static, Result<Vec<IpAddr>, Arc<io::Error>>>>;

impl Resolver for SystemResolver {
    fn resolve(&self, host: &str) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> {
        let host = host.to_owned();
        Box::pin(async move { Ok(tokio::net::lookup_host((host, 0)).await?.map(|address| address.ip()).collect()) })
    }
}

impl dns::Resolve for Guard {
    fn resolve(&self, name: dns::Name) -> dns::Resolving {
        let (lookup, rules, reach) = (self.lookups.of(name.as_str()), self.rules.clone(), self.reach);
        Box::pin(async move {
            let (permitted, refused): (Vec<_>, Vec<_>) =
                lookup.await?.into_iter().partition(|ip| rules.permits(reach, *ip));
            if permitted.is_empty() && !refused.is_empty() {
                // The address itself would tell an admin about the operator's network.
                return Err(AddressFault::NotPublic(format!("What {} resolves to", name.as_str())).into());
            }
            Ok(Box::new(permitted.into_iter().map(|ip| SocketAddr::new(ip, 0))) as dns::Addrs)
        })
    }
}

impl Lookups {
    pub fn new(resolver: Arc<dyn Resolver>) -> Self {
        Self { resolver, under_way: Mutex::default() }
    }

    fn of(self: &Arc<Self>, host: &str) -> Lookup {
        let start = || {
            let lookup = self.resolver.resolve(host).map(|found| found.map_err(Arc::new)).boxed().shared();
            let (lookups, host) = (self.clone(), host.to_owned());
            tokio::spawn(lookup.clone().map(move |_| drop(lookups.under_way.lock().remove(&host))));
            lookup
        };
        self.under_way.lock().entry(host.to_owned()).or_insert_with(start).clone()
    }
}
