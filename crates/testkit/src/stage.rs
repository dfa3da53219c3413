//! A node, a database, a firm and two recording APIs, all for one test.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use errand_store::sealing::Keyring;
use serde_json::{Value, json};

use crate::{Api, Canned, Database, Node, Received, Reply, yaml};

/// It has characters that every encoding changes, and an ending that no random hex can have.
pub const SECRET: &str = "tOp/s3+cret=\"51c0ffez";

/// The helpers use one integration, `api`, and one agent, `helper`. An endpoint's name is `t` unless it has one.
pub struct Stage {
    pub node: Node,
    pub api: Api,
    /// Also allowed: for a token URL, a second origin or a webhook.
    pub other_api: Api,
    pub database: Database,
    /// The firm's admin token and its first admin's link; both are empty on a stage with no firm.
    pub token: String,
    pub sign_in_url: String,
    /// A live key, from the first promotion on.
    pub key: String,
    launcher: Launcher,
}

struct Launcher {
    program: PathBuf,
    variables: Vec<(String, String)>,
}

impl Stage {
    /// `program` is the built `errand`.
    pub async fn new(program: impl AsRef<Path>) -> Self {
        Self::with(program, &[]).await
    }

    /// With more variables for its nodes. Entries in `ERRAND_ALLOW_HOSTS` are added to the stage's own.
    pub async fn with(program: impl AsRef<Path>, variables: &[(&str, &str)]) -> Self {
        let mut stage = Self::without_firm(program, variables).await;
        (stage.token, stage.sign_in_url) = stage.create_firm("Test firm", "admin@example.com");
        stage
    }

    pub async fn without_firm(program: impl AsRef<Path>, variables: &[(&str, &str)]) -> Self {
        let (api, other_api, database) = (Api::start().await, Api::start().await, Database::new().await);
        let more_hosts =
            variables.iter().find(|(name, _)| *name == "ERRAND_ALLOW_HOSTS").map_or("", |(_, hosts)| hosts);
        let hosts = format!("{},{},{more_hosts}", api.address, other_api.address);
        let key = Keyring::generate().unwrap();
        let usual = [("DATABASE_URL", database.url.as_str()), ("ERRAND_SECRET_KEY", &key)];
        let all = [&usual, variables, &[("ERRAND_ALLOW_HOSTS", &hosts)]].concat();
        let variables = all.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let launcher = Launcher { program: program.as_ref().to_owned(), variables };
        let node = Node::start(launcher.command(&["serve"])).await;
        Self {
            node,
            api,
            other_api,
            database,
            token: String::new(),
            sign_in_url: String::new(),
            key: String::new(),
            launcher,
        }
    }

