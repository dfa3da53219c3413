//! A form's values and faults, and the extractors that give them only after the CSRF check.

use std::{collections::HashMap, time::Duration};

use axum::{
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Multipart, Request},
    http::request::Parts,
};
use errand_store::token;
use serde::de::DeserializeOwned;

use super::{PageError, PageResult};
use crate::App;

const MAX_FORM_BYTES: usize = 8 << 20;
const MAX_UPLOAD_BYTES: usize = 32 << 20;
const BODY_TIME: Duration = Duration::from_secs(120);

/// Names and values in the order of the page, so a name may repeat. As an extractor, it is the URL's query.
#[derive(Debug, Clone, Default)]
pub struct Form {
    pairs: Vec<(String, String)>,
    /// Where each name is in `pairs`, since a page with thousands of fields looks each one up.
    places: HashMap<String, Vec<usize>>,
    faults: Vec<(String, String)>,
}

/// A posted form.
pub struct Posted(pub Form);

/// A posted `multipart/form-data` form.
pub struct Upload {
    pub form: Form,
    /// A file input that was left empty is not among them.
    pub files: Vec<Bytes>,
}

/// A value that cannot be an id names nothing, so it is a 404.
pub struct Path<T>(pub T);

/// Left by the route's guard: the token that a form must carry, or none before there is a session.
#[derive(Clone)]
pub(super) struct ExpectedToken(pub Option<String>);

impl Form {
    /// Trimmed, and empty if it is missing.
    pub fn get(&self, name: impl AsRef<str>) -> &str {
        self.untrimmed(name).trim()
    }

    pub fn untrimmed(&self, name: impl AsRef<str>) -> &str {
        self.values(name.as_ref()).next().unwrap_or_default()
    }

    /// None if it is missing or empty.
    pub fn given(&self, name: impl AsRef<str>) -> Option<&str> {
        Some(self.get(name)).filter(|value| !value.is_empty())
    }

    /// Each value of a repeated name, trimmed.
    pub fn all(&self, name: impl AsRef<str>) -> Vec<&str> {
        self.values(name.as_ref()).map(str::trim).collect()
    }

    /// Whether a checkbox, radio button or option with this value is chosen.
    pub fn has(&self, name: impl AsRef<str>, value: impl AsRef<str>) -> bool {
        self.values(name.as_ref()).any(|given| given.trim() == value.as_ref())
    }

    /// In order, trimmed.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs.iter().map(|(name, value)| (name.as_str(), value.trim()))
    }

    pub fn push(&mut self, name: impl Into<String>, value: impl ToString) {
        let name = name.into();
        self.places.entry(name.clone()).or_default().push(self.pairs.len());
        self.pairs.push((name, value.to_string()));
    }

    /// Replaces the name's first value, or adds one.
    pub fn set(&mut self, name: &str, value: impl ToString) {
        match self.places.get(name).and_then(|places| places.first()) {
            Some(place) => self.pairs[*place].1 = value.to_string(),
            None => self.push(name, value),
        }
    }

    /// Puts a message at a field or, with an empty name, on the form as a whole.
    pub fn refuse(&mut self, name: impl Into<String>, message: impl ToString) {
        self.faults.push((name.into(), message.to_string()));
    }

    pub fn is_refused(&self) -> bool {
        !self.faults.is_empty()
    }

    /// Each field's name and message.
    pub fn faults(&self) -> &[(String, String)] {
        &self.faults
    }

    pub fn fault(&self, name: impl AsRef<str>) -> Option<String> {
        let at_field = self.faults.iter().filter(|(field, _)| field == name.as_ref());
        at_field.map(|(_, message)| message.clone()).reduce(|all, next| format!("{all} {next}"))
    }

    fn values<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.places.get(name).into_iter().flatten().map(|place| self.pairs[*place].1.as_str())
    }

    fn decode(encoded: &[u8]) -> Self {
        form_urlencoded::parse(encoded).map(|(name, value)| (name, as_typed(&value))).collect()
    }

    fn checked(self, expected: Option<ExpectedToken>) -> PageResult<Self> {
        // Comparing hashes takes a time that says nothing of the token.
        match expected.ok_or(PageError::Forged)?.0 {
            Some(expected) if token::hash(&expected) != token::hash(self.get("csrf")) => Err(PageError::Forged),
            _ => Ok(self.pairs.into_iter().filter(|(name, _)| name != "csrf").collect()),
        }
    }
}

impl<N: Into<String>, V: ToString> FromIterator<(N, V)> for Form {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut form = Self::default();
        pairs.into_iter().for_each(|(name, value)| form.push(name, value));
        form
    }
}

impl FromRequestParts<App> for Form {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> PageResult<Self> {
        Ok(Self::decode(parts.uri.query().unwrap_or_default().as_bytes()))
    }
}

impl FromRequest<App> for Posted {
    type Rejection = PageError;

    async fn from_request(request: Request, _: &App) -> PageResult<Self> {
        let expected: Option<ExpectedToken> = request.extensions().get().cloned();
        let is_signed_in = expected.as_ref().is_some_and(|expected| expected.0.is_some());
        let body = read(request.into_body(), if is_signed_in { MAX_FORM_BYTES } else { 1 << 20 }).await?;
        Form::decode(&body).checked(expected).map(Self)
    }
}

impl FromRequest<App> for Upload {
    type Rejection = PageError;

    async fn from_request(request: Request, app: &App) -> PageResult<Self> {
        let (parts, body) = request.into_parts();
        let expected = parts.extensions.get().cloned();
        let mut request = Request::from_parts(parts, Body::from(read(body, MAX_UPLOAD_BYTES).await?));
        DefaultBodyLimit::disable().apply(&mut request);
        let mut fields = Multipart::from_request(request, app).await.map_err(unreadable)?;
        let (mut form, mut files) = (Form::default(), Vec::new());
        while let Some(part) = fields.next_field().await.map_err(unreadable)? {
            let field = part.name().unwrap_or_default().to_owned();
            match part.file_name().map(str::to_owned) {
                Some(name) if name.is_empty() => {}
                Some(_) => files.push(part.bytes().await.map_err(unreadable)?),
                None => form.push(field, as_typed(&part.text().await.map_err(unreadable)?)),
            }
        }
        Ok(Self { form: form.checked(expected)?, files })
    }
}

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Path<T> {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> PageResult<Self> {
        let read = axum::extract::Path::from_request_parts(parts, app).await;
        read.map(|path| Self(path.0)).map_err(|_| PageError::NotFound("page"))
    }
}

async fn read(body: Body, limit: usize) -> PageResult<Bytes> {
    let read = tokio::time::timeout(BODY_TIME, axum::body::to_bytes(body, limit)).await;
    read.map_err(unreadable)?.map_err(|_| PageError::TooLarge(limit))
}

fn unreadable(error: impl std::fmt::Display) -> PageError {
    PageError::BadRequest(format!("The form cannot be read: {error}."))
}

/// Browsers send each line break as CRLF. Nobody can type a NUL, and Postgres cannot store one.
fn as_typed(value: &str) -> String {
    value.replace("\r\n", "\n").replace('\0', "\u{fffd}")
}
