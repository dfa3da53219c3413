-- The call log, and what keeps a write from happening twice. No foreign keys: they would cost every call a lookup.

-- Calls that have ended. An id is a UUIDv7, so a range of ids is a range of time, and one index serves lookups, paging
-- and time filters.
CREATE TABLE calls (
    id uuid NOT NULL,
    firm_id uuid NOT NULL,
    agent_id uuid,
    version integer,
    status integer,
    duration_ms integer NOT NULL,
    writes boolean NOT NULL,
    agent text,
    tool text NOT NULL,
    integration text,
    channel text NOT NULL,
    conversation_id text,
    outcome text NOT NULL,
    reason text,
    arguments text NOT NULL,
    result text NOT NULL,
    detail text NOT NULL,
    PRIMARY KEY (firm_id, id)
) PARTITION BY RANGE (id);
CREATE INDEX ON calls (firm_id, conversation_id, id) WHERE conversation_id IS NOT NULL;

DO $$ BEGIN
    -- Quicker than the default, where the server has it.
    EXECUTE 'ALTER TABLE calls ALTER arguments SET COMPRESSION lz4, ALTER result SET COMPRESSION lz4,
             ALTER detail SET COMPRESSION lz4';
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;

-- Claims: calls that are held, approved or being sent. A call is in this table or in the log, never both.
CREATE TABLE open_calls (
    LIKE calls INCLUDING COMPRESSION,
    state text NOT NULL,
    deadline timestamptz NOT NULL,
    twin bytea,
    -- For a held or approved call, what is needed to send it.
    sealed bytea,
    PRIMARY KEY (id)
) WITH (vacuum_truncate = false);
CREATE INDEX ON open_calls (deadline);
CREATE INDEX ON open_calls (state, firm_id, id) WHERE state <> 'sending';

CREATE VIEW all_calls AS
SELECT * FROM calls
UNION ALL
SELECT id, firm_id, agent_id, version, status, duration_ms, writes, agent, tool, integration, channel, conversation_id,
       outcome, reason, arguments, result, detail
FROM open_calls;

-- Calls in the log that are not yet in call_blocks or call_stats. A batch adds one row for each firm.
CREATE TABLE unindexed_calls (
    firm_id uuid NOT NULL,
    ids uuid[] NOT NULL,
    queued_at timestamptz NOT NULL DEFAULT now()
);
ALTER TABLE unindexed_calls ALTER ids SET STORAGE EXTERNAL;

-- The search index. Blocks may overlap in time, since a call is indexed when it ends.
CREATE TABLE call_blocks (
    firm_id uuid NOT NULL,
    first_id uuid NOT NULL,
    last_id uuid NOT NULL,
    -- A Bloom filter of the calls' words and facets. With none, the block matches every search.
    terms bigint[],
    ids uuid[] NOT NULL,
    -- For each of those calls, a few bits of each facet.
    marks bigint[] NOT NULL,
    PRIMARY KEY (firm_id, last_id)
);
ALTER TABLE call_blocks ALTER terms SET STORAGE MAIN, ALTER ids SET STORAGE EXTERNAL, ALTER marks SET STORAGE EXTERNAL;

-- Tallies of one tool's calls in a bucket of `step` seconds, for as long as a chart can show them.
CREATE TABLE call_stats (
    firm_id uuid NOT NULL,
    step bigint NOT NULL,
    bucket bigint NOT NULL,
    tool text NOT NULL,
    -- Empty for a custom action.
    integration text NOT NULL,
    calls bigint NOT NULL,
    failures bigint NOT NULL,
    latency bigint[] NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (firm_id, step, bucket, tool, integration)
) WITH (fillfactor = 70);
CREATE INDEX ON call_stats (expires_at);

-- The first call to use each call_id.
CREATE TABLE call_keys (
    key bytea PRIMARY KEY,
    firm_id uuid NOT NULL,
    call uuid NOT NULL,
    fingerprint bytea NOT NULL,
    expires_at timestamptz NOT NULL DEFAULT now() + interval '7 days'
);
CREATE INDEX ON call_keys (expires_at);

