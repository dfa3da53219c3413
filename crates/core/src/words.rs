//! The words that a search finds: runs of letters and runs of digits, in any letter case.

/// Each word's hash, in order. The text may be JSON, whose escapes separate words.
///
/// The hashes are stored, so they must not change between releases.
pub fn words(text: &str) -> impl Iterator<Item = u64> {
    let mut chars = text.chars().peekable();
    std::iter::from_fn(move || {
        loop {
            let first = chars.next()?;
            if first == '\\' && chars.next() == Some('u') {
                chars.nth(3);
            }
            let Some(kind) = Kind::of(first) else { continue };
            let mut hash = Hash::default().add(first);
            while let Some(next) = chars.next_if(|next| kind != Kind::Ideograph && Kind::of(*next) == Some(kind)) {
                hash = hash.add(next);
            }
            return Some(hash.finish());
        }
    })
}

/// The hash of several texts taken whole.
pub fn whole(texts: &[&str]) -> u64 {
    texts.iter().flat_map(|text| text.chars().chain(['\0'])).fold(Hash::default(), Hash::add).finish()
}

/// Whether `text` has the words of `phrase`, one after another.
pub fn has_phrase(text: &str, phrase: &[u64]) -> bool {
    !phrase.is_empty() && Vec::from_iter(words(text)).windows(phrase.len()).any(|run| run == phrase)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Digits,
    Letters,
    /// Written without spaces, so each is a word.
    Ideograph,
}

impl Kind {
    fn of(c: char) -> Option<Self> {
        match c {
            '0'..='9' => Some(Self::Digits),
            'a'..='z' | 'A'..='Z' => Some(Self::Letters),
            '\0'..='\x7f' => None,
            '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' => Some(Self::Ideograph),
            _ => c.is_alphanumeric().then_some(Self::Letters),
        }
    }
}

/// FNV-1a over lower-cased characters, then mixed so that every bit counts.
#[derive(Clone, Copy)]
struct Hash(u64);

impl Default for Hash {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl Hash {
    fn add(self, c: char) -> Self {
        let lower = if c.is_ascii() { c.to_ascii_lowercase() } else { c.to_lowercase().next().unwrap_or(c) };
        Self((self.0 ^ u64::from(lower)).wrapping_mul(0x100_0000_01b3))
    }

    fn finish(self) -> u64 {
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_is_found_by_whole_words() {
        let text = r#"{"order":"A1183","note":"first\nZOË \u0000x 東京都","phone":"+44-7700-900123"}"#;
        let finds = |query: &str| has_phrase(text, &Vec::from_iter(words(query)));
        assert!(["a-1183", "1183", "zoë", "x", "京都", "44 7700 900123"].into_iter().all(finds));
        assert_eq!(["118", "nzoë", "0000", "7700 44", "都京", "-"].into_iter().find(|query| finds(query)), None);
    }

    #[test]
    fn the_stored_hashes_do_not_change() {
        assert_eq!(Vec::from_iter(words("Refund")), [0x76759d13c8354a58]);
        assert_eq!(whole(&["a", "b"]), 0xffc0df9d73e03779);
    }
}
