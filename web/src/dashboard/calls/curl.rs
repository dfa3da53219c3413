//! A logged request as a shell command. Its secrets are already placeholders.

use std::fmt::Write;

use errand_core::record::LoggedRequest;

/// None if only part of the body was kept.
pub fn command(request: &LoggedRequest) -> Option<String> {
    let mut lines = vec![format!("curl --globoff -X {} --url {}", quoted(&request.method), quoted(&request.url))];
    // curl works the length out, and a placeholder changes it.
    let headers = request.headers.iter().filter(|(name, _)| !name.eq_ignore_ascii_case("content-length"));
    lines.extend(headers.map(|(name, value)| format!("-H {}", quoted(&format!("{name}: {value}")))));
    lines.extend(request.body.iter().map(|body| format!("--data-raw {}", quoted(body))));
    (!request.cut).then(|| lines.join(" \\\n  "))
}

/// A terminal acts on a pasted control character even between quotes, so those are written as escapes.
pub fn quoted(text: &str) -> String {
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return text.to_owned();
    }
    let mut quoted = String::from("'");
    for character in text.chars() {
        match character {
            '\'' => quoted.push_str(r"'\''"),
            control if control.is_control() && control != '\n' => {
                for byte in control.encode_utf8(&mut [0; 4]).bytes() {
                    let _ = write!(quoted, r"'$'\x{byte:02x}''");
                }
            }
            other => quoted.push(other),
        }
    }
    quoted + "'"
}

#[test]
fn the_shell_gives_curl_the_text_as_it_was() {
    let body = "it's $(echo no) `echo no` \\ \"é\" !!\n\r\t\u{1b}[201~\u{85}";
    let request = LoggedRequest {
        method: "POST".into(),
        url: "https://api.example.com/a'b?c[0]=$d&e".into(),
        headers: [("x-note", "'; echo no; '")].into_iter().collect(),
        body: Some(body.into()),
        cut: false,
    };
    let line = command(&request).unwrap();
    assert!(!line.contains(|c: char| c.is_control() && c != '\n'));
    let script = format!("curl() {{ printf '%s|' \"$@\"; }}\n{line}");
    let given = std::process::Command::new("bash").args(["-c", &script]).output().unwrap().stdout;
    let expected = format!("--globoff|-X|POST|--url|{}|-H|x-note: '; echo no; '|--data-raw|{body}|", request.url);
    assert_eq!(String::from_utf8(given).unwrap(), expected);
    assert_eq!(command(&LoggedRequest { cut: true, ..request }), None);
}
