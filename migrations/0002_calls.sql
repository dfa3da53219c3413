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
    PRIMARY KEY (firm_id, last_id)
);
ALTER TABLE call_blocks ALTER terms SET STORAGE MAIN, ALTER ids SET STORAGE EXTERNAL;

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

-- Every change to a call, for a whole batch. Entry n leaves the open state leaves[n], if any, and enters the open state
-- enters[n], or else the log; one that enters 'nothing' is there only for its limits. Limit i belongs to the entry
-- limited[i]. An array that would hold only nulls is null. The results list the entries that were not written, and why,
-- and the limits that stopped any.
--
-- It is a function so that it can hold the planner to index lookups: a plan made while these tables were empty would be
-- kept while they fill with dead rows. The arrays are subscripted, which costs less for each batch than unnesting them.
CREATE FUNCTION write_calls(
    ids uuid[], firm_ids uuid[], agent_ids uuid[], versions integer[], statuses integer[], durations integer[],
    writing boolean[], agents text[], tools text[], integrations text[], channels text[], conversations text[],
    outcomes text[], reasons text[], argument_texts text[], results text[], details text[],
    leaves text[], enters text[], seconds integer[], keys bytea[], fingerprints bytea[], twins bytea[],
    guarded_twins bytea[], sealed_parts bytea[], notices text[], counting boolean[],
    limited integer[], buckets bytea[], windows integer[], amounts text[], maxima text[],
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
        skipped := skipped || array_positions(enters, 'nothing')::bigint[] || repeated || superseded;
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

    IF enters IS NOT NULL THEN
        INSERT INTO open_calls
        SELECT ids[n], firm_ids[n], agent_ids[n], versions[n], statuses[n], durations[n], writing[n], agents[n], tools[n],
               integrations[n], channels[n], conversations[n], outcomes[n], reasons[n], argument_texts[n], results[n], details[n],
               enters[n], clock_timestamp() + make_interval(secs => seconds[n]), twins[n], sealed_parts[n]
        FROM generate_subscripts(ids, 1) n WHERE enters[n] IS NOT NULL AND n <> ALL (skipped);
    END IF;

    IF enters IS NULL OR array_position(enters, NULL) IS NOT NULL THEN
        INSERT INTO calls
        SELECT ids[n], firm_ids[n], agent_ids[n], versions[n], statuses[n], durations[n], writing[n], agents[n], tools[n],
               integrations[n], channels[n], conversations[n], outcomes[n], reasons[n], argument_texts[n], results[n], details[n]
        FROM generate_subscripts(ids, 1) n WHERE enters[n] IS NULL AND n <> ALL (skipped);
        INSERT INTO unindexed_calls SELECT firm_ids[n], array_agg(ids[n])
        FROM generate_subscripts(ids, 1) n WHERE enters[n] IS NULL AND n <> ALL (skipped) GROUP BY 1;
    END IF;

    IF 'unknown' = ANY (outcomes) THEN
        INSERT INTO unknown_writes (firm_id, call, twin)
        SELECT e.firm, e.id, e.twin
        FROM unnest(firm_ids, ids, twins, outcomes) WITH ORDINALITY e(firm, id, twin, outcome, n)
        WHERE e.outcome = 'unknown' AND e.n <> ALL (skipped);
    END IF;

    IF sealed_parts IS NOT NULL THEN
        INSERT INTO sealed_results (firm_id, call, sealed)
        SELECT e.firm, e.id, e.sealed
        FROM unnest(firm_ids, ids, sealed_parts, enters) WITH ORDINALITY e(firm, id, sealed, state, n)
        WHERE e.sealed IS NOT NULL AND e.state IS NULL AND e.n <> ALL (skipped);
    END IF;

    IF notices IS NOT NULL THEN
        INSERT INTO outbox (firm_id, target_id, event, subject)
        SELECT e.firm, t.id, event, e.id
        FROM unnest(firm_ids, ids, notices) WITH ORDINALITY e(firm, id, events, n)
        CROSS JOIN string_to_table(e.events, ' ') event
        JOIN notification_targets t ON t.firm_id = e.firm AND event = ANY (t.events)
        WHERE e.n <> ALL (skipped);
    END IF;
END $$;
