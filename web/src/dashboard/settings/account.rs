//! A person's own name and password.

use askama::Template;
use errand_store::sign_in::Account;

use crate::dashboard::{
    entry::{
        check_name,
        password::{self, Tried},
    },
    kit::{Form, Layout, PageResult, Posted, Routes, Viewer, Visit, render, render_refused},
};

const PAGE: &str = "/settings/account";

pub(super) fn routes() -> Routes {
    Routes::default().get(PAGE, page).post(PAGE, rename).post("/settings/account/password", change_password)
}

#[derive(Template)]
#[template(path = "settings/account.html")]
struct AccountPage {
    layout: Layout,
    form: Form,
}

async fn page(Viewer(visit): Viewer) -> PageResult {
    render(&AccountPage::of(&visit, Form::default()).await?)
}

async fn rename(Viewer(visit): Viewer, Posted(mut form): Posted) -> PageResult {
    check_name(&mut form);
    if form.is_refused() {
        return render_refused(&AccountPage::of(&visit, form).await?);
    }
    visit.store().set_name(visit.person.id, form.get("name")).await?;
    visit.done("Saved your name.", PAGE).await
}

async fn change_password(Viewer(visit): Viewer, source: password::Source, Posted(mut form): Posted) -> PageResult {
    let person = &visit.person;
    if person.has_password {
        match password::try_password(visit.store(), &person.email, form.untrimmed("current"), source).await? {
            Tried::Right(_) => {}
            Tried::Wrong => form.refuse("current", "That is not your current password."),
            Tried::Throttled => form.refuse("current", password::throttled()),
        }
    }
    let Some(hash) = password::choose(&mut form).await? else {
        return render_refused(&AccountPage::of(&visit, form).await?);
    };
    visit.store().set_password(person.id, Account { name: &person.name, password_hash: &hash }).await?;
    visit.sign_in_again().await?;
    visit.done("Changed your password, and signed you out everywhere else.", PAGE).await
}

impl AccountPage {
    async fn of(visit: &Visit, mut form: Form) -> PageResult<Self> {
        if form.given("name").is_none() {
            form.set("name", &visit.person.name);
        }
        Ok(Self { layout: visit.layout().await?, form })
    }
}
