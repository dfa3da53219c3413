//! The one box that takes a URL, a curl command or an OpenAPI document.

use std::time::Duration;

use askama::Template;
use errand_import::{Import, ImportError, MAX_DOCUMENT_BYTES, Options, Source};
use serde::{Deserialize, Serialize};

use crate::dashboard::kit::{Admin, Form, Layout, PageResult, Routes, Upload, Visit, render, render_refused, words};

const FETCH_TIME: Duration = Duration::from_secs(30);

pub(super) fn routes() -> Routes {
    Routes::default().get("/integrations/import", show).post("/integrations/import", take)
}

/// Kept on the server until the import is done, since it may hold credentials.
#[derive(Serialize, Deserialize)]
pub struct Pasted {
    text: String,
    fetched_from: Option<String>,
}

impl Pasted {
    pub fn import(&self, options: &Options) -> Result<Import, ImportError> {
        // A large document takes a while, which calls on this thread must not wait for.
        tokio::task::block_in_place(|| match &self.fetched_from {
            Some(url) => errand_import::fetched(url, &self.text, options),
            None => errand_import::import(&self.text, options),
        })
    }
}

#[derive(Template)]
#[template(path = "integrations/import.html")]
struct Page {
    layout: Layout,
    /// Only its faults: what was pasted is never written into a page.
    form: Form,
}

async fn show(Admin(visit): Admin) -> PageResult {
    render(&Page { layout: visit.layout().await?, form: Form::default() })
}

async fn take(Admin(visit): Admin, query: Form, upload: Upload) -> PageResult {
    match read(&visit, upload).await {
        Ok(pasted) => {
            let id = visit
                .store()
                .keep_unfinished(visit.actor.firm, &serde_json::to_vec(&pasted).unwrap_or_default())
                .await?;
            let next = words::link(&format!("/integrations/import/{id}"), [("into", query.get("into"))]);
            Ok(axum::response::IntoResponse::into_response(axum::response::Redirect::to(&next)))
        }
        Err(message) => {
            let mut form = Form::default();
            form.refuse("source", crate::dashboard::editor::in_quotes(&message));
            render_refused(&Page { layout: visit.layout().await?, form })
        }
    }
}

async fn read(visit: &Visit, Upload { form, files }: Upload) -> Result<Pasted, String> {
    let text = match (files.first(), form.given("source")) {
        (Some(_), Some(_)) => return Err("Paste something or choose a file, not both.".into()),
        (Some(file), None) => as_text(file)?,
        (None, _) => form.untrimmed("source").to_owned(),
    };
    let pasted = match errand_import::detect(&text) {
        Source::Url(url) => Pasted { text: fetch(visit, url.as_str()).await?, fetched_from: Some(url.into()) },
        Source::Curl | Source::Document => Pasted { text, fetched_from: None },
    };
    match pasted.import(&Options::default()) {
        Ok(_) | Err(ImportError::NeedsBaseUrl(_)) => Ok(pasted),
        Err(error) => Err(error.to_string()),
    }
}

async fn fetch(visit: &Visit, url: &str) -> Result<String, String> {
    let request = http::Request::get(url).header(http::header::ACCEPT, "application/json, application/yaml, */*");
    let request = request.body(Vec::new()).map_err(|_| "This URL cannot be fetched.")?;
    let fetched = visit.app.executor.outbound().fetch(request, MAX_DOCUMENT_BYTES, FETCH_TIME).await;
    let fetched = fetched.map_err(|error| format!("The URL could not be fetched. {error}"))?;
    let advice = match fetched.status {
        status if status.is_success() => return as_text(&fetched.body),
        status if status.is_redirection() => "Errand follows no redirects, so give the address that it leads to.",
        _ => "Download the document and choose the file or, to make a tool of this URL, put `curl` before it.",
    };
    Err(format!("The URL answered {}. {advice}", fetched.status))
}

fn as_text(bytes: &[u8]) -> Result<String, String> {
    String::from_utf8(bytes.to_vec()).map_err(|_| "This is not text in UTF-8. Save it as UTF-8 and try again.".into())
}
