//! What an admin pasted, kept sealed between the pages of an import so that no page has to carry its credentials.

use uuid::Uuid;

use crate::{Result, Store, sealing::SealedIn};

impl Store {
    /// Keeps it for two hours.
    pub async fn keep_unfinished(&self, firm: Uuid, content: &[u8]) -> Result<Uuid> {
        let id = Uuid::now_v7();
        let sealed = self.keyring.seal(&SealedIn::UnfinishedImports.row(firm, id), content)?;
        let insert = sqlx::query("INSERT INTO unfinished_imports VALUES ($1, $2, $3, now() + interval '2 hours')");
        insert.bind(id).bind(firm).bind(sealed).execute(&self.pool).await?;
        Ok(id)
    }

    pub async fn unfinished(&self, firm: Uuid, id: Uuid) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT sealed FROM unfinished_imports WHERE firm_id = $1 AND id = $2 AND expires_at > now()";
        let sealed: Option<Vec<u8>> = sqlx::query_scalar(sql).bind(firm).bind(id).fetch_optional(&self.pool).await?;
        sealed.map(|sealed| self.keyring.open(&SealedIn::UnfinishedImports.row(firm, id), &sealed)).transpose()
    }

    pub async fn drop_unfinished(&self, firm: Uuid, id: Uuid) -> Result<()> {
        let delete = sqlx::query("DELETE FROM unfinished_imports WHERE firm_id = $1 AND id = $2");
        delete.bind(firm).bind(id).execute(&self.pool).await?;
        Ok(())
    }
}