-- Writes that may or may not have happened. Identical writes in one conversation have the same twin.
CREATE TABLE unknown_writes (
    firm_id uuid NOT NULL,
    call uuid NOT NULL,
    twin bytea,
    since timestamptz NOT NULL DEFAULT now(),
    happened boolean,
    settled_by text,
    settled_at timestamptz,
    note text,
    PRIMARY KEY (firm_id, call)
);
CREATE INDEX ON unknown_writes (twin) WHERE happened IS NULL;

-- The whole result of a call whose record is masked, for a caller that waits or repeats its call_id.
CREATE TABLE sealed_results (
    firm_id uuid NOT NULL,
    call uuid NOT NULL,
    sealed bytea NOT NULL,
    expires_at timestamptz NOT NULL DEFAULT now() + interval '7 days',
    PRIMARY KEY (firm_id, call)
);
CREATE INDEX ON sealed_results (expires_at);

-- Running totals, so that a window's sum is two lookups however many calls it has.
CREATE TABLE limit_usage (
    bucket bytea NOT NULL,
    firm_id uuid NOT NULL,
    at timestamptz NOT NULL,
    total_before numeric NOT NULL,
    total_after numeric NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (bucket, at, total_before)
);
CREATE INDEX ON limit_usage (expires_at);

CREATE FUNCTION first_id_at(moment timestamptz) RETURNS uuid LANGUAGE sql STABLE
RETURN rpad(lpad(to_hex(floor(extract(epoch FROM moment) * 1000)::bigint), 12, '0'), 32, '0')::uuid;

CREATE FUNCTION ensure_call_partition(moment timestamptz) RETURNS void LANGUAGE plpgsql SET timezone = 'UTC' AS $$
DECLARE
    day timestamptz := date_trunc('day', moment);
    name text := 'calls_' || to_char(day, 'YYYYMMDD');
BEGIN
    IF to_regclass(name) IS NOT NULL THEN RETURN; END IF;
    -- Attaching needs only this lock, which does not stop inserts as CREATE TABLE ... PARTITION OF would.
    LOCK TABLE ONLY calls IN SHARE UPDATE EXCLUSIVE MODE;
    IF to_regclass(name) IS NOT NULL THEN RETURN; END IF;
    EXECUTE format('CREATE TABLE %I (LIKE calls INCLUDING COMPRESSION)', name);
    EXECUTE format('ALTER TABLE calls ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)',
                   name, first_id_at(day), first_id_at(day + interval '1 day'));
END $$;

-- Tries one call against its limits, whose buckets are locked. If it passes none, and counts, its amounts are added.
-- Gives the positions of the limits that it would pass. One with no maximum is only added to.
CREATE FUNCTION use_limits(
    firm uuid, counts boolean, buckets bytea[], windows integer[], amounts numeric[], maxima numeric[],
    OUT passed integer[]
) LANGUAGE plpgsql AS $$
DECLARE
    latest limit_usage;
    uses limit_usage[] := '{}';
    moment timestamptz := clock_timestamp();
    length interval;
BEGIN
    passed := '{}';
    FOR n IN 1..cardinality(buckets) LOOP
        length := make_interval(secs => windows[n]);
        SELECT * INTO latest FROM limit_usage WHERE bucket = buckets[n] ORDER BY at DESC, total_before DESC LIMIT 1;
        IF maxima[n] < amounts[n] OR (latest.at > moment - length AND maxima[n] < amounts[n] + latest.total_after - (
            SELECT total_before FROM limit_usage WHERE bucket = buckets[n] AND at > moment - length
            ORDER BY at, total_before LIMIT 1))
        THEN
            passed := passed || n;
        ELSIF counts AND amounts[n] > 0 THEN
            uses := uses || (buckets[n], firm, greatest(moment, latest.at), coalesce(latest.total_after, 0),
                             coalesce(latest.total_after, 0) + amounts[n], moment + length)::limit_usage;
        END IF;
    END LOOP;
    IF passed = '{}' THEN INSERT INTO limit_usage SELECT * FROM unnest(uses); END IF;
