//! Erases a conversation, once none of its calls is open.

use std::sync::Arc;

use errand_store::{StoreError, audit::Actor, calls::OpenState};

use crate::{DecideError, Executor};

/// What a caller that repeats an erased call's `call_id` is told.
const ERASED: &str = "This call has already ended, and its details have been erased. Do not repeat it.";

#[derive(Debug, thiserror::Error)]
pub enum EraseError {
    #[error("No call is recorded under this conversation id.")]
    NoSuchConversation,
    #[error("A call in this conversation is still being sent. Try again in a minute, when it has ended.")]
    Busy,
    #[error(transparent)]
    Decide(#[from] DecideError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Executor {
    /// Held calls are declined first, since they could not be sent without their arguments. Says how many calls the
    /// conversation has.
    pub async fn erase_conversation(self: &Arc<Self>, actor: &Actor, conversation: &str) -> Result<u64, EraseError> {
        if conversation.contains('\0') {
            return Err(EraseError::NoSuchConversation);
        }
        let open = self.store.open_calls_in(actor.firm, conversation).await?;
        if open.iter().any(|(_, state)| !matches!(state, OpenState::Tentative | OpenState::Held)) {
            return Err(EraseError::Busy);
        }
        for (id, _) in open {
            match self.decide(actor, id, false, None).await {
                // Somebody has just approved it.
                Err(DecideError::NotHeld) => return Err(EraseError::Busy),
                declined => declined?,
            };
        }
        match self.store.erase_conversation(actor, conversation, ERASED).await? {
            0 => Err(EraseError::NoSuchConversation),
            erased => Ok(erased),
        }
    }
}
