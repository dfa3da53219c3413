//! People, invitations and roles.

use askama::Template;
use errand_store::{
    StoreError,
    people::{Person, Role, RoleChange},
};
use uuid::Uuid;

use crate::dashboard::{
    entry::check_email,
    kit::{
        Admin, Form, Layout, PageError, PageResult, Path, Posted, Routes, Visit, render, render_refused, words::counted,
    },
};

const PAGE: &str = "/settings/people";
const ROLES: [(&str, &str, &str); 3] = [
    ("viewer", "Viewer", "Reads the set-up and the logs."),
    ("approver", "Approver", "Also approves and declines held calls."),
    ("admin", "Admin", "Changes everything, people too."),
];

pub(super) fn routes() -> Routes {
    Routes::default()
        .get(PAGE, page)
        .post(PAGE, invite)
        .post("/settings/people/{id}/role", change_role)
        .post("/settings/people/{id}/link", new_link)
        .post("/settings/people/{id}/remove", remove)
}

#[derive(Template)]
#[template(path = "settings/people.html")]
struct People {
    layout: Layout,
    people: Vec<Person>,
    form: Form,
    /// Whose it is, and the link, which is shown only now.
    link: Option<(String, String)>,
}

async fn page(Admin(visit): Admin) -> PageResult {
    render(&People::of(&visit).await?)
}

async fn invite(Admin(visit): Admin, Posted(mut form): Posted) -> PageResult {
    check_email(&mut form);
    let role = role_in(&form)?;
    if !form.is_refused() {
        let mut change = visit.store().change(&visit.actor).await?;
        match change.invite(form.get("email"), role).await {
            Err(StoreError::EmailTaken) => form.refuse("email", "Somebody already has an account with that address."),
            invited => {
                let id = invited?;
                change.commit().await?;
                return show_link(&visit, id, form.get("email")).await;
            }
        }
    }
    render_refused(&People { form, ..People::of(&visit).await? })
}

async fn new_link(Admin(visit): Admin, Path(id): Path<Uuid>, _: Posted) -> PageResult {
    let people = visit.store().people(visit.actor.firm).await?;
    let person = people.iter().find(|person| person.id == id).ok_or(PageError::NotFound("person"))?;
    // It would set a new password without asking for the current one.
    if person.id == visit.person.id {
        return visit.not_done("Change your own password under Your account.", PAGE).await;
    }
    visit.store().audit(&visit.actor, "issued a sign-in link", &person.email).await?;
    show_link(&visit, id, &person.email).await
}

async fn change_role(Admin(visit): Admin, Path(id): Path<Uuid>, Posted(form): Posted) -> PageResult {
    set_role(&visit, id, Some(role_in(&form)?), "Changed the role.").await
}

async fn remove(Admin(visit): Admin, Path(id): Path<Uuid>, _: Posted) -> PageResult {
    set_role(&visit, id, None, "Removed, and signed out everywhere.").await
}

async fn set_role(visit: &Visit, id: Uuid, role: Option<Role>, done: &str) -> PageResult {
    let mut change = visit.store().change(&visit.actor).await?;
    match change.set_role(id, role).await? {
        RoleChange::Made { revoked_tokens, known_keys } => {
            change.commit().await?;
            let mut done = done.to_owned();
            if revoked_tokens > 0 {
                done += &format!(" Also revoked {} that they made.", counted(revoked_tokens, "admin token"));
            }
            if known_keys > 0 {
                let keys = counted(known_keys, "agent key");
                done += &format!(" They may still have {keys} that they made, which you can revoke under Agents.");
            }
            // An admin who has just stepped down may no longer see this tab.
            visit.done(&done, "/settings").await
        }
        RoleChange::NoSuchPerson => Err(PageError::NotFound("person")),
        RoleChange::LastAdmin => {
            visit.not_done("A firm needs an admin. Make somebody who has signed in an admin first.", PAGE).await
        }
    }
}

async fn show_link(visit: &Visit, id: Uuid, email: &str) -> PageResult {
    let link = visit.app.public_url.sign_in_link(&visit.store().issue_link_as(visit.person.id, id).await?);
    render(&People { link: Some((email.to_owned(), link)), ..People::of(visit).await? })
}

fn is(person: &Person, role: &str) -> bool {
    person.role.as_str() == role
}

fn role_in(form: &Form) -> PageResult<Role> {
    form.get("role").parse().map_err(|_| PageError::BadRequest("A role is viewer, approver or admin.".into()))
}

impl People {
    async fn of(visit: &Visit) -> PageResult<Self> {
        let (layout, people) = (visit.layout().await?, visit.store().people(visit.actor.firm).await?);
        Ok(Self { layout, people, form: Form::from_iter([("role", Role::Viewer)]), link: None })
    }
}
