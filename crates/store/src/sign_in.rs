//! Passwords, one-time links, and the sign-ins that they lead to.

use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use crate::{
    Result, Store,
    audit::{self, Actor},
    firms,
    people::{PERSON, Person},
    token::{self, Token},
};

pub const IDLE_HOURS: i32 = 24;
pub const LONGEST_DAYS: i32 = 14;
pub const THROTTLE_MINUTES: i32 = 15;

/// What a person chooses on following a link.
pub struct Account<'a> {
    pub name: &'a str,
    pub password_hash: &'a str,
}

impl Store {
    pub async fn start_sign_in(&self, user: Uuid) -> Result<Uuid> {
        let sql = "INSERT INTO sign_ins (id, user_id, expires_at)
                   VALUES (gen_random_uuid(), $1, now() + make_interval(days => $2)) RETURNING id";
        Ok(sqlx::query_scalar(sql).bind(user).bind(LONGEST_DAYS).fetch_one(&self.pool).await?)
    }

    /// None once the sign-in has ended. `is_active` says that a person asked, and not a page's timer.
    pub async fn signed_in(&self, sign_in: Uuid, is_active: bool) -> Result<Option<Person>> {
        let sql = format!(
            "WITH current AS (
                 SELECT * FROM sign_ins
                 WHERE id = $1 AND expires_at > now() AND last_seen_at > now() - make_interval(hours => $2)
             ), seen AS (
                 UPDATE sign_ins SET last_seen_at = now()
                 WHERE $3 AND id = (SELECT id FROM current WHERE last_seen_at < now() - interval '1 minute')
             )
             {PERSON} WHERE u.id = (SELECT user_id FROM current)"
        );
        let query = sqlx::query_as(AssertSqlSafe(sql)).bind(sign_in).bind(IDLE_HOURS).bind(is_active);
        self.promptly(async |database| Ok(query.fetch_optional(database).await?)).await
    }

    pub async fn end_sign_in(&self, sign_in: Uuid) -> Result<()> {
        sqlx::query("DELETE FROM sign_ins WHERE id = $1").bind(sign_in).execute(&self.pool).await?;
        Ok(())
    }

    /// The user with this email address, if they have a password, and its hash.
    pub async fn password_hash(&self, email: &str) -> Result<Option<(Uuid, String)>> {
        let sql = "SELECT id, password_hash FROM users WHERE lower(email) = lower($1) AND password_hash IS NOT NULL";
        Ok(sqlx::query_as(sql).bind(email).fetch_optional(&self.pool).await?)
    }

    /// Also ends the user's sign-ins and links.
    pub async fn set_password(&self, user: Uuid, account: Account<'_>) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        set_account(&mut transaction, user, account).await?;
        Ok(transaction.commit().await?)
    }

    /// Counts a try at this account's password from `source`, and gives how many there have lately been.
    pub async fn count_try(&self, email: &str, source: &str) -> Result<i32> {
        let sql = format!(
            "INSERT INTO sign_in_tries AS t VALUES ({TRY_KEY}, 1, now() + make_interval(mins => $3))
             ON CONFLICT (key) DO UPDATE SET
                 tries = CASE WHEN t.expires_at > now() THEN t.tries + 1 ELSE 1 END,
                 expires_at = CASE WHEN t.expires_at > now() THEN t.expires_at ELSE excluded.expires_at END
             RETURNING tries"
        );
        let query = sqlx::query_scalar(AssertSqlSafe(sql)).bind(email).bind(source).bind(THROTTLE_MINUTES);
        Ok(query.fetch_one(&self.pool).await?)
    }

    pub async fn forget_tries(&self, email: &str, source: &str) -> Result<()> {
        let delete = sqlx::query(AssertSqlSafe(format!("DELETE FROM sign_in_tries WHERE key = {TRY_KEY}")));
        delete.bind(email).bind(source).execute(&self.pool).await?;
        Ok(())
    }

    /// The user with this email address, and their firm.
    pub async fn user_by_email(&self, email: &str) -> Result<Option<(Uuid, Uuid)>> {
        let query = sqlx::query_as("SELECT id, firm_id FROM users WHERE lower(email) = lower($1)");
        Ok(query.bind(email).fetch_optional(&self.pool).await?)
    }

    /// The token of a one-time link that lasts a week. With no user, it sets up the first firm.
    pub async fn issue_sign_in_link(&self, user: Option<Uuid>) -> Result<String> {
        self.issue_link(user, true, None).await
    }

    /// The same, for only as long as `admin` is one.
    pub async fn issue_link_as(&self, admin: Uuid, user: Uuid) -> Result<String> {
        self.issue_link(Some(user), true, Some(admin)).await
    }

    /// For the demo, whose visitor has no use for a password.
    pub async fn issue_link_without_password(&self, user: Uuid) -> Result<String> {
        self.issue_link(Some(user), false, None).await
    }

    /// It replaces the user's earlier links, so one that went astray can be withdrawn.
    async fn issue_link(&self, user: Option<Uuid>, asks_for_password: bool, by: Option<Uuid>) -> Result<String> {
        let token = Token::new("")?;
        let sql = "WITH replaced AS (DELETE FROM sign_in_links WHERE user_id = $2)
                   INSERT INTO sign_in_links VALUES ($1, $2, now() + interval '7 days', $3, $4)";
        sqlx::query(sql).bind(token.hash()).bind(user).bind(asks_for_password).bind(by).execute(&self.pool).await?;
        Ok(token.reveal())
    }

    /// Whose link this is, and whether it asks for a password. Looking does not use it up.
    pub async fn link_holder(&self, link: &str) -> Result<Option<(Person, bool)>> {
        let sql = format!(
            "SELECT p.*, asks_for_password FROM ({PERSON}) p JOIN sign_in_links ON user_id = p.id
             WHERE hash = $1 AND expires_at > now()"
        );
        let row = sqlx::query(AssertSqlSafe(sql)).bind(token::hash(link)).fetch_optional(&self.pool).await?;
        let read = |row| Ok((sqlx::FromRow::from_row(&row)?, sqlx::Row::try_get(&row, "asks_for_password")?));
        row.map(read).transpose()
    }

    /// Its user, unless the link has been used or has expired.
    pub async fn use_link(&self, link: &str, account: Option<Account<'_>>) -> Result<Option<Uuid>> {
        let mut transaction = self.pool.begin().await?;
        let sql = "DELETE FROM sign_in_links WHERE hash = $1 AND expires_at > now() AND user_id IS NOT NULL
                   RETURNING user_id";
        let user = sqlx::query_scalar(sql).bind(token::hash(link)).fetch_optional(&mut *transaction).await?;
        if let Some((user, account)) = user.zip(account) {
            set_account(&mut transaction, user, account).await?;
        }
        transaction.commit().await?;
        Ok(user)
    }

    pub async fn is_set_up_link(&self, link: &str) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT FROM sign_in_links WHERE hash = $1 AND expires_at > now() AND user_id IS NULL)
                   AND NOT EXISTS (SELECT FROM firms)";
        Ok(sqlx::query_scalar(sql).bind(token::hash(link)).fetch_one(&self.pool).await?)
    }

    /// Creates the first firm and gives its admin, unless the link is spent. Every set-up link ends with it.
    pub async fn set_up(&self, link: &str, firm: &str, email: &str, account: Account<'_>) -> Result<Option<Uuid>> {
        let mut transaction = self.pool.begin().await?;
        let sql = "DELETE FROM sign_in_links WHERE user_id IS NULL
                   RETURNING hash = $1 AND expires_at > now() AND NOT EXISTS (SELECT FROM firms)";
        let links: Vec<bool> = sqlx::query_scalar(sql).bind(token::hash(link)).fetch_all(&mut *transaction).await?;
        if !links.contains(&true) {
            return Ok(None);
        }
        let user = firms::create(&mut transaction, firm, email).await?.user;
        set_account(&mut transaction, user, account).await?;
        transaction.commit().await?;
        Ok(Some(user))
    }
}

/// Lowered as the lookup of an account is, so that no other spelling of an address gets tries of its own.
const TRY_KEY: &str = "sha256(convert_to($2 || ' ' || lower($1), 'UTF8'))";

async fn set_account(database: &mut PgConnection, user: Uuid, account: Account<'_>) -> Result<()> {
    let sql = "WITH signed_out AS (DELETE FROM sign_ins WHERE user_id = $1),
                    spent AS (DELETE FROM sign_in_links WHERE user_id = $1)
               UPDATE users SET name = $2, password_hash = $3 WHERE id = $1 RETURNING firm_id, email";
    let update = sqlx::query_as(sql).bind(user).bind(account.name).bind(account.password_hash);
    let (firm, name) = update.fetch_one(&mut *database).await?;
    audit::note(database, &Actor { firm, name }, "chose a password", "").await
}
