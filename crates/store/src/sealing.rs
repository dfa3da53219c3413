//! Authenticated encryption of what must not be readable from the database alone.

use std::str::FromStr;

use base64::{Engine, engine::general_purpose::STANDARD};
use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use parking_lot::RwLock;
use sha2::{Digest, Sha256};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Result, StoreError};

const ID_BYTES: usize = 8;
const NONCE_BYTES: usize = 24;

/// Any of its keys opens. The database says which one seals: at first, and after a rotation, the first.
pub struct Keyring(RwLock<Ring>);

pub(crate) type KeyId = [u8; ID_BYTES];

/// Whose value it is and where it is kept. A value does not open anywhere else.
#[derive(Debug, Clone)]
pub struct Identity(Vec<u8>);

/// Every table with a `sealed` column, by its name.
#[derive(Debug, Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum SealedIn {
    UnfinishedImports,
    HashKeys,
    Secrets,
    NotificationTargets,
    OpenCalls,
    SealedResults,
}

#[derive(Debug, thiserror::Error)]
#[error("a secret key is 32 bytes in Base64; make one with `openssl rand -base64 32`")]
pub struct BadKey;

struct Ring {
    /// Never empty.
    keys: Vec<Key>,
    sealing: KeyId,
}

struct Key {
    id: KeyId,
    cipher: XChaCha20Poly1305,
}

impl Keyring {
    /// A new key, in Base64.
    pub fn generate() -> Result<String> {
        Ok(STANDARD.encode(crate::token::random::<32>()?))
    }

    /// The key's id, a nonce, then the ciphertext.
    pub fn seal(&self, identity: &Identity, plain: &[u8]) -> Result<Vec<u8>> {
        let ring = self.0.read();
        let (key, nonce) = (ring.key(ring.sealing)?, crate::token::random::<NONCE_BYTES>()?);
        let payload = Payload { msg: plain, aad: &identity.0 };
        let ciphertext = key.cipher.encrypt(&nonce.into(), payload).map_err(|_| StoreError::BrokenSeal)?;
        Ok([&key.id[..], &nonce, &ciphertext].concat())
    }

    pub fn open(&self, identity: &Identity, sealed: &[u8]) -> Result<Vec<u8>> {
        let (id, rest) = sealed.split_first_chunk::<ID_BYTES>().ok_or(StoreError::BrokenSeal)?;
        let (nonce, ciphertext) = rest.split_first_chunk::<NONCE_BYTES>().ok_or(StoreError::BrokenSeal)?;
        let payload = Payload { msg: ciphertext, aad: &identity.0 };
        self.0.read().key(*id)?.cipher.decrypt(&(*nonce).into(), payload).map_err(|_| StoreError::BrokenSeal)
    }

    /// Takes on `newer`'s keys, in its order, and forgets none of its own.
    pub fn learn(&self, newer: Self) {
        let (mut ring, mut keys) = (self.0.write(), newer.0.into_inner().keys);
        ring.keys.retain(|old| keys.iter().all(|new| new.id != old.id));
        keys.append(&mut ring.keys);
        ring.keys = keys;
    }

    /// Whether its first key is still waiting for a rotation.
    pub fn has_newer_key(&self) -> bool {
        self.first_id() != self.sealing_id()
    }

    pub(crate) fn ids(&self) -> Vec<KeyId> {
        self.0.read().keys.iter().map(|key| key.id).collect()
    }

    pub(crate) fn first_id(&self) -> KeyId {
        self.0.read().keys[0].id
    }

    pub(crate) fn sealing_id(&self) -> KeyId {
        self.0.read().sealing
    }

    /// Gives a new database the first key, then follows the database.
    pub(crate) async fn register(&self, database: &mut PgConnection) -> Result<()> {
        let sql = "INSERT INTO sealing_keys SELECT $1, true WHERE NOT EXISTS (SELECT FROM sealing_keys)
                   ON CONFLICT DO NOTHING";
        sqlx::query(sql).bind(self.first_id()).execute(&mut *database).await?;
        self.follow(database).await
    }

    /// Seals with the database's key from now on. Fails if the database uses a key that this ring lacks.
    pub(crate) async fn follow(&self, database: &mut PgConnection) -> Result<()> {
        let used: Vec<(KeyId, bool)> = sqlx::query_as("SELECT id, seals FROM sealing_keys").fetch_all(database).await?;
        let mut ring = self.0.write();
        // Even if it lacks that key: refusing to seal is better than sealing what others will not open.
        ring.sealing = used.iter().find(|(_, seals)| *seals).map_or(ring.sealing, |(id, _)| *id);
        used.iter().try_for_each(|(id, _)| ring.key(*id).map(drop))
    }
}

impl Ring {
    fn key(&self, id: KeyId) -> Result<&Key> {
        self.keys.iter().find(|key| key.id == id).ok_or(StoreError::WrongKey)
    }
}

impl FromStr for Keyring {
    type Err = BadKey;

    /// Keys in Base64, separated by commas or white space.
    fn from_str(list: &str) -> Result<Self, BadKey> {
        let texts = list.split(|c: char| c == ',' || c.is_whitespace()).filter(|text| !text.is_empty());
        let keys: Vec<Key> = texts.map(Key::new).collect::<Option<_>>().ok_or(BadKey)?;
        Ok(Self(RwLock::new(Ring { sealing: keys.first().ok_or(BadKey)?.id, keys })))
    }
}

impl Key {
    fn new(base64: &str) -> Option<Self> {
        let bytes = STANDARD.decode(base64).ok()?;
        let id = *Sha256::new_with_prefix("errand key id").chain_update(&bytes).finalize().first_chunk()?;
        Some(Self { id, cipher: XChaCha20Poly1305::new_from_slice(&bytes).ok()? })
    }
}

impl SealedIn {
    /// `key` is the row's value in [`Self::key_column`].
    pub fn row(self, firm: Uuid, key: impl std::fmt::Display) -> Identity {
        Identity([firm.as_bytes(), format!("{self} {key}").as_bytes()].concat())
    }

    /// Its name and its type.
    pub(crate) fn key_column(self) -> (&'static str, &'static str) {
        match self {
            Self::UnfinishedImports | Self::NotificationTargets | Self::OpenCalls => ("id", "uuid"),
            Self::HashKeys => ("firm_id", "uuid"),
            Self::Secrets => ("slot", "text"),
            Self::SealedResults => ("call", "uuid"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_opens_only_in_its_own_row_and_with_its_key() {
        let (old, new) = (Keyring::generate().unwrap(), Keyring::generate().unwrap());
        let ring = |keys: &str| keys.parse::<Keyring>().unwrap();
        let (firm, slot) = (Uuid::from_u128(1), "KEY https://a.example");
        let here = &SealedIn::Secrets.row(firm, slot);
        let sealed = ring(&old).seal(here, b"hunter2").unwrap();
        assert_eq!(ring(&format!("{new},{old}")).open(here, &sealed).unwrap(), b"hunter2");
        assert!(matches!(ring(&new).open(here, &sealed), Err(StoreError::WrongKey)));
        for elsewhere in &[
            SealedIn::Secrets.row(firm, "KEY https://b.example"),
            SealedIn::Secrets.row(Uuid::nil(), slot),
            SealedIn::OpenCalls.row(firm, slot),
        ] {
            assert!(matches!(ring(&old).open(elsewhere, &sealed), Err(StoreError::BrokenSeal)));
        }
        assert!("c2hvcnQ=".parse::<Keyring>().is_err());
    }
}
