//! A tool from a curl command, an OpenAPI document or a preset.

use errand_e2e::signed_in;
use errand_testkit::Canned;
use serde_json::{Value, json};

use crate::building::create_key;

const COUNT_CLICKS: &str =
    "addEventListener('click', () => sessionStorage.clicks = Number(sessionStorage.clicks ?? 0) + 1, true)";

#[tokio::test(flavor = "multi_thread")]
async fn a_pasted_curl_command_is_a_live_tool_within_eight_clicks() {
    let (mut stage, admin) = signed_in().await;
    let key = "sk_test_4eC39HqLyjWDarjtT1zdp7dc";
    admin.go("/integrations/import").await;
    admin.page.add_init_script(COUNT_CLICKS).await.unwrap();
    admin.go("/integrations/import").await;
    admin.check_page("import").await;
    let command = format!(
        "curl {}/refunds \\\n -H 'Authorization: Bearer {key}' -H 'Content-Type: application/json' -d '{{\"amount\": 12}}'",
        stage.api.url
    );
    admin.fill("URL, curl command or OpenAPI document", &command).await;
    admin.press("Continue").await;
    admin.sees_heading("Check the import").await;
    assert!(!admin.page.content().await.unwrap().contains(key));
    admin.check_page("import-curl").await;
    admin.press("Import").await;
    admin.press("Send test").await;
    admin.press("Yes, send it").await;
    admin.sees("Succeeded").await;
    assert!(!admin.page.content().await.unwrap().contains(key));
    admin.press("Give it this tool").await;
    admin.press("Promote").await;
    stage.key = create_key(&admin).await;
    let clicks: String = admin.page.evaluate("() => sessionStorage.clicks", None::<&()>).await.unwrap();
    assert!((1..=8).contains(&clicks.parse::<u8>().unwrap()), "{clicks} clicks");

    let tool = stage.admin_get("/export").await.ok()["agents"][0]["tools"][0].take();
    let held = stage.call(json!({"tool": tool, "arguments": {"amount": 30}})).await.json();
    stage.decide(&held, "approve", json!({})).await.ok();
    assert_eq!(stage.outcome_of(&held).await.ok()["outcome"], "succeeded");
    let sent = stage.api.received();
    assert_eq!([sent[0].json(), sent[1].json()], [json!({"amount": 12}), json!({"amount": 30})]);
    assert_eq!(sent[1].header("authorization"), Some(&*format!("Bearer {key}")));

    // This one would get the first one's name.
    admin.go("/integrations/import").await;
    admin.fill("URL, curl command or OpenAPI document", &command.replace("/refunds", "/terminal/refunds")).await;
    admin.press("Continue").await;
    admin.sees_heading("Check the import").await;
    admin.check_page("import-second-command").await;
    admin.press("Update integration").await;
    admin.press("Send test").await;
    admin.press("Yes, send it").await;
    admin.sees("Succeeded").await;
    assert_eq!(stage.api.last().path(), "/terminal/refunds");
}

#[tokio::test(flavor = "multi_thread")]
async fn operations_are_ticked_and_importing_again_shows_what_would_change() {
    let (stage, admin) = signed_in().await;
    let document = |parameters: Value| {
        let get = |id: &str| json!({"get": {"operationId": id, "summary": "Find them", "parameters": parameters}});
        json!({
            "openapi": "3.0.0", "info": {"title": "Pets"}, "security": [{"key": []}],
            "servers": [{"url": "https://pets.example.com"}, {"url": stage.api.url, "description": "Sandbox"}],
            "components": {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}},
            "paths": {"/cats": get("listCats"), "/dogs": get("listDogs"), "/vets": get("listVets")},
        })
    };
    admin.go("/integrations/import").await;
    admin.fill("URL, curl command or OpenAPI document", "{\"hello\": 1}").await;
    admin.press("Continue").await;
    admin.sees("This is not an OpenAPI document").await;
    stage.other_api.reply(Canned::json(200, document(json!([]))));
    admin.fill("URL, curl command or OpenAPI document", &format!("{}/openapi.json", stage.other_api.url)).await;
    admin.press("Continue").await;
    admin.sees_heading("Check the import").await;
    admin.choose("Server", &format!("{} Sandbox", stage.api.url)).await;
    admin.press("Untick").await;
    admin.fill("Search operations", "dogs").await;
    admin.does_not_see("list_cats").await;
    admin.tick("list_dogs").await;
    admin.press("Import").await;
    admin.sees("This secret has no value yet.").await;
    admin.check_page("import-openapi").await;
    admin.page.locator("[type=password]").fill("pets-key-1234", None).await.unwrap();
    admin.press("Import").await;
    admin.press("Send test").await;
    admin.sees("Succeeded").await;
    assert_eq!((stage.api.last().path(), stage.api.last().header("x-key")), ("/dogs", Some("pets-key-1234")));

    admin.follow("pets").await;
    admin.does_not_see("list_cats").await;
    admin.follow("Import").await;
    let newer = document(json!([{"name": "breed", "in": "query", "schema": {"type": "string"}}]));
    admin.fill("URL, curl command or OpenAPI document", &newer.to_string()).await;
    admin.press("Continue").await;
    admin.sees_heading("Check the import").await;
    admin.sees("The optional parameter breed is new.").await;
    admin.tick("list_vets").await;
    admin.sees("list_vets: This endpoint is new:").await;
    admin.check_page("import-again").await;
    admin.press("Update integration").await;
    admin.sees("Updated 2 tools.").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_preset_wants_its_placeholders_filled_in() {
    let (stage, admin) = signed_in().await;
    admin.go("/integrations/new").await;
    admin.follow("Twilio").await;
    admin.sees("stand-in").await;
    admin.check_page("preset").await;
    admin.press("Save integration").await;
    admin.sees("Put your own value in place of YOUR-").await;
    admin.fill("Base URL", &stage.api.url).await;
    crate::building::fill_row(&admin, "Static variable 1", &[("Value", "+15005550006")]).await;
    crate::building::fill_all(&admin, &[("Username", "account-1234"), ("Password", "password-1234")]).await;
    admin.press("Save integration").await;
    admin.sees("Integration saved.").await;
    let saved = stage.admin_get("/export").await.ok()["integrations"][0].take();
    assert_eq!((&saved["static"]["FROM_NUMBER"], &saved["auth"]["type"]), (&json!("+15005550006"), &json!("basic")));
    assert!(saved["endpoints"][0]["tool"].is_object());
}
