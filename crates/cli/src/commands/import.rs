//! `errand import`: a manifest from an OpenAPI document or a curl command, with no server.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Args, Subcommand};
use errand_core::{
    document,
    manifest::{self, Integration},
    text::listed,
};
use errand_import::{Import as Imported, ImportError, Options};
use serde_json::{Value, json};

use crate::files;

#[derive(Subcommand)]
pub enum Import {
    /// From an OpenAPI 2.0, 3.0 or 3.1 document, in JSON or YAML
    Openapi {
        #[command(flatten)]
        common: Common,
        /// Import only these operations, by the names that --list prints
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        only: Vec<String>,
        /// Import only the operations with this tag
        #[arg(long)]
        tag: Vec<String>,
        /// List the operations instead of printing a manifest
        #[arg(long, conflicts_with_all = ["json", "update"])]
        list: bool,
    },
    /// From a curl command, which is never run
    Curl(Common),
}

#[derive(Args)]
pub struct Common {
    /// The file to import, or - for standard input
    file: PathBuf,
    /// The API's base URL, in place of the one in the file
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The integration's name
    #[arg(long)]
    name: Option<String>,
    /// Print this manifest with the import merged into it, and list the changes
    #[arg(long, value_name = "MANIFEST")]
    update: Option<PathBuf>,
    /// Print JSON instead of YAML
    #[arg(long)]
    json: bool,
}

impl Import {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Curl(common) => {
                let imported = errand_import::curl(&common.read()?, &common.options()).map_err(explained)?;
                common.print(imported)
            }
            Self::Openapi { common, mut only, tag, list } => {
                let text = common.read()?;
                let import =
                    |only| errand_import::openapi(&text, &Options { only, ..common.options() }).map_err(explained);
                if !tag.is_empty() {
                    only.extend(tagged(&import(None)?, &tag)?);
                }
                let imported = import(Some(only).filter(|only| !only.is_empty()))?;
                imported.skipped.iter().for_each(|skipped| eprintln!("skipped: {skipped}"));
                ensure!(!imported.operations.is_empty(), "No operation could be imported.");
                if list { files::print(&listing(&imported)) } else { common.print(imported) }
            }
        }
    }
}

impl Common {
    fn read(&self) -> Result<String> {
        let is_url = self.file.to_str().is_some_and(|file| file.starts_with("https://") || file.starts_with("http://"));
        ensure!(!is_url, "This command fetches nothing. Download the file, or give the URL to the dashboard's Import.");
        files::read_text(&self.file)
    }

    fn options(&self) -> Options {
        Options { name: self.name.clone(), base_url: self.base_url.clone(), ..Options::default() }
    }

    fn print(&self, imported: Imported) -> Result<()> {
        imported.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        let manifest = match &self.update {
            Some(path) => self.updated(path, &imported)?,
            None => json!({"integrations": [without_secrets(&imported.integration)?]}),
        };
        files::print(&if self.json { format!("{manifest:#}") } else { document::to_yaml(&manifest) })
    }

    /// Works on the file's own values, so that all but one integration, and that one's `{env: …}`, stay as they are.
    fn updated(&self, path: &Path, imported: &Imported) -> Result<Value> {
        let file = files::name_of(path);
        let mut manifest = document::parse(&files::read_text(path)?).with_context(|| file.clone())?;
        let all = manifest.get_mut("integrations").and_then(Value::as_array_mut);
        let written = match all.with_context(|| format!("{file} has no integrations"))?.as_mut_slice() {
            [only] if self.name.is_none() => only,
            several => {
                several.iter_mut().find(|it| it["name"] == imported.integration.name.as_str()).with_context(|| {
                    format!(
                        "{file} has no integration named `{}`. Say which one to update with --name",
                        imported.integration.name
                    )
                })?
            }
        };
        let secrets = written.get_mut("secrets").and_then(Value::as_object_mut).into_iter().flatten();
        let secrets: Vec<_> = secrets.map(|(name, value)| (name.clone(), value.take())).collect();
        let stored = manifest::read(written).with_context(|| file.clone())?;
        let merged = errand_import::reimport(&stored, imported);
        merged.changes.iter().for_each(|change| eprintln!("change: {change}"));
        if merged.changes.is_empty() {
            eprintln!("Nothing changes.");
        }
        *written = without_secrets(&merged.integration)?;
        for (name, value) in secrets {
            written["secrets"][name] = value;
        }
        Ok(manifest)
    }
}

/// A secret's value is never written out, so this names those that are left to fill in.
fn without_secrets(integration: &Integration) -> Result<Value> {
    let found: Vec<_> = integration.secrets.iter().filter(|(_, value)| value.is_some()).map(|(name, _)| name).collect();
    if !found.is_empty() {
        eprintln!("warning: The command's credentials are not printed. Fill in these secrets: {}.", listed(found, 20));
    }
    Ok(serde_json::to_value(integration)?)
}

fn explained(error: ImportError) -> anyhow::Error {
    match error {
        ImportError::NeedsBaseUrl(cause) => anyhow!("{cause} Give the API's base URL with --base-url."),
        error => error.into(),
    }
}

fn tagged(imported: &Imported, wanted: &[String]) -> Result<Vec<String>> {
    let operations = || imported.operations.iter().chain(imported.skipped.iter().map(|skipped| &skipped.operation));
    let mut names = Vec::new();
    for tag in wanted {
        let before = names.len();
        let with_tag = operations().filter(|operation| operation.tags.iter().any(|own| own.eq_ignore_ascii_case(tag)));
        names.extend(with_tag.map(|operation| operation.name.clone()));
        if names.len() == before {
            let tags: std::collections::BTreeSet<_> = operations().flat_map(|operation| &operation.tags).collect();
            let known = if tags.is_empty() { "none".to_owned() } else { listed(tags, 30) };
            bail!("No operation has the tag `{tag}`. The document's tags: {known}.");
        }
    }
    Ok(names)
}

fn listing(imported: &Imported) -> String {
    let width = imported.operations.iter().map(|operation| operation.name.len()).max().unwrap_or_default();
    let line = |operation: &errand_import::Operation| {
        let errand_import::Operation { name, method, path, summary, .. } = operation;
        let mark = if operation.deprecated { "(deprecated) " } else { "" };
        format!("{name:width$}  {method:6} {path}  {mark}{summary}").trim_end().to_owned()
    };
    imported.operations.iter().map(line).collect::<Vec<_>>().join("\n")
}
