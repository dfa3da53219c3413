//! The second step of an import: tick operations, choose a server, enter secrets, and see what would change.

use std::collections::{HashMap, HashSet};

use askama::Template;
use errand_core::{
    address::AddressRules,
    configuration::{Configuration, Stored},
    fault::Place,
    manifest::{Auth, Integration},
    secret::{Binding, Secret},
};
use errand_import::{Change, Import, ImportError, Operation, Options, Reimport};
use serde_json::json;
use uuid::Uuid;

use super::{auth_label, endpoint_url, find, import::Pasted, other_tools};
use crate::dashboard::{
    editor::{
        Editor, Stamp, in_quotes,
        part::{Control, Part},
        position,
    },
    kit::{Admin, Form, Layout, PageError, PageResult, Path, Posted, Routes, Visit, words},
};

/// Up to this many operations start ticked.
const FEW: usize = 12;
/// Lets a document that names no server be listed, until the admin gives one.
const NO_SERVER: &str = "https://api.example.com";

pub(super) fn routes() -> Routes {
    const PATH: &str = "/integrations/import/{id}";
    Routes::default()
        .get(PATH, async |Admin(visit): Admin, Path(id): Path<Uuid>, query: Form| review(visit, id, query, None).await)
        .post(PATH, async |Admin(visit): Admin, Path(id): Path<Uuid>, query: Form, Posted(form): Posted| {
            review(visit, id, query, Some(form)).await
        })
}

#[derive(Template)]
#[template(path = "integrations/review.html")]
struct Page<'a> {
    layout: Layout,
    editor: &'a Editor,
    whole: &'a Import,
    auth: String,
    ticked: HashSet<&'a str>,
    /// By operation, and under the empty name for the whole.
    warnings: HashMap<&'a str, Vec<&'a str>>,
    /// The integration that is imported again.
    target: Option<&'a Stored<Integration>>,
    changes: Vec<Change>,
}

async fn review(visit: Visit, id: Uuid, query: Form, form: Option<Form>) -> PageResult {
    let kept = visit.store().unfinished(visit.actor.firm, id).await?.unwrap_or_default();
    let pasted: Pasted = serde_json::from_slice(&kept).map_err(|_| PageError::NotFound("unfinished import"))?;
    let (whole, has_server) = listing(&pasted, visit.app.executor.outbound().rules())
        .map_err(|error| PageError::BadRequest(error.to_string()))?;
    let drafts = visit.firm.drafts().await?;
    let target = match query.get("into") {
        "" => same_api(drafts, &whole.integration),
        into => into.parse().ok().map(|id| find(drafts, id)).transpose()?,
    };
    let mut editor = open(&whole, has_server, target);
    let ticked = match &form {
        Some(form) => HashSet::from_iter(form.all("operation")),
        None => first_ticked(&whole, target),
    };
    if let Some(form) = &form {
        editor.take(form);
    }
    let is_submitted = form.is_some() && editor.submitted::<serde_json::Value>().is_some();
    let mut changes = Vec::new();
    if is_submitted && ticked.is_empty() {
        editor.refuse("operations", "Tick at least one operation.");
    } else if !ticked.is_empty() && (is_submitted || target.is_some()) {
        match chosen(&pasted, &whole, &ticked, &editor, target) {
            Err(error) => editor.refuse("base_url", error),
            Ok(import) => {
                let merged = match target {
                    Some(target) => errand_import::reimport(&target.value, &import),
                    None => Reimport {
                        integration: import.integration.clone(),
                        endpoints: import.integration.endpoints.iter().map(|endpoint| endpoint.name.clone()).collect(),
                        changes: Vec::new(),
                    },
                };
                let shown = Stamp::of(&(target, &merged.integration));
                let was_shown = target.is_none() || editor.typed.get("shown") == shown.0;
                (changes, editor.stamp) = (merged.changes, shown);
                if is_submitted && !was_shown {
                    editor.refuse("changes", "Nothing is saved yet. Look at what would change now, then press again.");
                } else if is_submitted
                    && let Some(saved) = save(&visit, &mut editor, target, merged.integration).await?
                {
                    visit.store().drop_unfinished(visit.actor.firm, id).await?;
                    return finish(&visit, &saved, &import, &merged.endpoints, target.is_some()).await;
                }
            }
        }
    }
    let mut warnings = HashMap::<_, Vec<_>>::new();
    for warning in &whole.warnings {
        warnings.entry(warning.operation.as_deref().unwrap_or_default()).or_default().push(warning.message.as_str());
    }
    let (layout, auth) = (visit.layout().await?, auth_label(&whole.integration));
    editor.respond(&Page { layout, editor: &editor, whole: &whole, auth, ticked, warnings, target, changes })
}

