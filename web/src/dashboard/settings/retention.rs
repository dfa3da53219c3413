//! Settings → Retention: how long calls are kept, and erasing a conversation.

use askama::Template;
use errand_executor::{DecideError, EraseError};
use errand_store::retention::RETENTION_DAYS;

use crate::dashboard::kit::{
    Admin, Form, Layout, PageError, PageResult, Posted, Routes, Visit, render, render_refused, words,
};

const HERE: &str = "/settings/retention";

pub(super) fn routes() -> Routes {
    Routes::default().get(HERE, show).post(HERE, set_period).post("/settings/retention/erase", erase)
}

#[derive(Template)]
#[template(path = "settings/retention.html")]
struct Retention {
    layout: Layout,
    period: Form,
    erasure: Form,
}

impl Retention {
    async fn of(visit: &Visit) -> PageResult<Self> {
        let days = visit.store().retention_days(visit.actor.firm).await?;
        Ok(Self { layout: visit.layout().await?, period: Form::from_iter([("days", days)]), erasure: Form::default() })
    }
}

async fn show(Admin(visit): Admin, query: Form) -> PageResult {
    render(&Retention {
        erasure: Form::from_iter([("conversation", query.get("conversation"))]),
        ..Retention::of(&visit).await?
    })
}

async fn set_period(Admin(visit): Admin, Posted(mut form): Posted) -> PageResult {
    let before = visit.store().retention_days(visit.actor.firm).await?;
    match form.get("days").parse().ok().filter(|days| RETENTION_DAYS.contains(days)) {
        None => form.refuse(
            "days",
            format!("Enter a whole number from {} to {}.", RETENTION_DAYS.start(), RETENTION_DAYS.end()),
        ),
        Some(days) if days < before && form.given("shorten").is_none() => {
            form.refuse("shorten", format!("Confirm that calls older than {days} days are to be deleted."));
        }
        Some(days) => {
            let mut change = visit.store().change(&visit.actor).await?;
            change.set_retention_days(days).await?;
            visit.app.commit(change).await?;
            return visit.done(format!("Calls are now kept for {days} days."), HERE).await;
        }
    }
    render_refused(&Retention { period: form, ..Retention::of(&visit).await? })
}

async fn erase(Admin(visit): Admin, Posted(mut form): Posted) -> PageResult {
    if form.given("sure").is_none() {
        form.refuse("sure", "Confirm that the conversation is to be erased.");
    } else {
        match visit.app.executor.erase_conversation(&visit.actor, form.get("conversation")).await {
            Ok(calls) => {
                let (calls, name) = (words::counted(calls, "call"), form.get("conversation"));
                return visit.done(format!("Erased the data of {calls} in {name}."), HERE).await;
            }
            Err(EraseError::Store(error) | EraseError::Decide(DecideError::Store(error))) => return Err(error.into()),
            Err(EraseError::Decide(_)) => return Err(PageError::Unavailable),
            Err(refusal) => form.refuse("conversation", refusal),
        }
    }
    render_refused(&Retention { erasure: form, ..Retention::of(&visit).await? })
}
