//! One tool call, from its arguments to its result. Every interface makes its calls here.

mod answer;
mod approvals;
mod call;
mod catalog;
mod erasure;
mod notify;
mod observe;
mod outbound;
mod plan;
mod preview;
mod request;
mod told;
mod validate;
mod waiting;
mod worker;

use std::{sync::Arc, time::Duration};

pub use answer::xml_to_json;
pub use approvals::DecideError;
pub use call::{Answered, CallIdReused, CallRequest, Tested};
pub use catalog::{Access, Caller, Firm, Listing, Tools};
pub use erasure::EraseError;
use errand_core::address::AddressRules;
use errand_store::{Store, calls::Writer};
pub use notify::{AddedTarget, Mailer, MailerError, NewTarget, TargetError, Undelivered};
pub use observe::{Observed, Observer, Work};
pub use outbound::{Fetched, Outbound, Resolver, SendError, SystemResolver, install_tls_provider};
pub use plan::{Plan, Usage, unsent, usage};
pub use preview::{PreviewError, example_arguments, preview, preview_action};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
pub use validate::{manifest_warnings, validate_agent, validate_credentials, validate_integration};

pub struct Settings {
    pub address_rules: AddressRules,
    /// Calls in flight to one integration on this node.
    pub max_in_flight: usize,
    pub resolver: Arc<dyn Resolver>,
    /// What links in notifications start with, with no `/` at its end.
    pub public_url: String,
    pub mailer: Option<Mailer>,
    pub observer: Option<Observer>,
}

pub struct Executor {
    store: Store,
    writer: Writer,
    outbound: Arc<Outbound>,
    catalog: catalog::Catalog,
    waiters: waiting::Waiters,
    max_in_flight: usize,
    /// Calls, which a dropped connection must not cancel and a shutdown must wait for.
    tasks: TaskTracker,
    stopping: CancellationToken,
    chores: worker::Chores,
    notifier: notify::Notifier,
    observer: Option<Observer>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            address_rules: AddressRules::default(),
            max_in_flight: 1024,
            resolver: Arc::new(SystemResolver),
            public_url: String::new(),
            mailer: None,
            observer: None,
        }
    }
}

impl Executor {
    /// Also starts the node's background work, which runs until [`Self::drain`] returns.
    pub async fn start(store: Store, settings: Settings) -> errand_store::Result<Arc<Self>> {
        let outbound = Arc::new(Outbound::new(settings.address_rules, settings.resolver));
        let executor = Arc::new(Self {
            writer: Writer::start(&store),
            catalog: catalog::Catalog::load(store.clone(), outbound.clone()).await?,
            waiters: waiting::Waiters::default(),
            max_in_flight: settings.max_in_flight,
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
            chores: worker::Chores::default(),
            notifier: notify::Notifier::new(settings.public_url, settings.mailer),
            observer: settings.observer,
            store,
            outbound,
        });
        worker::start(&executor);
        notify::start(&executor);
        Ok(executor)
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn outbound(&self) -> &Outbound {
        &self.outbound
    }

    /// Whether calls can be taken: the node is not stopping, and has heard from Postgres lately.
    pub fn is_ready(&self) -> bool {
        !self.stopping.is_cancelled() && self.catalog.is_current()
    }

    /// Ends waits, and takes up no more approved calls.
    pub fn stop_taking_work(&self) {
        self.stopping.cancel();
    }

    /// Returns once every call in flight has been recorded.
    pub async fn drain(&self) {
        self.stop_taking_work();
        self.tasks.close();
        self.tasks.wait().await;
        self.chores.stop();
    }
}

fn millis(duration: Duration) -> u32 {
    duration.as_millis().try_into().unwrap_or(u32::MAX)
}
