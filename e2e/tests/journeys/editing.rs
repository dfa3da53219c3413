//! Refused forms, two people at once, renaming, deleting, and making a policy.

use errand_e2e::{AriaRole, live};
use errand_testkit::SECRET;
use serde_json::json;

use crate::{
    building::{fill_all, fill_row, open_endpoint},
    people::invited,
};

const TWO_ENDPOINTS: &str = "
auth: {type: bearer, secret: KEY}
secrets: {KEY: THE_SECRET}
endpoints:
  - {path: /t, headers: {X-Key: '{{ secret.KEY }}'}, tool: {parameters: [{name: amount, type: number}]}}
  - {name: other, path: /other}";

#[tokio::test(flavor = "multi_thread")]
async fn a_refused_form_keeps_what_was_typed_and_a_rename_keeps_what_was_stored() {
    let (stage, admin) = live(TWO_ENDPOINTS).await;
    admin.follow("Integrations").await;
    admin.check_page("integrations").await;
    admin.go("/integrations?q=absent").await;
    admin.sees("No integration or tool has all of those words.").await;
    admin.check_page("integrations-none-found").await;
    admin.follow("Show all").await;
    admin.follow("api").await;
    admin.check_page("integration").await;
    admin.follow("Edit").await;
    fill_all(&admin, &[("Name", "<b>Shop</b>"), ("Base URL", "ftp://example.com"), ("Token", "typed-secret-99")]).await;
    admin.click(admin.page.get_by_text("Lookup tables", true)).await;
    admin.press("Add lookup table").await;
    admin.fill("Table name", "covers").await;
    admin.fill("Paste from a spreadsheet", "Cover\tCode\nthird party\tTP\n").await;
    admin.press("Save integration").await;
    admin.sees("Enter this again").await;
    assert_eq!(admin.field("Base URL").get_attribute("aria-invalid").await.unwrap().as_deref(), Some("true"));
    assert_eq!(admin.field("Name").first().input_value(None).await.unwrap(), "<b>Shop</b>");
    assert!(!admin.page.content().await.unwrap().contains("typed-secret-99"));
    admin.click(admin.page.locator("summary").get_by_text("Variables", false)).await;
    admin.check_page("integration-refused").await;

    admin.fill("Base URL", &stage.api.url).await;
    fill_row(&admin, "Secret 1", &[("Name", "RENAMED")]).await;
    admin.press("Save integration").await;
    admin.sees("left out of the table: “Cover, Code”.").await;
    admin.follow("t").await;
    admin.follow("Agent tool").await;
    admin.fill("Tool name", "renamed").await;
    admin.press("Save tool").await;
    admin.sees("Ticked on helper.").await;
    admin.confirm("Remove", "Remove tool").await;
    admin.sees("the agent “helper” has “renamed”").await;

    let drafts = stage.admin_get("/export").await.ok();
    assert_eq!(drafts["integrations"][0]["lookups"], json!({"covers": {"third party": "TP"}}));
    stage.admin_post("/agents/helper/promote", &json!({})).await.ok();
    stage.call(json!({"tool": "renamed"})).await.ok();
    assert_eq!(stage.api.last().header("x-key"), Some(SECRET));
    assert_eq!(stage.api.last().header("authorization"), Some(&*format!("Bearer {SECRET}")));
}

