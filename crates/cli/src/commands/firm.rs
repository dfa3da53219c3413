//! `errand firm`: what an operator does on the database, with or without a running server.

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use errand_store::{audit::Actor, local::IfRunning};
use serde_json::json;

use crate::{
    files::print,
    server::resolve,
    settings::{Address, Storage},
};

#[derive(Subcommand)]
pub enum Firm {
    /// Create a firm, and print its admin token and its first admin's sign-in link
    Create {
        name: String,
        /// The first admin's email address
        #[arg(long, value_name = "EMAIL")]
        admin: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        address: Address,
        #[command(flatten)]
        storage: Storage,
    },
    /// Print a new one-time link with which a person can sign in and choose a password
    SignInLink {
        email: String,
        #[command(flatten)]
        address: Address,
        #[command(flatten)]
        storage: Storage,
    },
}

impl Firm {
    pub async fn run(self) -> Result<()> {
        let (Self::Create { address, storage, .. } | Self::SignInLink { address, storage, .. }) = &self;
        let public_url = address.public_url(resolve(&address.listen).await?)?;
        let advice = "Give this command the same DATABASE_URL or ERRAND_DATA_DIR as the server";
        ensure!(matches!(self, Self::Create { .. }) || storage.has_database()?, "there is no database here. {advice}");
        let database = storage.open(IfRunning::Attach).await?;
        let store = &database.store;
        match &self {
            Self::Create { name, admin, json, .. } => {
                let (name, admin) = (name.trim(), admin.trim());
                ensure!(errand_core::validate::is_label(name), "a firm's name has 1 to 100 characters on one line");
                ensure!(errand_core::validate::is_email(admin), "`{admin}` is not an email address");
                let firm = store.create_firm(name, admin).await?;
                let mut change = store.change(&firm.actor).await?;
                let token = change.create_admin_token("First token").await?.key;
                change.commit().await?;
                let link = public_url.sign_in_link(&store.issue_sign_in_link(Some(firm.user)).await?);
                if *json {
                    return print(&json!({"admin_token": token, "sign_in_url": link}).to_string());
                }
                print(&format!(
                    "Created {name}.\n\nA one-time link for {admin}:\n\n  {link}\n\n\
                     An admin token, which is shown only now:\n\n  export ERRAND_TOKEN={token}"
                ))
            }
            Self::SignInLink { email, .. } => {
                let (user, firm) = store
                    .user_by_email(email.trim())
                    .await?
                    .with_context(|| format!("nobody has the address {email}"))?;
                store
                    .audit(&Actor { firm, name: "the operator".into() }, "issued a sign-in link", email.trim())
                    .await?;
                print(&public_url.sign_in_link(&store.issue_sign_in_link(Some(user)).await?))
            }
        }
    }
}