END $$;

-- The row that entry n of a batch gives a call. Only an open call has a state and seconds.
CREATE TYPE call_row AS (
    n integer, id uuid, firm_id uuid, agent_id uuid, version integer, status integer, duration_ms integer, writes boolean,
    agent text, tool text, integration text, channel text, conversation_id text, outcome text, reason text,
    arguments text, result text, detail text, state text, seconds integer, twin bytea, sealed bytea, events text
);

-- Every change to a call, for a whole batch. Entry n leaves the open state leaves[n], if any, and has its new row in
-- `opening` or `ending`; one in neither is there only for its limits. Limit i belongs to the entry limited[i]. An array
-- that no entry needs is null. The results list the entries that were not written, and why, and the limits that
-- stopped any.
--
-- It is a function so that it can hold the planner to index lookups: a plan made while these tables were empty would be
-- kept while they fill with dead rows.
CREATE FUNCTION write_calls(
    opening call_row[], ending call_row[], has_sequels boolean,
    ids uuid[], leaves text[], guarded_twins bytea[], firm_ids uuid[], keys bytea[], fingerprints bytea[],
    counting boolean[], limited integer[], buckets bytea[], windows integer[], amounts text[], maxima text[],
    OUT twinned bigint[], OUT repeated bigint[], OUT superseded bigint[], OUT passed_limits bigint[]
) LANGUAGE plpgsql SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET enable_hashagg = off
  SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan SET jit = off SET lock_timeout = '3s' AS $$
DECLARE
    skipped bigint[] := '{}';
    own record;
    have_left integer[];
    passed integer[];
    admitted bytea[] := '{}';
    identity bytea;