/// Every operation, and whether the source says where the API is.
fn listing(pasted: &Pasted, rules: &AddressRules) -> Result<(Import, bool), ImportError> {
    let options = Options { address_rules: rules.clone(), ..Options::default() };
    match pasted.import(&options) {
        Err(ImportError::NeedsBaseUrl(_)) => {
            Ok((pasted.import(&Options { base_url: Some(NO_SERVER.into()), ..options })?, false))
        }
        listed => Ok((listed?, true)),
    }
}

fn same_api<'a>(drafts: &'a Configuration, imported: &Integration) -> Option<&'a Stored<Integration>> {
    let origin = |integration: &Integration| Binding::new(Uuid::nil(), [integration.base_url.as_str()]);
    drafts.integration(&imported.name).filter(|stored| origin(&stored.value) == origin(imported))
}

fn first_ticked<'a>(whole: &'a Import, target: Option<&Stored<Integration>>) -> HashSet<&'a str> {
    let known: HashSet<_> =
        target.iter().flat_map(|stored| &stored.value.endpoints).map(|endpoint| &endpoint.name).collect();
    let is_ticked = |operation: &&Operation| match target {
        Some(_) => known.contains(&operation.name) || whole.operations.len() == 1,
        None => whole.operations.len() <= FEW && !operation.deprecated,
    };
    whole.operations.iter().filter(is_ticked).map(|operation| operation.name.as_str()).collect()
}

fn open(whole: &Import, has_server: bool, target: Option<&Stored<Integration>>) -> Editor {
    let imported = &whole.integration;
    let mut parts = Vec::new();
    if target.is_none() {
        let base_url = Part::line("base_url", "Base URL").required().code().example("https://api.example.com/v2");
        parts.push(Part::line("name", "Name").required().span(4));
        if whole.servers.len() > 1 {
            let servers =
                whole.servers.iter().map(|s| (s.url.clone(), format!("{} {}", s.url, s.description).trim().to_owned()));
            let choices = servers.chain([("other".into(), "Another address".into())]).collect();
            parts.push(Part::field("server", "Server", Control::Choice(choices)).span(8));
            parts.push(Part::when("server", &["other"], vec![base_url]));
        } else {
            parts.push(base_url.span(8));
        }
        parts.extend(imported.auth.token_url().map(|_| Part::line("token_url", "Token URL").required().code()));
    }
    let is_new = |name: &&String| {
        target.is_none_or(|target| !target.value.secrets.contains_key(*name) && !is_for_auth(imported, name))
    };
    let secret =
        |name: &String| Part::field(name.clone(), name.clone(), Control::Secret { lines: 1, is_apart: true }).span(6);
    let secrets = Vec::from_iter(imported.secrets.keys().filter(is_new).map(secret));
    let hint = "Stored encrypted, and never shown again.";
    parts.extend((!secrets.is_empty()).then(|| Part::group("secrets", "Secrets", secrets).hint(hint)));
    let base_url = Some(&imported.base_url).filter(|_| has_server);
    let server =
        whole.servers.iter().find(|server| Some(&server.url) == base_url).map_or("other", |server| &server.url);
    let start =
        json!({"name": imported.name, "base_url": base_url, "server": server, "token_url": imported.auth.token_url()});
    let mut editor =
        Editor::new(Vec::from_iter((!parts.is_empty()).then(|| Part::section("Connection", parts))), &start);
    let found = imported.secrets.iter().filter(|(_, value)| value.is_some());
    editor.kept_secrets = found.map(|(name, _)| secret_field(name)).collect();
    editor
}

