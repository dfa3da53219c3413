//! Invitations, roles and the rest of Settings.

use errand_e2e::{Browser, PASSWORD, live, signed_in};
use errand_testkit::Canned;
use serde_json::json;

/// Invites somebody, who follows their link in a browser of their own.
pub async fn invited(admin: &Browser, email: &str, role: &str) -> Browser {
    admin.go("/settings/people").await;
    admin.fill("Email address", email).await;
    admin.click(admin.role(errand_e2e::AriaRole::Radio, role)).await;
    admin.press("Invite").await;
    admin.sees(&format!("Send this link to {email}")).await;
    let person = admin.another().await;
    person.follow_welcome_link(&admin.page.locator(".copyable code").inner_text().await.unwrap()).await;
    person
}

#[tokio::test(flavor = "multi_thread")]
async fn removing_an_admin_points_out_the_keys_that_they_made() {
    let (stage, admin) = live("endpoints: [{}]").await;
    invited(&admin, "leaver@example.com", "Admin").await;
    stage.database.execute("UPDATE agent_keys SET created_by = 'leaver@example.com'").await;
    admin.follow("People").await;
    admin.confirm("Remove", "Remove").await;
    admin.sees("They may still have 1 agent key that they made").await;
    admin.check_page("people-removed").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_admin_invites_somebody_removes_them_and_reads_the_audit_trail() {
    let (stage, admin) = signed_in().await;
    let colleague = invited(&admin, "colleague@example.com", "Approver").await;
    admin.check_page("people").await;
    colleague.follow("Settings").await;
    colleague.sees("with the approver role").await;
    colleague.fill("Current password", PASSWORD).await;
    colleague.fill("New password", "a different password").await;
    colleague.press("Change password").await;
    colleague.sees("Changed your password").await;
    colleague.check_page("account").await;

    admin.follow("People").await;
    admin.confirm("Remove", "Remove").await;
    admin.sees("Removed, and signed out everywhere.").await;
    colleague.follow("Overview").await;
    colleague.sees_heading("Sign in").await;
    colleague.go(&stage.create_firm("Another firm", "another@example.com").1).await;
    colleague.check_page("welcome").await;

    admin.follow("Admin tokens").await;
    admin.fill("Name", "Pipeline").await;
    admin.press("Create token").await;
    admin.sees("Copy the token now").await;
    admin.check_page("tokens").await;
    admin.follow("Notifications").await;
    admin.check_page("notifications").await;
    admin.follow("Audit trail").await;
    for line in [
        "Invited colleague@example.com as approver",
        "Removed colleague@example.com",
        "Created the admin token Pipeline",
    ] {
        admin.sees(line).await;
    }
    admin.check_page("audit").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_viewer_is_offered_nothing_that_makes_a_change() {
    let (stage, admin) =
        live("endpoints: [{method: POST}, {name: refund, method: POST, tool: {require_approval: true}}]").await;
    let viewer = invited(&admin, "viewer@example.com", "Viewer").await;
    stage.call(json!({"tool": "refund"})).await.ended("held");
    stage.api.reply(Canned::hang_up());
    let unknown = stage.call(json!({})).await.ended("unknown/connection_lost");
    let call = format!("/logs/{}", unknown["id"].as_str().unwrap());
    for (path, text) in
        [("/", "Needs attention"), ("/approvals", "An approver or an admin can decide"), (&call, "An admin can record")]
    {
        viewer.go(path).await;
        viewer.sees(text).await;
        assert_eq!(viewer.page.locator("main form[method=post]").count().await.unwrap(), 0, "{path}");
    }
    assert_eq!(viewer.go("/settings/people").await, 403);
    viewer.sees("Your role does not allow this").await;
}
