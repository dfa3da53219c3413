//! Listens, serves, and drains on a signal.

use std::{convert::Infallible, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::body::Body;
use errand_web::{App, Site};
use hyper::{Request, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, TcpSocket},
    signal::unix::{Signal, SignalKind, signal},
};

/// For a request's headers, and for an idle connection.
const HEADER_TIME: Duration = Duration::from_secs(30);
/// The slowest call, and time to record it.
const DRAIN_TIME: Duration = Duration::from_secs(75);

pub struct Server {
    listener: TcpListener,
    pub address: SocketAddr,
    stop: Stop,
}

struct Stop([Signal; 2]);

impl Server {
    /// Comes first, so that a port in use is reported before anything is started.
    pub async fn bind(address: &str) -> Result<Self> {
        // Each call in flight takes two sockets, and the usual soft limit is 1,024.
        let _ = getrlimit(Resource::RLIMIT_NOFILE)
            .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most.min(1 << 20), most));
        let listener = listen(address, "--listen").await?;
        let stop = Stop([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]);
        Ok(Self { address: listener.local_addr()?, listener, stop })
    }

    /// Until SIGTERM or SIGINT. Then it takes no new calls, and returns when those in flight are recorded.
    pub async fn run(self, app: App) {
        let Self { listener, mut stop, .. } = self;
        let (site, connections) = (Arc::new(Site::new(app.clone())), GracefulShutdown::new());
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).max_buf_size(128 << 10);
        // Answers are small, so copying one behind its head costs less than a vectored write.
        http.writev(false);
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                () = stop.signalled() => break,
            };
            let Ok((socket, peer)) = accepted.inspect_err(|error| tracing::warn!(%error, "cannot accept a connection"))
            else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let _ = socket.set_nodelay(true);
            let (site, http, watcher) = (site.clone(), http.clone(), connections.watcher());
            tokio::spawn(async move {
                let site = &*site;
                let service = service_fn(|request: Request<Incoming>| async move {
                    Ok::<_, Infallible>(site.answer(request.map(Body::new), peer).await)
                });
                watcher.watch(http.serve_connection(TokioIo::new(socket), service)).await
            });
        }
        drop(listener);
        tracing::info!("finishing the calls in flight");
        app.executor.stop_taking_work();
        let drained = async {
            let _ = tokio::time::timeout(DRAIN_TIME, connections.shutdown()).await;
            app.executor.drain().await;
        };
        tokio::select! {
            () = drained => {}
            () = stop.signalled() => tracing::warn!("stopping at once, on a second signal"),
        }
    }
}

impl Stop {
    async fn signalled(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

pub async fn resolve(address: &str) -> Result<SocketAddr> {
    let found = tokio::net::lookup_host(address).await.ok().and_then(|mut found| found.next());
    found.with_context(|| format!("`{address}` is not an address like 127.0.0.1:8080"))
}

/// `flag` is the setting that named the address.
pub async fn listen(address: &str, flag: &str) -> Result<TcpListener> {
    let address = resolve(address).await?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    let listener = socket.bind(address).and_then(|()| socket.listen(8192));
    listener.with_context(|| format!("cannot listen on {address} (choose another address with {flag})"))
}
