//! The form of an outbound integration, new or saved.

use askama::Template;
use errand_core::{configuration::Stored, fault::Place, manifest::Integration};
use uuid::Uuid;

use super::{
    find, other_tools,
    presets::{PLACEHOLDER, PRESETS, Preset},
    secrets::{self, Renames},
};
use crate::dashboard::{
    editor::{Editor, position, rename, shapes},
    kit::{Admin, Form, Layout, PageError, PageResult, Path, Posted, Routes, Viewer, Visit},
    standing::{Live, Standing},
};

pub(super) fn routes() -> Routes {
    Routes::default()
        .get("/integrations/new", async |Admin(visit): Admin, query: Form| new(visit, query, None).await)
        .post("/integrations/new", async |Admin(visit): Admin, query: Form, Posted(form): Posted| {
            new(visit, query, Some(form)).await
        })
        .get("/integrations/{id}/edit", async |Viewer(visit): Viewer, Path(id): Path<Uuid>| edit(visit, id, None).await)
        .post("/integrations/{id}/edit", async |Admin(visit): Admin, Path(id): Path<Uuid>, Posted(form): Posted| {
            edit(visit, id, Some(form)).await
        })
}

#[derive(Template)]
#[template(path = "integrations/new.html")]
struct NewPage<'a> {
    layout: Layout,
    editor: &'a Editor,
    preset: Option<&'a Preset>,
    presets: &'a [Preset],
}

#[derive(Template)]
#[template(path = "integrations/edit.html")]
struct EditPage<'a> {
    layout: Layout,
    editor: &'a Editor,
    id: Uuid,
    name: &'a str,
    standing: Standing,
}

async fn new(visit: Visit, query: Form, form: Option<Form>) -> PageResult {
    let preset = query.given("preset").map(|key| PRESETS.iter().find(|preset| preset.key == key));
    let preset = preset.map(|preset| preset.ok_or(PageError::NotFound("preset"))).transpose()?;
    let start = preset.map(|preset| preset.integration.clone()).unwrap_or_default();
    let mut editor = open(&start, form.as_ref(), false);
    for field in editor.typed.holding(PLACEHOLDER).into_iter().filter(|_| preset.is_some()) {
        let message = format!("Put your own value in place of `{PLACEHOLDER}…`.");
        if form.is_some() && editor.button().is_empty() {
            editor.refuse(&field, &message);
        }
        editor.flags.insert(field, message);
    }
    if let Some(typed) = form.and_then(|_| editor.submitted::<Integration>()) {
        let mut stored = Stored::new(typed);
        Renames::typed(&editor, &start).follow(&mut stored.value);
        let (message, next) = match preset {
            Some(_) => ("Integration saved. Test its tools, then give them to an agent.", ""),
            None => ("Integration saved. Now add its first endpoint.", "/new-endpoint"),
        };
        let next = format!("/integrations/{}{next}", stored.id);
        let saving = editor.save(&visit, |edit| {
            errand_import::avoid_tool_names(&mut stored.value, other_tools(&edit.drafts, stored.id));
            edit.drafts.integrations.insert(0, stored);
            Ok(Place::root().item("integrations", 0))
        });
        if saving.await? {
            return visit.done(with_notes(message, &editor), &next).await;
        }
    }
    editor.respond(&NewPage { layout: visit.layout().await?, editor: &editor, preset, presets: &PRESETS })
}

async fn edit(visit: Visit, id: Uuid, form: Option<Form>) -> PageResult {
    let drafts = visit.firm.drafts().await?;
    let saved = find(drafts, id)?.value.with_endpoints(Vec::new());
    let mut editor = open(&saved, form.as_ref(), true);
    if let Some(mut typed) = form.and_then(|_| editor.submitted::<Integration>()) {
        let (stamp, renames) = (editor.stamp.clone(), Renames::typed(&editor, &saved));
        let saving = editor.save(&visit, |edit| {
            let index = position(&edit.drafts.integrations, id)?;
            let current = &mut edit.drafts.integrations[index].value;
            typed.endpoints = std::mem::take(&mut current.endpoints);
            stamp.check(current)?;
            renames.follow(&mut typed);
            let binding = typed.binding(id);
            for (old, new) in renames.secrets {
                if let Some(value) = typed.secrets.get_mut(&new) {
                    edit.rename_secret(binding.clone(), [&old, &new], value);
                }
            }
            let name = typed.name.clone();
            edit.drafts.integrations[index].value = typed;
            rename::in_policies(&mut edit.drafts, "integration", &saved.name, &name, false);
            Ok(Place::root().item("integrations", index))
        });
        if saving.await? {
            return visit.done(with_notes("Integration saved.", &editor), &format!("/integrations/{id}")).await;
        }
    }
    let standing = Live::load(&visit.firm).await?.standings(drafts).owner(id);
    editor.respond(&EditPage { layout: visit.layout().await?, editor: &editor, id, name: &saved.name, standing })
}

fn open(saved: &Integration, form: Option<&Form>, is_stored: bool) -> Editor {
    let mut editor = Editor::new(shapes::integration(), saved);
    if let Some(form) = form {
        editor.take(form);
        secrets::gather(&mut editor, saved);
    }
    secrets::mark(&mut editor, saved, is_stored);
    editor
}

fn with_notes(message: &str, editor: &Editor) -> String {
    editor.reading.notes.iter().fold(message.to_owned(), |all, note| format!("{all} {note}"))
}
