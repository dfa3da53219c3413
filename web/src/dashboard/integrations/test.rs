//! Test: a real request to an endpoint, in whose answer the admin ticks the Response fields.

use askama::Template;
use errand_core::{
    fault::Place,
    manifest::{Parameter, Tool},
    text::{first_chars, plain},
};
use errand_executor::usage;
use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::{
    endpoint::{Frame, Named, Preview, locate, preview},
    tool::first_shown,
};
use crate::{
    configure::Refusal,
    dashboard::{
        editor::{self, Stamp},
        kit::{
            Admin, Form, Layout, PageResult, Path, Posted, Routes, Viewer, Visit,
            words::{self, segment},
        },
        trial::Trial,
    },
};

const MAX_FIELDS: usize = 400;
const MAX_LEVELS: usize = 6;
/// Items of a list in which fields are looked for.
const MAX_ITEMS: usize = 20;

pub(super) fn routes() -> Routes {
    const PATH: &str = "/integrations/{id}/endpoints/{name}/test";
    Routes::default()
        .get(PATH, async |Viewer(visit): Viewer, named: Named, query: Form| test(visit, named, query, None).await)
        .post(PATH, async |Admin(visit): Admin, named: Named, Posted(form): Posted| {
            test(visit, named, Form::default(), Some(form)).await
        })
        .post("/integrations/{id}/endpoints/{name}/response-fields", keep_fields)
}

#[derive(Template)]
#[template(path = "integrations/test.html")]
struct Page<'a> {
    layout: Layout,
    frame: &'a Frame<'a>,
    trial: &'a Trial,
    preview: Preview,
    /// By path.
    fields: IndexMap<String, Field>,
    fields_stamp: Stamp,
}

#[derive(Default)]
struct Field {
    sample: String,
    is_ticked: bool,
}

async fn test(visit: Visit, Path((id, name)): Named, query: Form, form: Option<Form>) -> PageResult {
    let frame = Frame::load(&visit, id, &name).await?;
    let (integration, endpoint) = (&frame.home.value, frame.endpoint);
    let (tool, in_path) = (first_shown(integration, endpoint), usage(integration, endpoint).in_path);
    let mut trial = Trial::new(&tool.parameters, &in_path, endpoint.writes(), example(&visit, &query).await?);
    let mut fields = IndexMap::new();
    if let Some(request) = form.and_then(|form| trial.take(&form, &tool.parameters)) {
        let tested =
            visit.app.executor.test(visit.firm.clone(), &visit.actor.name, (frame.home, endpoint), request).await;
        let is_2xx = tested.call.status.is_some_and(|status| (200..300).contains(&status));
        if let Some(body) = tested.body.filter(|_| is_2xx && endpoint.tool.is_some()) {
            fields = offered(&body, &tool.response_fields);
        }
        trial.ended(&visit, tested.call).await?;
    }
    let preview = preview(integration, endpoint, &arguments_to_show(&trial, &tool, &in_path));
    let fields_stamp = Stamp::of(&tool.response_fields);
    trial.editor.respond(&Page {
        layout: visit.layout().await?,
        frame: &frame,
        trial: &trial,
        preview,
        fields,
        fields_stamp,
    })
}

/// Optional parameters that were left empty are not sent, so they get no example here.
fn arguments_to_show(trial: &Trial, tool: &Tool, in_path: &[String]) -> Map<String, Value> {
    let is_optional = |p: &&Parameter| !p.required && p.default.is_none() && !in_path.contains(&p.name);
    let left_out = tool.parameters.iter().filter(is_optional).map(|p| (p.name.clone(), Value::Null));
    left_out.chain(trial.arguments()).collect()
}

/// The arguments of the curl command that was just imported.
async fn example(visit: &Visit, query: &Form) -> PageResult<Map<String, Value>> {
    let Some(id) = query.get("example").parse().ok().filter(|_| visit.is_admin()) else { return Ok(Map::new()) };
    let kept = visit.store().unfinished(visit.actor.firm, id).await?.unwrap_or_default();
    let kept: Value = serde_json::from_slice(&kept).unwrap_or_default();
    Ok(kept["example"].as_object().cloned().unwrap_or_default())
}

async fn keep_fields(Admin(visit): Admin, Path((id, name)): Named, Posted(form): Posted) -> PageResult {
    let page = format!("/integrations/{id}/endpoints/{}/test", segment(&name));
    editor::change(&visit, ("Response fields saved.", &page), &page, |edit| {
        let (index, number) = locate(&edit.drafts, id, &name)?;
        let tool =
            edit.drafts.integrations[index].value.endpoints[number].tool.as_mut().ok_or(Refusal::NotFound("tool"))?;
        Stamp::posted(&form).check(&tool.response_fields)?;
        tool.response_fields = form.all("field").into_iter().map(str::to_owned).collect();
        Ok(())
    })
    .await
}

/// The answer's fields, and those already chosen, so that saving drops none unasked.
fn offered(body: &Value, chosen: &[String]) -> IndexMap<String, Field> {
    let mut fields = IndexMap::new();
    collect(body, "", 0, &mut fields);
    for path in chosen.iter().filter(|_| !body.is_null()) {
        let sample = if body.get(path).is_some() { "All that is in it" } else { "Chosen earlier" };
        fields.entry(path.clone()).or_insert(Field { sample: sample.into(), is_ticked: true }).is_ticked = true;
    }
    fields
}

fn collect(value: &Value, path: &str, level: usize, fields: &mut IndexMap<String, Field>) {
    match value {
        _ if fields.len() >= MAX_FIELDS => {}
        Value::Object(members) if !members.is_empty() && level < MAX_LEVELS => {
            for (key, member) in members {
                let step = Place::root().key(key);
                let dot = if path.is_empty() || step.as_str().starts_with('[') { "" } else { "." };
                collect(member, &format!("{path}{dot}{}", step.as_str()), level + 1, fields);
            }
        }
        Value::Array(items) if items.iter().any(Value::is_object) && level < MAX_LEVELS => {
            let each = if path.is_empty() { String::new() } else { format!("{path}[]") };
            items
                .iter()
                .filter(|item| item.is_object())
                .take(MAX_ITEMS)
                .for_each(|item| collect(item, &each, level, fields));
        }
        _ if path.is_empty() => {}
        _ => drop(
            fields
                .entry(path.into())
                .or_insert_with(|| Field { sample: first_chars(&plain(value), 80).into(), is_ticked: false }),
        ),
    }
}

#[test]
fn fields_are_offered_as_paths() {
    let body = serde_json::json!([{"id": 1, "a.b": {"c": [1]}, "rows": [{"x": 1}, {"y": 2}]}]);
    let fields = offered(&body, &["id".into(), "gone".into()]);
    let ticked = Vec::from_iter(fields.iter().map(|(path, field)| (path.as_str(), field.is_ticked)));
    assert_eq!(
        ticked,
        [("id", true), (r#"["a.b"].c"#, false), ("rows[].x", false), ("rows[].y", false), ("gone", true)]
    );
}
