//! What the search index knows of a block of calls, and how it is asked. The terms are stored, so they must not change.

use errand_core::words::whole;
use sqlx::{Postgres, QueryBuilder};

pub(super) const BLOCK_CALLS: usize = 512;
/// At four terms a lane, the filter still fits in its row's page.
pub(super) const BLOCK_TERMS: usize = 3_600;

/// Of larger arguments, only the start is searched.
pub(super) const SEARCHED_TEXT: &str = "(coalesce(conversation_id, '') || ' ' || result || ' ' || \
    CASE WHEN octet_length(arguments) > 32768 THEN substr(arguments, 1, 32768) ELSE arguments END)";

/// What calls can be filtered by.
pub(super) struct Facets<'a> {
    /// The tool, then the integration.
    pub what: [Option<&'a str>; 2],
    pub agent: Option<&'a str>,
    /// The reason, the status, then the outcome.
    pub how: [Option<&'a str>; 3],
    pub channel: Option<&'a str>,
}

impl Facets<'_> {
    /// One for each combination, since two values that are common alone may never meet. A filter's terms are among
    /// those of every call that it matches.
    pub fn terms(&self) -> Vec<u64> {
        let mut terms = Vec::new();
        for what in or_any(&self.what) {
            for how in or_any(&self.how) {
                for who in or_any(&[self.agent, self.channel]) {
                    terms.push(whole(&[what, how, who]));
                }
            }
        }
        // The first stands for no filter at all.
        terms.split_off(1)
    }

    /// Nine bits for each facet, which are zero only if it is not given. They tell a block's calls apart, so that a
    /// search for a rare kind need not read all of them.
    pub fn mark(&self) -> i64 {
        let all = self.what.into_iter().chain(self.how).chain([self.agent, self.channel]);
        all.fold(0, |mark, facet| mark << 9 | facet.map_or(0, |facet| (whole(&[facet]) % 511 + 1) as i64))
    }
}

/// Whether a call with this mark may have every facet that `wanted` gives.
pub(super) fn may_match(mark: i64, wanted: i64) -> bool {
    (0..7).map(|facet| 511 << (facet * 9)).all(|bits| wanted & bits == 0 || wanted & bits == mark & bits)
}

/// A Bloom filter in which a term sets a few bits of one 64-bit lane, so that SQL can test it with one subscript.
pub(super) fn filter(terms: impl ExactSizeIterator<Item = u64>) -> Vec<i64> {
    let mut lanes = vec![0; terms.len() / 4 + 1];
    for term in terms {
        let lane = lane_seed(term) as usize % lanes.len();
        lanes[lane] |= bits(term);
    }
    lanes
}

pub(super) fn must_have(query: &mut QueryBuilder<Postgres>, term: u64) {
    query.push(" AND coalesce(~terms[1 + ").push_bind(lane_seed(term)).push(" % cardinality(terms)] & ");
    query.push_bind(bits(term)).push(" = 0, true)");
}

fn lane_seed(term: u64) -> i32 {
    (term >> 40) as i32
}

fn bits(term: u64) -> i64 {
    (0..6).fold(0, |bits, n| bits | 1 << (term >> (n * 6) & 63))
}

fn or_any<'a>(values: &[Option<&'a str>]) -> impl Iterator<Item = &'a str> {
    ["*"].into_iter().chain(values.iter().flatten().copied())
}

#[test]
fn a_mark_matches_the_facets_that_a_filter_gives() {
    let of =
        |tool, outcome| Facets { what: [tool, None], agent: None, how: [None, None, outcome], channel: None }.mark();
    let call = of(Some("refund"), Some("unknown"));
    let filters = [of(None, None), of(Some("refund"), None), call, of(None, Some("failed")), of(Some("unknown"), None)];
    assert_eq!(filters.map(|wanted| may_match(call, wanted)), [true, true, true, false, false]);
}
