//! A firm's people and their roles.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use uuid::Uuid;

use crate::{Result, Store, StoreError, change::Change};

/// Each role may do all that the one before it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Viewer,
    Approver,
    Admin,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Person {
    pub id: Uuid,
    pub firm_id: Uuid,
    pub firm_name: String,
    pub email: String,
    pub name: String,
    #[sqlx(try_from = "String")]
    pub role: Role,
    pub has_password: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RoleChange {
    Made {
        revoked_tokens: usize,
        /// Agent keys that somebody who is no longer an admin made, and may have a copy of.
        known_keys: i64,
    },
    NoSuchPerson,
    /// It would leave the firm with no admin who can sign in.
    LastAdmin,
}

/// Selects a [`Person`] as `u`.
pub(crate) const PERSON: &str = "SELECT u.*, f.name AS firm_name, password_hash IS NOT NULL AS has_password
                                 FROM users u JOIN firms f ON f.id = u.firm_id";

impl Store {
    pub async fn people(&self, firm: Uuid) -> Result<Vec<Person>> {
        let query = sqlx::query_as(sqlx::AssertSqlSafe(format!("{PERSON} WHERE firm_id = $1 ORDER BY lower(email)")));
        Ok(query.bind(firm).fetch_all(&self.pool).await?)
    }

    pub async fn set_name(&self, user: Uuid, name: &str) -> Result<()> {
        sqlx::query("UPDATE users SET name = $2 WHERE id = $1").bind(user).bind(name).execute(&self.pool).await?;
        Ok(())
    }
}

impl Change<'_> {
    pub async fn invite(&mut self, email: &str, role: Role) -> Result<Uuid> {
        let sql = "INSERT INTO users (id, firm_id, email, role) VALUES ($1, $2, $3, $4)
                   ON CONFLICT DO NOTHING RETURNING id";
        let insert = sqlx::query_scalar(sql).bind(Uuid::now_v7()).bind(self.actor.firm).bind(email);
        let id = insert.bind(role.as_str()).fetch_optional(&mut *self.transaction).await?;
        self.note("invited", format!("{email} as {role}"));
        id.ok_or(StoreError::EmailTaken)
    }

    /// No role removes the person, and ends their sessions. Whoever is no longer an admin loses their admin tokens,
    /// and the links that they issued.
    pub async fn set_role(&mut self, user: Uuid, role: Option<Role>) -> Result<RoleChange> {
        // An invitation that nobody has taken up is no way back in.
        let sql = "SELECT email, role = 'admin' AND NOT EXISTS (
                       SELECT FROM users other WHERE firm_id = $1 AND id <> $2 AND role = 'admin'
                       AND (password_hash IS NOT NULL OR EXISTS (SELECT FROM sign_ins WHERE user_id = other.id)))
                   FROM users WHERE firm_id = $1 AND id = $2";
        let query = sqlx::query_as::<_, (String, bool)>(sql).bind(self.actor.firm).bind(user);
        let Some((email, is_last_admin)) = query.fetch_optional(&mut *self.transaction).await? else {
            return Ok(RoleChange::NoSuchPerson);
        };
        let statement = match role {
            _ if is_last_admin && role != Some(Role::Admin) => return Ok(RoleChange::LastAdmin),
            Some(role) => {
                self.note("changed the role of", format!("{email} to {role}"));
                sqlx::query("UPDATE users SET role = $2 WHERE id = $1").bind(user).bind(role.as_str())
            }
            None => {
                self.note("removed", &email);
                sqlx::query("DELETE FROM users WHERE id = $1").bind(user)
            }
        };
        statement.execute(&mut *self.transaction).await?;
        if role == Some(Role::Admin) {
            return Ok(RoleChange::Made { revoked_tokens: 0, known_keys: 0 });
        }
        sqlx::query("DELETE FROM sign_in_links WHERE issued_by = $1")
            .bind(user)
            .execute(&mut *self.transaction)
            .await?;
        let keys = sqlx::query_scalar("SELECT count(*) FROM agent_keys WHERE firm_id = $1 AND created_by = $2");
        let known_keys = keys.bind(self.actor.firm).bind(&email).fetch_one(&mut *self.transaction).await?;
        Ok(RoleChange::Made { revoked_tokens: self.revoke_admin_tokens_of(&email).await?, known_keys })
    }
}

impl Role {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl TryFrom<String> for Role {
    type Error = strum::ParseError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