    /// `errand`, with the variables for this stage's database, server, token and key.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.launcher.command(arguments);
        command.envs([("ERRAND_URL", &self.node.url), ("ERRAND_TOKEN", &self.token), ("ERRAND_KEY", &self.key)]);
        command
    }

    /// Another node on the same database, with these variables changed.
    pub async fn another_node(&self, variables: &[(&str, &str)]) -> Node {
        let mut command = self.launcher.command(&["serve"]);
        command.envs(variables.iter().copied());
        Node::start(command).await
    }

    /// Its admin token and its admin's sign-in link.
    pub fn create_firm(&self, name: &str, admin: &str) -> (String, String) {
        let mut command = self.command(&["firm", "create", name, "--admin", admin, "--json"]);
        let output = command.env("ERRAND_PUBLIC_URL", &self.node.url).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let printed: Value = serde_json::from_slice(&output.stdout).unwrap();
        ["admin_token", "sign_in_url"].map(|key| printed[key].as_str().unwrap().to_owned()).into()
    }

    /// `path` follows `/v1/admin`.
    pub async fn admin_get(&self, path: &str) -> Reply {
        self.node.get(&format!("/v1/admin{path}"), &self.token).await
    }

    pub async fn admin_post(&self, path: &str, body: &Value) -> Reply {
        self.node.post(&format!("/v1/admin{path}"), &self.token, body).await
    }

    /// A manifest from an integration's YAML, which may also have the keys `actions` and `policies`.
    ///
    /// `API_URL` and `OTHER_URL` stand for the two APIs, and `THE_SECRET` for [`SECRET`]. Names, the Base URL, the
    /// method and descriptions are filled in, a parameter may be a bare name, and every tool is ticked.
    pub fn manifest(&self, integration: &str) -> Value {
        let text = integration.replace("API_URL", &self.api.url).replace("OTHER_URL", &self.other_api.url);
        let mut integration = yaml(&text.replace("THE_SECRET", &format!("'{SECRET}'")));
        let [actions, policies] =
            ["actions", "policies"].map(|key| integration.as_object_mut().unwrap().shift_remove(key));
        fill(&mut integration, json!({"name": "api", "base_url": self.api.url, "endpoints": []}));
        let mut tools = Vec::new();
        for endpoint in integration["endpoints"].as_array_mut().unwrap() {
            fill(endpoint, json!({"name": "t", "method": "GET", "path": "/things", "tool": {}}));
            fill(&mut endpoint["tool"], json!({"description": "A tool for a test.", "parameters": []}));
            for parameter in endpoint["tool"]["parameters"].as_array_mut().unwrap().iter_mut().filter(|p| p.is_string())
            {
                *parameter = json!({"name": parameter});
            }
            tools.push(endpoint["tool"].get("name").unwrap_or(&endpoint["name"]).clone());
        }
        let agent = json!({"name": "helper", "title": "Shop helper", "tools": tools, "actions": actions});
        json!({"integrations": [integration], "agents": [agent], "policies": policies})
    }

    pub async fn apply(&self, integration: &str) -> Reply {
        self.admin_post("/apply", &self.manifest(integration)).await
    }

    /// The faults for which it is refused, one a line.
    pub async fn refused(&self, integration: &str) -> String {
        let reply = self.apply(integration).await;
        assert_eq!(reply.status, 422, "{}", reply.text);
        let faults: Vec<errand_core::fault::Fault> = serde_json::from_value(reply.json()["errors"].clone()).unwrap();
        faults.iter().map(|fault| format!("{fault}\n")).collect()
    }

    pub async fn go_live(&mut self, integration: &str) {
        self.go_live_with(&self.manifest(integration)).await;
    }

    /// Applies and promotes a whole manifest, whose agent is `helper`.
    pub async fn go_live_with(&mut self, manifest: &Value) {
        self.admin_post("/apply?promote=true", manifest).await.ok();
        if self.key.is_empty() {
            self.key = self.new_key("live").await;
        }
    }

    pub async fn new_key(&self, kind: &str) -> String {
        self.admin_post("/agents/helper/keys", &json!({"kind": kind})).await.ok()["key"].as_str().unwrap().to_owned()
    }

    /// `POST /v1/calls`, to the tool `t` unless the envelope names one.
    pub async fn call(&self, envelope: Value) -> Reply {
        self.call_on(&self.node, envelope).await
    }

    pub async fn call_on(&self, node: &Node, mut envelope: Value) -> Reply {
        fill(&mut envelope, json!({"tool": "t"}));
        node.post("/v1/calls", &self.key, &envelope).await
    }

    /// Waits for a call to end.
    pub async fn outcome_of(&self, call: &Value) -> Reply {
        self.node.get(&format!("/v1/calls/{}?wait=60", call["id"].as_str().unwrap()), &self.key).await
    }

    /// `verb` is `approve`, `decline` or `settle`.
    pub async fn decide(&self, call: &Value, verb: &str, body: Value) -> Reply {
        self.admin_post(&format!("/calls/{}/{verb}", call["id"].as_str().unwrap()), &body).await
    }

    pub async fn record_of(&self, call: &Value) -> Value {
        self.admin_get(&format!("/calls/{}", call["id"].as_str().unwrap())).await.ok()
    }

    /// The one request that a successful call to `t` makes. Its arguments are YAML or JSON.
    pub async fn sent(&self, arguments: &str) -> Received {
        let before = self.api.count();
        self.call(json!({"arguments": yaml(arguments)})).await.ended("succeeded");
        assert_eq!(self.api.count(), before + 1);
        self.api.last()
    }

    /// The message of a call to `t` that must send nothing.
    pub async fn stopped(&self, arguments: &str, reason: &str) -> String {
        let before = self.api.count();
        let call = self.call(json!({"arguments": yaml(arguments)})).await.ended(&format!("not_sent/{reason}"));
        assert_eq!(self.api.count(), before);
        call["result"]["message"].as_str().unwrap().to_owned()
    }

    /// The result of a call to `t` when the API answers so.
    pub async fn told(&self, answer: Canned, expected: &str) -> Value {
        self.api.reply(answer);
        self.call(json!({"conversation_id": uuid::Uuid::now_v7()})).await.ended(expected)["result"].take()
    }
}

impl Launcher {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("ERRAND_")) {
            command.env_remove(name);
        }
        command.args(arguments).envs(self.variables.iter().cloned());
        command
    }
}

fn fill(object: &mut Value, defaults: Value) {
    for (key, value) in defaults.as_object().unwrap() {
        object.as_object_mut().unwrap().entry(key).or_insert_with(|| value.clone());
    }
}
