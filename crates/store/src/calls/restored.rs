//! Settles the calls that were open when a backup was made.

use errand_core::record::{Detail, HeldBy};
use sqlx::Connection;
use uuid::Uuid;

use crate::{Result, inspection::Inspection};

impl Inspection {
    /// A call that was open in a backup may have been sent since. One that was approved becomes unknown and is not
    /// sent, and a held one tells its approver. Says how many calls are open.
    pub async fn doubt_open_calls(&mut self) -> Result<usize> {
        let mut transaction = self.0.begin().await?;
        let sql = "UPDATE open_calls SET state = 'sending', deadline = now() WHERE state <> 'held'";
        sqlx::query(sql).execute(&mut *transaction).await?;
        let open: Vec<(Uuid, String)> =
            sqlx::query_as("SELECT id, detail FROM open_calls").fetch_all(&mut *transaction).await?;
        for (id, detail) in &open {
            let mut detail: Detail = serde_json::from_str(detail)?;
            detail.restored = true;
            detail.cause = Some("It was restored from a backup, and may have been sent after that was made.".into());
            if let Some(approval) = detail.approval.as_mut().filter(|approval| approval.decision.is_none()) {
                approval.held_by = HeldBy::UnknownWrite;
            }
            let update = sqlx::query("UPDATE open_calls SET detail = $2 WHERE id = $1").bind(id);
            update.bind(serde_json::to_string(&detail)?).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        Ok(open.len())
    }
}