#[tokio::test(flavor = "multi_thread")]
async fn two_edits_of_one_endpoint_conflict_and_edits_of_two_do_not() {
    let (stage, first) = live(TWO_ENDPOINTS).await;
    let second = invited(&first, "second@example.com", "Admin").await;
    for (theirs, outcome) in [("t", "Someone else changed this"), ("other", "Endpoint saved.")] {
        open_endpoint(&first).await;
        second.go(&first.location().replace("/endpoints/t", &format!("/endpoints/{theirs}"))).await;
        first.fill("Path", &format!("/first/{theirs}")).await;
        second.fill("Path", "/second").await;
        first.press("Save endpoint").await;
        first.sees("Endpoint saved.").await;
        second.press("Save endpoint").await;
        second.sees(outcome).await;
        if theirs == "t" {
            assert_eq!(second.field("Path").input_value(None).await.unwrap(), "/second");
        }
    }
    let endpoints = stage.admin_get("/export").await.ok()["integrations"][0]["endpoints"].take();
    assert_eq!([&endpoints[0]["path"], &endpoints[1]["path"]], ["/first/other", "/second"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_read_that_becomes_a_write_keeps_its_parameters_and_needs_approval() {
    let (stage, admin) = live(TWO_ENDPOINTS).await;
    open_endpoint(&admin).await;
    admin.choose("HTTP method", "POST").await;
    admin.press("Save endpoint").await;
    admin.sees("its tool requires human approval").await;
    admin.check_page("endpoint-now-writes").await;
    stage.admin_post("/agents/helper/promote", &json!({})).await.ok();
    let held = stage.call(json!({"arguments": {"amount": 5}})).await.ended("held");
    assert_eq!(stage.record_of(&held).await["planned"]["body"], r#"{"amount":5}"#);
}

#[tokio::test(flavor = "multi_thread")]
async fn two_new_values_for_one_secret_conflict() {
    let (stage, first) = live(TWO_ENDPOINTS).await;
    let second = invited(&first, "second@example.com", "Admin").await;
    for step in ["Integrations", "api", "Edit"] {
        first.follow(step).await;
    }
    let form = first.location();
    second.go(&form).await;
    let conflict = "Someone else set the secret KEY";
    for (admin, typed, outcome, sent) in [
        (&first, "first-token-1", "Integration saved.", "Bearer first-token-1"),
        (&second, "second-token-2", conflict, "Bearer first-token-1"),
        (&second, "second-token-2", conflict, "Bearer first-token-1"),
    ] {
        admin.fill("Token", typed).await;
        admin.press("Save integration").await;
        admin.sees(outcome).await;
        stage.sent("{}").await;
        assert_eq!(stage.api.last().header("authorization"), Some(sent));
    }
    second.check_page("secret-conflict").await;
    second.go(&form).await;
    second.fill("Token", "second-token-2").await;
    second.press("Save integration").await;
    second.sees("Integration saved.").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_policy_is_tried_on_past_calls_and_applies_at_once() {
    let (stage, admin) = live(TWO_ENDPOINTS).await;
    for amount in [20, 150, 900] {
        stage.sent(&format!("{{amount: {amount}}}")).await;
    }
    admin.follow("Policies").await;
    admin.check_page("policies-empty").await;
    admin.follow("New policy").await;
    fill_all(&admin, &[("Name", "Large amounts"), ("Message", "That is too much.")]).await;
    admin.choose("Effect", "Refuse").await;
    admin.choose("Comparison", "is greater than").await;
    fill_row(&admin, "Condition 1", &[("Field", "arguments.amuont"), ("Value", "100")]).await;
    admin.press("Save policy").await;
    admin.sees("such an argument").await;
    fill_row(&admin, "Condition 1", &[("Field", "arguments.amount")]).await;
    admin.sees("It would have matched 2 of 3 calls.").await;
    admin.check_page("policy").await;
    admin.press("Save policy").await;
    admin.sees("arguments.amount is greater than 100").await;
    admin.check_page("policies").await;
    assert!(stage.stopped("{amount: 101}", "refused").await.contains("That is too much."));
    assert_eq!(admin.role(AriaRole::Link, "Large amounts").count().await.unwrap(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_policy_is_not_tried_on_erased_calls_or_masked_values() {
    let (stage, admin) =
        live("endpoints: [{tool: {parameters: [{name: amount, type: number, sensitive: true}]}}]").await;
    for conversation in ["kept", "erased"] {
        stage.call(json!({"arguments": {"amount": 5}, "conversation_id": conversation})).await.ended("succeeded");
    }
    stage.admin_post("/conversations/erase", &json!({"conversation_id": "erased"})).await.ok();
    admin.go("/policies/new").await;
    admin.choose("Comparison", "is greater than").await;
    fill_row(&admin, "Condition 1", &[("Field", "arguments.amount"), ("Value", "100")]).await;
    admin.sees("could not be tried on 1 call.").await;
    admin.sees("It would have matched 0 of 1 call.").await;
    admin.check_page("policy-masked").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_viewer_reads_the_forms_but_not_an_actions_path() {
    let action = "{label: Hook, description: A hook., method: GET, url: 'API_URL/catch-key?also=catch-key'}";
    let (_stage, admin) = live(&format!("{TWO_ENDPOINTS}\nactions: [{action}]")).await;
    let viewer = invited(&admin, "viewer@example.com", "Viewer").await;
    open_endpoint(&viewer).await;
    assert!(viewer.field("Path").is_disabled().await.unwrap());
    assert_eq!(viewer.page.locator("main").get_by_role(AriaRole::Button, None).count().await.unwrap(), 0);
    viewer.check_page("endpoint-read-only").await;
    for link in ["Agents", "helper", "Hook", "helper", "Versions", "Version 1"] {
        viewer.follow(link).await;
        assert!(!viewer.page.content().await.unwrap().contains("catch-key"), "{link}");
    }
    viewer.sees("Custom action hook").await;
    admin.go(&viewer.location()).await;
    admin.sees("catch-key").await;
}
