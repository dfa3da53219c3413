//! Requests past a limit are refused, by a node whose memory is capped, and it goes on taking calls.

use std::process::Command;

use errand_testkit::{Node, Stage};
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

use crate::{ERRAND, live, starting::refusal};

/// In KiB. It counts what is reserved, of which little is used.
const MAX_DATA: u32 = 2 << 20;

pub async fn capped() -> Stage {
    let mut stage = live("endpoints: [{method: POST, body_from_parameters: true, tool: {parameters: [a]}}]").await;
    let mut command = Command::new("sh");
    command.args(["-c", &format!(r#"ulimit -d {MAX_DATA}; exec "$0" serve "$@""#), ERRAND]);
    command.envs(stage.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
    stage.node = Node::start(command).await;
    stage
}

/// The status with which the node answers `start`, followed by `endless` for as long as it will read.
pub async fn status(stage: &Stage, start: String, endless: String) -> u16 {
    let (reader, mut writer) = TcpStream::connect(&stage.node.url["http://".len()..]).await.unwrap().into_split();
    let sending = tokio::spawn(async move {
        let _ = writer.write_all(start.as_bytes()).await;
        while !endless.is_empty() && writer.write_all(endless.as_bytes()).await.is_ok() {}
        writer
    });
    let line = BufReader::new(reader).lines().next_line().await.unwrap().unwrap();
    sending.abort();
    line.split(' ').nth(1).unwrap().parse().unwrap()
}

fn head(path: &str, token: &str, more: &str) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json\r\n{more}"
    )
}

#[tokio::test]
async fn endless_headers_and_bodies_are_cut_off() {
    let stage = capped().await;
    let (filler, chunked) = ("a".repeat(0x4000), "Transfer-Encoding: chunked\r\n\r\n");
    assert_eq!(status(&stage, head("/v1/calls", &stage.key, "X-Long: "), filler.clone()).await, 431);
    assert_eq!(status(&stage, head("/v1/calls", &stage.key, ""), "X-Many: 1\r\n".into()).await, 431);
    assert_eq!(status(&stage, format!("GET /{} HTTP/1.1\r\n\r\n", filler.repeat(5)), String::new()).await, 414);
    for (path, token) in [("/v1/calls", &stage.key), ("/v1/admin/apply", &stage.token), ("/sign-in", &stage.key)] {
        assert_eq!(status(&stage, head(path, token, chunked), format!("4000\r\n{filler}\r\n")).await, 413, "{path}");
    }
    let promised = head("/v1/calls", &stage.key, "Content-Length: 1000000000000\r\n\r\n");
    assert_eq!(status(&stage, promised, String::new()).await, 413);
    stage.sent("{a: b}").await;
}

#[tokio::test]
async fn deep_or_oversized_values_are_refused() {
    let stage = capped().await;
    let deep = "[".repeat(500_000) + &"]".repeat(500_000);
    for (path, token, key) in [("/v1/calls", &stage.key, "arguments"), ("/v1/admin/apply", &stage.token, "agents")] {
        let body = format!(r#"{{"{key}": {deep}}}"#);
        let request = head(path, token, &format!("Content-Length: {}\r\n\r\n{body}", body.len()));
        assert_eq!(status(&stage, request, String::new()).await, 400, "{path}");
    }
    stage.call(json!({"arguments": deep})).await.ended("not_sent/invalid_arguments");
    stage.call(json!({"arguments": {"a": "a".repeat(1 << 20)}})).await.ended("not_sent/template_failed");
    assert_eq!(stage.call(json!({"call_id": "a".repeat(257)})).await.status, 400);

    let nested =
        (0..11).fold("{name: p}".to_owned(), |inner, _| format!("{{name: p, type: object, properties: [{inner}]}}"));
    assert!(stage.refused(&format!("endpoints: [{{tool: {{parameters: [{nested}]}}}}]")).await.contains("10"));
    let blocks = "{% if true %}".repeat(33) + &"{% endif %}".repeat(33);
    assert!(stage.refused(&format!("endpoints: [{{method: POST, body: '{blocks}'}}]")).await.contains("32"));
    assert!(refusal(stage.command(&["apply", "/dev/zero"])).await.contains("over 32 MiB"));
    stage.sent("{a: b}").await;
}

#[tokio::test]
async fn a_template_that_would_fill_the_memory_or_never_end_is_stopped() {
    let mut stage = capped().await;
    for body in [
        "{% assign s = a %}{% for n in (1..64) %}{% assign s = s | append: s %}{% endfor %}{{ s }}",
        "{% assign s = a | pad_left: 4000000 %}{% for n in (1..9999) %}{% assign t = s | append: n %}{% endfor %}{{ t }}",
        "{% for n in (1..9999999999) %}{% endfor %}{{ a }}",
    ] {
        stage.go_live(&format!("endpoints: [{{method: POST, body: '{body}', tool: {{parameters: [a]}}}}]")).await;
        stage.stopped("{a: b}", "template_failed").await;
    }
}
