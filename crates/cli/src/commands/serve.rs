//! `errand serve`.

use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use errand_core::address::AddressRules;
use errand_executor::{Executor, Settings};
use errand_store::local::IfRunning;
use errand_web::App;

use crate::{
    files::print,
    presence::Presence,
    server::Server,
    settings::{Address, Email, Storage},
    telemetry::{Exports, Logging},
};

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    address: Address,
    /// Hosts that may be private and may use http://, as host, host:port or CIDR, separated by commas
    #[arg(long, env = "ERRAND_ALLOW_HOSTS", value_name = "LIST")]
    allow_hosts: Option<AddressRules>,
    /// Calls in flight to one integration on this node, past which further ones get `overloaded`
    #[arg(long, env = "ERRAND_MAX_IN_FLIGHT", default_value = "1024", value_name = "COUNT")]
    max_in_flight: std::num::NonZeroUsize,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    email: Email,
    #[command(flatten)]
    logging: Logging,
    #[command(flatten)]
    exports: Exports,
}

impl Serve {
    pub async fn run(self) -> Result<()> {
        self.logging.start();
        let server = Server::bind(&self.address.listen).await?;
        let (public_url, mailer) = (Arc::new(self.address.public_url(server.address)?), self.email.mailer()?);
        let mut telemetry = self.exports.start().await?;
        let database = self.storage.open(IfRunning::Refuse).await?;
        let presence = Presence::announce(&database.store, self.storage.keys()?, server.address).await?;
        let (address_rules, max_in_flight) = (self.allow_hosts.unwrap_or_default(), self.max_in_flight.get());
        let settings = Settings {
            address_rules,
            max_in_flight,
            public_url: public_url.link(""),
            mailer,
            observer: telemetry.observer(),
            ..Settings::default()
        };
        let executor = Executor::start(database.store.clone(), settings).await?;
        presence.keep_up(&executor);
        telemetry.serve_metrics(&executor)?;
        let app = App { executor, public_url };
        print(&format!("Errand is listening on http://{}", server.address))?;
        if !database.store.has_firms().await? {
            let link = app.public_url.set_up_link(&database.store.issue_sign_in_link(None).await?);
            print(&format!("\nSet up your firm with this one-time link:\n\n  {link}\n\n"))?;
        }
        server.run(app).await;
        presence.leave().await;
        telemetry.finish();
        Ok(())
    }
}