fn is_for_auth(integration: &Integration, secret: &str) -> bool {
    integration.auth.secrets().iter().any(|(_, name)| *name == secret)
}

fn secret_field(name: &str) -> String {
    Place::root().key("secrets").key(name).as_str().to_owned()
}

/// The ticked operations, with what the admin typed.
fn chosen(
    pasted: &Pasted,
    whole: &Import,
    ticked: &HashSet<&str>,
    editor: &Editor,
    target: Option<&Stored<Integration>>,
) -> Result<Import, ImportError> {
    let typed = |name| editor.typed.get(name).trim();
    let base_url = match (target, typed("server")) {
        (Some(_), _) => &whole.integration.base_url,
        (None, "" | "other") => typed("base_url"),
        (None, server) => server,
    };
    let only = (whole.operations.len() > 1).then(|| ticked.iter().map(|name| (*name).to_owned()).collect());
    let base_url = Some(base_url.to_owned()).filter(|url| !url.is_empty()).ok_or(ImportError::BadBaseUrl)?;
    let is_usual = base_url == whole.integration.base_url && base_url != NO_SERVER;
    let mut import =
        pasted.import(&Options { base_url: (!is_usual).then_some(base_url), only, ..Options::default() })?;
    let Integration { name, auth, secrets, .. } = &mut import.integration;
    typed("name").clone_into(name);
    if let Auth::Oauth2ClientCredentials { token_url, .. } | Auth::Oauth2JwtBearer { token_url, .. } = auth
        && Some(typed("token_url")) != whole.integration.auth.token_url()
    {
        typed("token_url").clone_into(token_url);
    }
    for (name, value) in secrets {
        let given = editor.typed.get(&secret_field(name)).trim();
        *value = (!given.is_empty()).then(|| Secret::new(given)).or(value.take());
    }
    Ok(import)
}

async fn save(
    visit: &Visit,
    editor: &mut Editor,
    target: Option<&Stored<Integration>>,
    integration: Integration,
) -> PageResult<Option<Stored<Integration>>> {
    let mut stored = Stored { id: target.map_or_else(Uuid::now_v7, |target| target.id), value: integration };
    editor.reading.direct(&Place::root().key("auth").key("token_url"), &Place::root().key("token_url"));
    let saving = editor.save(visit, |edit| {
        errand_import::avoid_tool_names(&mut stored.value, other_tools(&edit.drafts, stored.id));
        if let Some(target) = target {
            let replaced = edit.drafts.integrations.remove(position(&edit.drafts.integrations, target.id)?);
            Stamp::of(target).check(&replaced)?;
        }
        edit.drafts.integrations.insert(0, stored.clone());
        Ok(Place::root().item("integrations", 0))
    });
    Ok(saving.await?.then_some(stored))
}

/// One operation leads straight to its Test, with the command's own values.
async fn finish(
    visit: &Visit,
    saved: &Stored<Integration>,
    import: &Import,
    names: &[String],
    is_update: bool,
) -> PageResult {
    let one = import.operations.first().filter(|_| import.operations.len() == 1);
    let endpoint = saved.value.endpoints.iter().find(|endpoint| names.contains(&endpoint.name));
    let Some((operation, endpoint)) = one.zip(endpoint) else {
        let verb = if is_update { "Updated" } else { "Imported" };
        let message = format!(
            "{verb} {}. Test them, then tick them on an agent.",
            words::counted(import.operations.len(), "tool")
        );
        return visit.done(message, &format!("/integrations/{}", saved.id)).await;
    };
    let example = json!({"example": operation.example}).to_string();
    let example = visit.store().keep_unfinished(visit.actor.firm, example.as_bytes()).await?;
    let message =
        format!("Imported `{}`. Try it, then give it to an agent.", endpoint.tool_name().unwrap_or(&endpoint.name));
    visit.done(in_quotes(&message), &format!("{}/test?example={example}", endpoint_url(saved.id, endpoint))).await
}
