//! Who is asking: the session, the extractors that check firm and role, and what the layout shows of them.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{Method, request::Parts},
    response::{IntoResponse, Redirect},
};
use errand_executor::Firm;
use errand_store::{
    Store,
    audit::Actor,
    people::{Person, Role},
    sign_in::LONGEST_DAYS,
    token::Token,
};
use serde::{Deserialize, Serialize};
use tower_sessions::{Expiry, Session, SessionManagerLayer, SessionStore, cookie::SameSite};
use uuid::Uuid;

use super::{PageError, PageResult, form::ExpectedToken, routes::Guard};
use crate::App;

const SIGN_IN: &str = "sign_in";
const FLASH: &str = "flash";
/// Sent by a page that refreshes itself, which must not keep a session from going idle.
const POLL_HEADER: &str = "errand-poll";

/// A request from somebody who has signed in. Look everything up by `actor.firm`.
pub struct Visit {
    pub app: App,
    pub actor: Actor,
    pub person: Person,
    pub firm: Arc<Firm>,
    session: Session,
    sign_in: SignIn,
    path: String,
    /// A poll or a preview may overtake the page for which the message is meant.
    takes_flash: bool,
}

/// Anybody in the firm.
pub struct Viewer(pub Visit);
/// An approver or an admin.
pub struct Approver(pub Visit);
pub struct Admin(pub Visit);

/// Anybody at all, on the way in.
pub struct Stranger {
    pub app: App,
    session: Session,
}

/// What `base.html` needs.
pub struct Layout {
    pub person: Person,
    pub csrf: String,
    pub may_edit: bool,
    pub may_approve: bool,
    /// Calls that wait for approval.
    pub held: i64,
    /// Of the firm as the page shows it.
    pub revision: i64,
    pub flash: Option<Flash>,
    pub path: String,
}

/// A message for the next page.
#[derive(Serialize, Deserialize)]
pub struct Flash {
    /// As for a callout.
    pub tone: String,
    pub message: String,
}

#[derive(Serialize, Deserialize)]
struct SignIn {
    id: Uuid,
    csrf: String,
}

impl Visit {
    pub fn store(&self) -> &Store {
        self.app.store()
    }

    pub fn is_admin(&self) -> bool {
        self.person.role == Role::Admin
    }

    /// It takes the waiting flash message, so call it only for a whole page.
    pub async fn layout(&self) -> PageResult<Layout> {
        // Removing what is not there would still save the session.
        let has_flash = self.takes_flash && self.session.get_value(FLASH).await?.is_some();
        Ok(Layout {
            person: self.person.clone(),
            csrf: self.sign_in.csrf.clone(),
            may_edit: self.is_admin(),
            may_approve: self.person.role >= Role::Approver,
            held: self.store().count_held(self.actor.firm).await?,
            revision: self.firm.revision,
            flash: if has_flash { self.session.remove(FLASH).await? } else { None },
            path: self.path.clone(),
        })
    }

    /// Redirects to a page that says what was done. The message is stored, so it must hold no secret.
    pub async fn done(&self, message: impl ToString, to: &str) -> PageResult {
        self.redirect("good", message.to_string(), to).await
    }

    /// Redirects to a page that says why nothing was done.
    pub async fn not_done(&self, message: impl ToString, to: &str) -> PageResult {
        self.redirect("bad", message.to_string(), to).await
    }

    pub async fn sign_out(&self) -> PageResult<()> {
        self.store().end_sign_in(self.sign_in.id).await?;
        Ok(self.session.flush().await?)
    }

    /// After a change of password, which ends every sign-in.
    pub async fn sign_in_again(&self) -> PageResult<()> {
        sign_in(&self.app, &self.session, self.person.id).await
    }

    async fn redirect(&self, tone: &str, message: String, to: &str) -> PageResult {
        self.session.insert(FLASH, Flash { tone: tone.to_owned(), message }).await?;
        Ok(Redirect::to(to).into_response())
    }

    async fn of(parts: &mut Parts, app: &App, needs: Role) -> PageResult<Self> {
        let (session, is_poll) = (session(parts)?, parts.headers.contains_key(POLL_HEADER));
        let back_to = parts.uri.path_and_query().filter(|_| parts.method == Method::GET);
        let signed_out = || PageError::SignedOut(back_to.map(ToString::to_string).unwrap_or_default());
        let sign_in: SignIn = session.get(SIGN_IN).await?.ok_or_else(signed_out)?;
        let person = app.store().signed_in(sign_in.id, !is_poll).await?.ok_or_else(signed_out)?;
        if person.role < needs {
            return Err(PageError::Needs(needs));
        }
        let firm = app.executor.firm(person.firm_id).await?.ok_or_else(signed_out)?;
        parts.extensions.insert(ExpectedToken(Some(sign_in.csrf.clone())));
        let (actor, path) = (Actor { firm: firm.id, name: person.email.clone() }, parts.uri.path().to_owned());
        let takes_flash = parts.method == Method::GET && !is_poll;
        Ok(Self { app: app.clone(), actor, person, firm, session, sign_in, path, takes_flash })
    }
}

impl Stranger {
    pub async fn sign_in(&self, user: Uuid) -> PageResult<()> {
        sign_in(&self.app, &self.session, user).await
    }
}

impl Layout {
    /// Whether this page is `area` or one under it.
    pub fn is_in(&self, area: impl AsRef<str>) -> bool {
        self.path.strip_prefix(area.as_ref()).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

macro_rules! guards {
    ($($role:ident),*) => {$(
        impl Guard for $role {
            const NEEDS: Option<Role> = Some(Role::$role);
        }

        impl FromRequestParts<App> for $role {
            type Rejection = PageError;

            async fn from_request_parts(parts: &mut Parts, app: &App) -> PageResult<Self> {
                Visit::of(parts, app, Role::$role).await.map(Self)
            }
        }
    )*};
}

guards!(Viewer, Approver, Admin);

impl Guard for Stranger {
    const NEEDS: Option<Role> = None;
}

impl FromRequestParts<App> for Stranger {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> PageResult<Self> {
        parts.extensions.insert(ExpectedToken(None));
        Ok(Self { app: app.clone(), session: session(parts)? })
    }
}

pub(super) fn session_layer(app: &App) -> SessionManagerLayer<impl SessionStore + Clone + use<>> {
    let is_https = app.public_url.url.scheme() == "https";
    SessionManagerLayer::new(app.store().sessions())
        .with_name(if is_https { "__Host-errand" } else { "errand" })
        .with_secure(is_https)
        // Strict would ask an approver to sign in again for each link in Slack.
        .with_same_site(SameSite::Lax)
        .with_expiry(Expiry::OnInactivity(time::Duration::days(LONGEST_DAYS.into())))
}

async fn sign_in(app: &App, session: &Session, user: Uuid) -> PageResult<()> {
    if let Some(earlier) = session.get::<SignIn>(SIGN_IN).await? {
        app.store().end_sign_in(earlier.id).await?;
    }
    session.clear().await;
    session.cycle_id().await?;
    let sign_in = SignIn { id: app.store().start_sign_in(user).await?, csrf: Token::new("")?.reveal() };
    Ok(session.insert(SIGN_IN, sign_in).await?)
}

fn session(parts: &Parts) -> PageResult<Session> {
    parts.extensions.get().cloned().ok_or_else(|| PageError::Internal("the route has no session layer".into()))
}