BEGIN
    IF current_setting('synchronous_commit') IN ('off', 'local') THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    twinned := '{}'; repeated := '{}'; superseded := '{}'; passed_limits := '{}';

    IF guarded_twins IS NOT NULL THEN
        twinned := ARRAY(
            SELECT unnest(array_positions(guarded_twins, twin)) FROM unknown_writes
            WHERE twin = ANY (guarded_twins) AND happened IS NULL AND since > now() - interval '24 hours');
    END IF;

    IF limited IS NOT NULL THEN
        -- Each statement must see what the last holder of a lock committed.
        ASSERT current_setting('transaction_isolation') = 'read committed', 'limits need READ COMMITTED';
        -- All at once and in order, so that two nodes cannot deadlock.
        PERFORM pg_advisory_xact_lock(lock) FROM (
            SELECT DISTINCT ('x' || encode(substr(bucket, 1, 8), 'hex'))::bit(64)::bigint AS lock
            FROM unnest(buckets) bucket ORDER BY lock) locks;
        FOR own IN SELECT n, min(i)::int AS first, max(i)::int AS last
                   FROM unnest(limited) WITH ORDINALITY l(n, i) WHERE n <> ALL (twinned) GROUP BY n ORDER BY n LOOP
            -- A repeat, or a call that another node has taken up, must not count again.
            identity := coalesce(keys[own.n], uuid_send(ids[own.n]));
            IF leaves[own.n] IS NOT NULL THEN
                PERFORM FROM open_calls WHERE id = ids[own.n] AND state = leaves[own.n];
                IF NOT FOUND OR identity = ANY (admitted) THEN superseded := superseded || own.n::bigint; CONTINUE; END IF;
            ELSIF keys[own.n] IS NOT NULL THEN
                PERFORM FROM call_keys WHERE key = identity;
                IF FOUND OR identity = ANY (admitted) THEN repeated := repeated || own.n::bigint; CONTINUE; END IF;
            END IF;
            passed := use_limits(firm_ids[own.n], counting[own.n], buckets[own.first:own.last], windows[own.first:own.last],
                                 amounts[own.first:own.last]::numeric[], maxima[own.first:own.last]::numeric[]);
            IF passed = '{}' THEN
                admitted := admitted || identity;
            ELSE
                skipped := skipped || own.n::bigint;
                passed_limits := passed_limits || ARRAY(SELECT (own.first - 1 + i)::bigint FROM unnest(passed) i);
            END IF;
        END LOOP;
        skipped := skipped || repeated || superseded;
    END IF;

    IF leaves IS NOT NULL THEN
        -- Of two entries for one call, RETURNING names only one. The || keeps the planner to the primary key.
        WITH gone AS (
            DELETE FROM open_calls o USING generate_subscripts(ids, 1) n
            WHERE leaves[n] IS NOT NULL AND n <> ALL (skipped) AND o.id = ids[n] AND o.state || '' = leaves[n] RETURNING n
        )
        SELECT ARRAY(SELECT n FROM gone) INTO have_left;
        FOR n IN 1..cardinality(ids) LOOP
            IF leaves[n] IS NOT NULL AND n <> ALL (have_left) AND n <> ALL (skipped) THEN
                superseded := superseded || n::bigint;
            END IF;
        END LOOP;
    END IF;

    IF keys IS NOT NULL THEN
        -- A key that comes with a leaving entry is given up. Sorting keeps two nodes from deadlocking.
        WITH keyed AS (
            SELECT * FROM unnest(keys, firm_ids, ids, fingerprints, leaves)
                WITH ORDINALITY e(key, firm_id, id, fingerprint, state, n)
            WHERE e.key IS NOT NULL AND e.n <> ALL (skipped || twinned || superseded)
        ), released AS (
            DELETE FROM call_keys WHERE key = ANY (ARRAY(SELECT key FROM keyed WHERE state IS NOT NULL))
        ), taken AS (
            INSERT INTO call_keys (key, firm_id, call, fingerprint)
            SELECT key, firm_id, id, fingerprint FROM keyed WHERE state IS NULL ORDER BY key
            ON CONFLICT DO NOTHING RETURNING call
        )
        SELECT repeated || ARRAY(SELECT n FROM keyed WHERE state IS NULL AND id NOT IN (SELECT call FROM taken))
        INTO repeated;
    END IF;
    skipped := skipped || twinned || repeated || superseded;

    IF opening IS NOT NULL THEN
        INSERT INTO open_calls
        SELECT id, firm_id, agent_id, version, status, duration_ms, writes, agent, tool, integration, channel,
               conversation_id, outcome, reason, arguments, result, detail,
               state, clock_timestamp() + make_interval(secs => seconds), twin, sealed
        FROM unnest(opening) WHERE n <> ALL (skipped);
    END IF;

    IF ending IS NOT NULL THEN
        WITH logged AS (
            INSERT INTO calls
            SELECT id, firm_id, agent_id, version, status, duration_ms, writes, agent, tool, integration, channel,
                   conversation_id, outcome, reason, arguments, result, detail
            FROM unnest(ending) WHERE n <> ALL (skipped) RETURNING firm_id, id
        )
        INSERT INTO unindexed_calls SELECT firm_id, array_agg(id) FROM logged GROUP BY firm_id;
    END IF;

    -- Some entry has an unknown outcome, a sealed result or an event.
    IF has_sequels THEN
        WITH written AS (
            SELECT firm_id, id, outcome, state, twin, sealed, events FROM unnest(opening || ending) WHERE n <> ALL (skipped)
        ), doubted AS (
            INSERT INTO unknown_writes (firm_id, call, twin) SELECT firm_id, id, twin FROM written WHERE outcome = 'unknown'
        ), kept AS (
            INSERT INTO sealed_results (firm_id, call, sealed)
            SELECT firm_id, id, sealed FROM written WHERE sealed IS NOT NULL AND state IS NULL
        )
        INSERT INTO outbox (firm_id, target_id, event, subject)
        SELECT w.firm_id, t.id, event, w.id FROM written w CROSS JOIN string_to_table(w.events, ' ') event
        JOIN notification_targets t ON t.firm_id = w.firm_id AND event = ANY (t.events);
    END IF;
END $$;
