//! The ways in and out: first-run set-up, one-time links, sign-in and sign-out.

pub(super) mod password;

use askama::Template;
use axum::{
    http::StatusCode,
    response::{IntoResponse, Redirect},
};
use errand_core::validate::{is_email, is_label};
use errand_store::{people::Person, sign_in::Account};
use password::Tried;
use uuid::Uuid;

use super::kit::{Form, PageError, PageResult, Path, Posted, Routes, Stranger, Viewer, render, render_refused};

pub(super) fn routes() -> Routes {
    Routes::default()
        .get("/sign-in", sign_in_page)
        .post("/sign-in", sign_in)
        .post("/sign-out", sign_out)
        .get("/setup/{token}", set_up_page)
        .post("/setup/{token}", set_up)
        .get("/welcome/{token}", welcome_page)
        .post("/welcome/{token}", welcome)
}

pub(super) fn check_name(form: &mut Form) {
    if form.given("name").is_some_and(|name| !is_label(name)) {
        form.refuse("name", "A name has at most 100 characters, on one line.");
    }
}

pub(super) fn check_email(form: &mut Form) {
    if !is_email(form.get("email")) {
        form.refuse("email", "Enter an email address, like name@example.com.");
    }
}

#[derive(Template)]
#[template(path = "entry/sign_in.html")]
struct SignIn {
    form: Form,
    is_set_up: bool,
}

#[derive(Template)]
#[template(path = "entry/set_up.html")]
struct SetUp {
    form: Form,
}

#[derive(Template)]
#[template(path = "entry/welcome.html")]
struct Welcome {
    form: Form,
    person: Person,
    asks_for_password: bool,
}

async fn sign_in_page(stranger: Stranger, query: Form) -> PageResult {
    let form = Form::from_iter([("next", query.get("next"))]);
    render(&SignIn { form, is_set_up: stranger.app.store().has_firms().await? })
}

async fn sign_in(stranger: Stranger, source: password::Source, Posted(mut form): Posted) -> PageResult {
    let tried = password::try_password(stranger.app.store(), form.get("email"), form.untrimmed("password"), source);
    let (status, message) = match tried.await? {
        Tried::Right(user) => return enter(&stranger, Some(user), local_path(form.get("next"))).await,
        Tried::Wrong => (StatusCode::UNPROCESSABLE_ENTITY, "That email address and password do not match.".to_owned()),
        Tried::Throttled => (StatusCode::TOO_MANY_REQUESTS, password::throttled()),
    };
    form.refuse("", message);
    Ok((status, render(&SignIn { form, is_set_up: true })?).into_response())
}

async fn sign_out(Viewer(visit): Viewer, _: Posted) -> PageResult {
    visit.sign_out().await?;
    Ok(Redirect::to("/sign-in").into_response())
}

async fn set_up_page(stranger: Stranger, Path(token): Path<String>) -> PageResult {
    stranger.app.store().is_set_up_link(&token).await?.then_some(()).ok_or(PageError::SpentLink)?;
    render(&SetUp { form: Form::default() })
}

async fn set_up(stranger: Stranger, Path(token): Path<String>, Posted(mut form): Posted) -> PageResult {
    let store = stranger.app.store();
    store.is_set_up_link(&token).await?.then_some(()).ok_or(PageError::SpentLink)?;
    if !is_label(form.get("firm")) {
        form.refuse("firm", "Enter a name of at most 100 characters.");
    }
    check_name(&mut form);
    check_email(&mut form);
    let Some(hash) = password::choose(&mut form).await? else { return render_refused(&SetUp { form }) };
    let account = Account { name: form.get("name"), password_hash: &hash };
    enter(&stranger, store.set_up(&token, form.get("firm"), form.get("email"), account).await?, "/").await
}

/// Mail scanners and chat previews follow links, so only the form's POST uses one up.
async fn welcome_page(stranger: Stranger, Path(token): Path<String>) -> PageResult {
    let (person, asks_for_password) = stranger.app.store().link_holder(&token).await?.ok_or(PageError::SpentLink)?;
    render(&Welcome { form: Form::from_iter([("name", &person.name)]), person, asks_for_password })
}

async fn welcome(stranger: Stranger, Path(token): Path<String>, Posted(mut form): Posted) -> PageResult {
    let store = stranger.app.store();
    let (person, asks_for_password) = store.link_holder(&token).await?.ok_or(PageError::SpentLink)?;
    if !asks_for_password {
        return enter(&stranger, store.use_link(&token, None).await?, "/").await;
    }
    check_name(&mut form);
    let Some(hash) = password::choose(&mut form).await? else {
        return render_refused(&Welcome { form, person, asks_for_password });
    };
    let account = Account { name: form.get("name"), password_hash: &hash };
    enter(&stranger, store.use_link(&token, Some(account)).await?, "/").await
}

async fn enter(stranger: &Stranger, user: Option<Uuid>, to: &str) -> PageResult {
    stranger.sign_in(user.ok_or(PageError::SpentLink)?).await?;
    Ok(Redirect::to(to).into_response())
}

/// Browsers read `//host` and `/\host` as another site, and skip tabs and line breaks while they do.
fn local_path(next: &str) -> &str {
    let is_local = next.starts_with('/') && !next.starts_with("//");
    if is_local && next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\') { next } else { "/" }
}
