//! An admin changes how long calls are kept, and erases a conversation.

use errand_e2e::live;
use serde_json::json;

#[tokio::test(flavor = "multi_thread")]
async fn an_admin_shortens_the_period_and_erases_a_conversation() {
    let (stage, admin) = live("endpoints: [{tool: {parameters: [to]}}]").await;
    let call =
        stage.call(json!({"arguments": {"to": "Elm Row"}, "conversation_id": "c <77>"})).await.ended("succeeded");
    admin.go("/settings/retention").await;
    admin.check_page("retention").await;

    admin.fill("Days to keep", "3").await;
    admin.press("Save").await;
    admin.sees("Enter a whole number from 7 to 3650.").await;
    admin.fill("Days to keep", "14").await;
    admin.press("Save").await;
    admin.sees("Confirm that calls older than 14 days are to be deleted.").await;
    assert_eq!(stage.admin_get("/retention").await.ok()["days"], 30);
    admin.check_page("retention-shorter").await;
    admin.tick("Delete the older calls").await;
    admin.press("Save").await;
    admin.sees("Calls are now kept for 14 days.").await;
    assert_eq!(stage.admin_get("/retention").await.ok()["days"], 14);

    admin.fill("Conversation id", "c-78").await;
    admin.press("Erase conversation").await;
    admin.sees("Confirm that the conversation is to be erased.").await;
    admin.tick("Erase it for good").await;
    admin.press("Erase conversation").await;
    admin.sees("No call is recorded under this conversation id.").await;
    admin.fill("Conversation id", "c <77>").await;
    admin.press("Erase conversation").await;
    admin.sees("Erased the data of 1 call in").await;
    assert_eq!(stage.record_of(&call).await["arguments"], json!({}));
}
