//! `errand demo`: the product with a sample firm and a sample API, in a data folder of its own.

mod history;
mod sample_api;
mod seed;

use std::{net::Ipv4Addr, sync::Arc};

use anyhow::Result;
use clap::Args;
use errand_executor::{Executor, Settings};
use errand_store::local::{IfRunning, create_data_folder};
use errand_web::App;
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;

use crate::{
    files::{print, write_private},
    presence::Presence,
    server::Server,
    settings::{Address, DataFolder, Storage},
    telemetry::Logging,
};

#[derive(Args)]
#[command(after_help = "Its data is kept in `demo` inside the data folder. Delete that to start afresh.")]
pub struct Demo {
    #[command(flatten)]
    address: Address,
    #[command(flatten)]
    folder: DataFolder,
    #[command(flatten)]
    logging: Logging,
}

/// What the database cannot give back, kept so that the printed lines stay the same from run to run.
#[derive(Default, Serialize, Deserialize)]
struct Memo {
    /// The sample API's. Secrets and versions are bound to it.
    port: u16,
    agent_key: String,
    admin_token: String,
}

impl Demo {
    pub async fn run(self) -> Result<()> {
        let server = Server::bind(&self.address.listen).await?;
        create_data_folder(&self.folder.path()?)?;
        let folder = self.folder.path()?.join("demo");
        let storage =
            Storage { database_url: None, secret_key: None, folder: DataFolder { data_dir: Some(folder.clone()) } };
        let database = storage.open(IfRunning::Refuse).await?;
        let presence = Presence::announce(&database.store, storage.keys()?, server.address).await?;

        let memo_file = folder.join("demo.json");
        let mut memo: Memo =
            std::fs::read(&memo_file).ok().and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default();
        let listener = match TcpListener::bind((Ipv4Addr::LOCALHOST, memo.port)).await {
            Ok(listener) => listener,
            Err(_) => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?,
        };
        let api = listener.local_addr()?;
        tokio::spawn(axum::serve(listener, sample_api::router()).into_future());

        let public_url = Arc::new(self.address.public_url(server.address)?);
        let settings = Settings {
            address_rules: api.to_string().parse()?,
            public_url: public_url.link(""),
            ..Settings::default()
        };
        let executor = Executor::start(database.store.clone(), settings).await?;
        presence.keep_up(&executor);
        let app = App { executor, public_url };
        let admin = seed::seed(&app, api, &mut memo).await?;
        // Only now, so that the sample's failed calls do not bury the lines below.
        self.logging.start();
        write_private(&memo_file, &serde_json::to_string(&memo)?, true)?;

        let link = app.public_url.sign_in_link(&database.store.issue_link_without_password(admin).await?);
        let (url, Memo { agent_key, admin_token, .. }) = (app.public_url.link(""), memo);
        let call =
            r#"{"tool": "look_up_policy", "arguments": {"reference": "POL-1001", "date_of_birth": "1980-04-12"}}"#;
        print(&format!(
            "Errand is listening on http://{listening}, and its sample API on http://{api}\n\n\
             Open the dashboard with this one-time link:\n\n  {link}\n\n\
             Make a call as the sample agent:\n\n  \
             curl {url}/v1/calls -H 'Authorization: Bearer {agent_key}' -H 'Content-Type: application/json' -d '{call}'\n\n\
             For `errand call`, `apply` and `export`:\n\n  \
             export ERRAND_URL={url} ERRAND_KEY={agent_key} ERRAND_TOKEN={admin_token}\n\n\
             The data is kept in {folder}. Stop with Ctrl-C.",
            listening = server.address,
            folder = folder.display(),
        ))?;
        server.run(app).await;
        presence.leave().await;
        Ok(())
    }
}
