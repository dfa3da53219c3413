-- Firms and what they configure. JSON is kept as text, because json and jsonb lose key order or refuse \u0000.

-- One row. Its lock orders commits, so a node that has seen revision N has seen every earlier one.
CREATE TABLE clock (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    revision bigint NOT NULL
);
INSERT INTO clock (revision) VALUES (0);

-- The keys under which something here may be sealed.
CREATE TABLE sealing_keys (
    id bytea PRIMARY KEY,
    -- Whether new values are sealed under it.
    seals boolean NOT NULL
);
CREATE UNIQUE INDEX ON sealing_keys (seals) WHERE seals;

-- Running servers and their keys, so that a rotation never seals under a key that one of them lacks.
CREATE TABLE nodes (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    version text NOT NULL,
    keys bytea[] NOT NULL,
    seals_with bytea NOT NULL,
    seen_at timestamptz NOT NULL
);

CREATE TABLE firms (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    revision bigint NOT NULL DEFAULT 0,
    -- At least the 7 days for which a call_id is honoured.
    retention_days integer NOT NULL DEFAULT 30 CHECK (retention_days BETWEEN 7 AND 3650),
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON firms (revision);

CREATE TABLE users (
    id uuid PRIMARY KEY,
    firm_id uuid NOT NULL REFERENCES firms,
    email text NOT NULL,
    name text NOT NULL DEFAULT '',
    role text NOT NULL CHECK (role IN ('admin', 'approver', 'viewer')),
    password_hash text,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX users_email ON users (lower(email));
CREATE INDEX ON users (firm_id);

-- One-time links. One without a user sets up the first firm.
CREATE TABLE sign_in_links (
    hash bytea PRIMARY KEY,
    user_id uuid REFERENCES users ON DELETE CASCADE,
    expires_at timestamptz NOT NULL,
    asks_for_password boolean NOT NULL DEFAULT true,
    -- The admin who was shown it, and could use it themselves. Null for the operator.
    issued_by uuid REFERENCES users ON DELETE CASCADE
);

CREATE TABLE admin_tokens (
    id uuid PRIMARY KEY,
    firm_id uuid NOT NULL REFERENCES firms,
    name text NOT NULL,
    hash bytea NOT NULL UNIQUE,
    last_characters text NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    last_used_at timestamptz
);
CREATE INDEX ON admin_tokens (firm_id);

CREATE TABLE audit_events (
    id uuid NOT NULL,
    firm_id uuid NOT NULL REFERENCES firms,
    actor text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    PRIMARY KEY (firm_id, id)
);

CREATE TABLE integrations (
    id uuid PRIMARY KEY,
    firm_id uuid NOT NULL REFERENCES firms,
    name text NOT NULL,
    document text NOT NULL,
    paused boolean NOT NULL DEFAULT false,
    credential_failing_since timestamptz,
    credential_reported_at timestamptz,
    UNIQUE (firm_id, name) DEFERRABLE INITIALLY DEFERRED
);

CREATE TABLE agents (
    id uuid PRIMARY KEY,
    firm_id uuid NOT NULL REFERENCES firms,
    name text NOT NULL,
    document text NOT NULL,
    live_version integer,
    UNIQUE (firm_id, name) DEFERRABLE INITIALLY DEFERRED
);

CREATE TABLE policies (
    id uuid PRIMARY KEY,
    firm_id uuid NOT NULL REFERENCES firms,
    name text NOT NULL,
    document text NOT NULL,
    UNIQUE (firm_id, name) DEFERRABLE INITIALLY DEFERRED
);

CREATE TABLE versions (
    firm_id uuid NOT NULL REFERENCES firms,
    agent_id uuid NOT NULL REFERENCES agents ON DELETE CASCADE,
    number integer NOT NULL,
    snapshot text NOT NULL,
    -- The secrets.slot values that it uses, which must outlive their removal from the draft.
    secret_slots text[] NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (firm_id, agent_id, number)
);

CREATE TABLE agent_keys (
    id uuid PRIMARY KEY,
    firm_id uuid NOT NULL REFERENCES firms,
    agent_id uuid NOT NULL REFERENCES agents ON DELETE CASCADE,
    kind text NOT NULL CHECK (kind IN ('live', 'preview')),
    name text NOT NULL,
    hash bytea NOT NULL,
    last_characters text NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON agent_keys (firm_id, agent_id);

CREATE TABLE secrets (
    firm_id uuid NOT NULL REFERENCES firms,
    -- The owner's id, the secret's name and its origins, separated by spaces. The seal covers it and the firm.
    slot text NOT NULL,
    sealed bytea NOT NULL,
    -- The firm's last revision without this value.
    set_after bigint NOT NULL,
    PRIMARY KEY (firm_id, slot)
);

CREATE TABLE unfinished_imports (
    id uuid PRIMARY KEY,
    firm_id uuid NOT NULL REFERENCES firms,
    -- What was pasted, which may hold credentials.
    sealed bytea NOT NULL,
    expires_at timestamptz NOT NULL
);

-- Keys the stored hashes of a firm's calls, from which a short sensitive value could otherwise be guessed.
CREATE TABLE hash_keys (
    firm_id uuid PRIMARY KEY REFERENCES firms,
    sealed bytea NOT NULL
);

CREATE TABLE notification_targets (
    id uuid PRIMARY KEY,
    firm_id uuid NOT NULL REFERENCES firms,
    kind text NOT NULL CHECK (kind IN ('webhook', 'slack', 'email')),
    name text NOT NULL,
    -- What may be shown of it: a host, or an email address.
    label text NOT NULL,
    -- The address and the signing secret. A Slack URL is its own key.
    sealed bytea NOT NULL,
    events text[] NOT NULL,
    last_delivered_at timestamptz,
    -- Of the latest try, if that failed.
    last_error text,
    last_failed_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON notification_targets (firm_id);

CREATE TABLE outbox (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    firm_id uuid NOT NULL,
    target_id uuid NOT NULL,
    event text NOT NULL,
    -- A call or an integration.
    subject uuid NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    attempts integer NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON outbox (target_id, due_at);
