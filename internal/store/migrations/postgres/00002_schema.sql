-- The tables are those of the SQLite schema, which says what their columns mean.
--
-- A node of version 1 that was left running must do no harm. It cannot read a delivery, since event_seq is
-- gone, and it cannot write an event, a schedule or a queue, since their new columns have no defaults.

-- It has no key, and a publication FOR ALL TABLES would otherwise have PostgreSQL refuse to update it.
ALTER TABLE reknock REPLICA IDENTITY FULL;

ALTER TABLE queues ADD COLUMN deleting boolean NOT NULL DEFAULT false;
ALTER TABLE queues ALTER COLUMN deleting DROP DEFAULT;
ALTER TABLE queues ADD COLUMN pacer text NOT NULL DEFAULT '';
ALTER TABLE queues ADD COLUMN dead_letter_queue text COLLATE "C" NOT NULL DEFAULT '', ADD COLUMN created_at timestamptz, ADD COLUMN changed_at timestamptz;
CREATE INDEX queues_by_dead_letter_queue ON queues (dead_letter_queue, name) WHERE dead_letter_queue <> '';
ALTER TABLE audit ADD COLUMN tenant text COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE redrives ADD COLUMN tenant text COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE redrives ADD COLUMN late integer NOT NULL DEFAULT 0; -- of the skipped: their deadlines had passed
ALTER TABLE redrives ADD COLUMN spread text NOT NULL DEFAULT ''; -- if queue is empty, JSON: how many it has selected of each
ALTER TABLE alerts ADD COLUMN seen_at timestamptz; -- when a node last saw the trouble of its source
ALTER TABLE tokens ADD COLUMN expires_at timestamptz;

-- A provider gets a row when it is first locked.
ALTER TABLE providers ALTER COLUMN settings SET DEFAULT '', ALTER COLUMN managed SET DEFAULT false, ALTER COLUMN pacer SET DEFAULT '';

-- Five tables are made anew. Their keys and indexes come after their rows, which is quicker.
ALTER TABLE events RENAME TO old_events;
ALTER TABLE corrections RENAME TO old_corrections;
ALTER TABLE schedules RENAME TO old_schedules;
ALTER TABLE live RENAME TO old_live;
ALTER TABLE finished RENAME TO old_finished;

-- Wide columns come first, so that rows carry no padding.
CREATE TABLE events (
    seq          bigint NOT NULL,
    last_id      bigint NOT NULL,
    checksum     bigint NOT NULL,
    metadata_checksum bigint NOT NULL,
    published_at timestamptz NOT NULL,
    run_at       timestamptz,
    named        boolean NOT NULL,
    id           text NOT NULL,
    digest       text COLLATE "C" NOT NULL,
    topic        text NOT NULL,
    entity       text COLLATE "C" NOT NULL,
    tenant       text COLLATE "C" NOT NULL,
    trace        text NOT NULL,
    fan_out      text NOT NULL,
    headers      text NOT NULL,
    attributes   text NOT NULL,
    payload      bytea NOT NULL, -- not json or jsonb: its bytes must stay as they are
    -- This refuses an erase by a node of version 1, which would leave the headers behind.
    CONSTRAINT erased_whole CHECK (octet_length(payload) > 0 OR checksum = 0)
);

CREATE TABLE corrections (
    delivery_id bigint NOT NULL,
    checksum    bigint NOT NULL,
    payload     bytea NOT NULL
);

CREATE TABLE results (LIKE corrections, PRIMARY KEY (delivery_id));

-- Each delivery leaves dead rows here, at the very head of the indexes that claims
-- scan. So vacuum comes after a fixed number of them however large the backlog, runs
-- at full speed, and never takes the exclusive lock that shrinking the file needs.
CREATE TABLE live (
    id           bigint NOT NULL,
    event_row    bigint NOT NULL,
    due_at       timestamptz,
    lease_until  timestamptz,
    deadline     timestamptz,
    risk_at      timestamptz,
    attempts     integer NOT NULL,
    tier         smallint NOT NULL,
    corrected    boolean NOT NULL,
    queue        text COLLATE "C" NOT NULL,
    event_id     text NOT NULL,
    entity       text COLLATE "C" NOT NULL,
    tenant       text COLLATE "C" NOT NULL,
    state        text COLLATE "C" NOT NULL,
    class        text COLLATE "C" NOT NULL,
    error        text NOT NULL,
    request_id   text COLLATE "C" NOT NULL,
    debounce_key text COLLATE "C" NOT NULL,
    replace_key  text COLLATE "C" NOT NULL,
    record       bytea NOT NULL
) WITH (
    autovacuum_vacuum_scale_factor = 0,
    autovacuum_vacuum_threshold = 10000,
    autovacuum_vacuum_cost_delay = 0,
    vacuum_index_cleanup = on,
    vacuum_truncate = off
);

-- Retention leaves its dead rows at the head of the index that it scans, so vacuum comes early here too.
CREATE TABLE finished (
    id            bigint NOT NULL,
    event_row     bigint NOT NULL,
    error_digest  bigint NOT NULL,
    finished_at   timestamptz,
    visible_at    timestamptz,
    attempts      integer NOT NULL,
    auto_redrives integer NOT NULL,
    maybe_sent    boolean NOT NULL,
    queue         text COLLATE "C" NOT NULL,
    event_id      text NOT NULL,
    entity        text COLLATE "C" NOT NULL,
    tenant        text COLLATE "C" NOT NULL,
    state         text COLLATE "C" NOT NULL,
    class         text COLLATE "C" NOT NULL,
    error         text NOT NULL,
    reason        text NOT NULL,
    replace_key   text COLLATE "C" NOT NULL,
    record        bytea NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02);

CREATE TABLE details (
    delivery_id bigint,
    attempt     integer,
    error       text NOT NULL,
    reply       text NOT NULL,
    reason      text NOT NULL,
    parent_span text NOT NULL,
    span        text NOT NULL,
    PRIMARY KEY (delivery_id, attempt)
);

CREATE TABLE schedules (
    next_at         timestamptz,
    planned_at      timestamptz,
    last_at         timestamptz,
    last_skipped_at timestamptz,
    restored_at     timestamptz,
    skipped         bigint NOT NULL,
    checksum        bigint NOT NULL,
    paused          boolean NOT NULL,
    managed         boolean NOT NULL,
    name            text COLLATE "C" NOT NULL,
    settings        text NOT NULL,
    problem         text NOT NULL,
    payload         bytea NOT NULL
);

CREATE TABLE running (
    provider text COLLATE "C",
    way      text COLLATE "C",
    shard    integer,
    n        bigint NOT NULL,
    PRIMARY KEY (provider, way, shard)
) WITH (fillfactor = 50);

CREATE TABLE flows (
    ready_at timestamptz,
    moved_at timestamptz,
    round    bigint NOT NULL,
    used     integer NOT NULL,
    tier     smallint,
    held     boolean NOT NULL,
    tenant   text COLLATE "C",
    queue    text COLLATE "C",
    PRIMARY KEY (tenant, queue, tier)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0, vacuum_index_cleanup = on, vacuum_truncate = off);
CREATE INDEX flows_ready ON flows (queue, tier, ready_at, round, tenant) WHERE tenant <> '' AND ready_at IS NOT NULL;
CREATE INDEX flows_held ON flows (queue) WHERE held;

CREATE TABLE tenants (
    forget_at timestamptz,
    paused    boolean NOT NULL,
    name      text COLLATE "C",
    provider  text COLLATE "C",
    settings  text NOT NULL,
    pacer     text NOT NULL,
    health    text NOT NULL,
    PRIMARY KEY (name, provider)
) WITH (fillfactor = 50);
CREATE INDEX tenants_by_provider ON tenants (provider, name);
CREATE INDEX tenants_in_trouble ON tenants (provider, name) WHERE paused OR health <> 'healthy';
CREATE INDEX tenants_to_forget ON tenants (forget_at) WHERE forget_at IS NOT NULL;

-- The long polls that are waiting, on any node, each under its queue and request id. A row is not worth a flush:
-- a poll whose row is lost answers that it has nothing, and its worker asks again.
CREATE UNLOGGED TABLE polls (
    request text COLLATE "C" PRIMARY KEY,
    poll    bigint NOT NULL,
    ends_at timestamptz NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, vacuum_truncate = off);
CREATE INDEX polls_by_end ON polls (ends_at);

-- A write locks a line or a key by adding its row here and deleting it again.
CREATE UNLOGGED TABLE locks (name text COLLATE "C" PRIMARY KEY)
    WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, vacuum_truncate = off);

CREATE TABLE deduplication (
    delivery_id bigint NOT NULL,
    ends_at     timestamptz NOT NULL,
    name        text COLLATE "C" PRIMARY KEY,
    event_id    text NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, vacuum_truncate = off);
CREATE INDEX deduplication_by_end ON deduplication (ends_at);

CREATE TABLE stalled (name text COLLATE "C" PRIMARY KEY);

-- Here Reknock moves the rows of events, corrections, schedules, live, finished.

DROP TABLE old_events, old_corrections, old_schedules, old_live, old_finished;

ALTER TABLE events ADD PRIMARY KEY (seq), ADD UNIQUE (digest);
CREATE INDEX events_unrouted_by_age ON events (published_at) WHERE fan_out = '[]';
CREATE INDEX events_unrouted ON events (entity, seq) WHERE fan_out = '[]' AND entity <> '';

ALTER TABLE corrections ADD PRIMARY KEY (delivery_id);

ALTER TABLE schedules ADD PRIMARY KEY (name);
CREATE INDEX schedules_due ON schedules (next_at) WHERE NOT paused;
CREATE INDEX schedules_in_trouble ON schedules (name) WHERE problem <> '';
CREATE INDEX schedules_planned ON schedules (planned_at) WHERE NOT paused;

ALTER TABLE live ADD PRIMARY KEY (id);
CREATE INDEX live_due ON live (queue, due_at) WHERE tier > 0 AND state <> 'leased';
CREATE INDEX live_by_request ON live (queue, request_id, id) WHERE tier < 1;
CREATE INDEX live_by_flow ON live (tenant, tier, queue, due_at, id) WHERE tenant <> '' OR lease_until IS NULL;
CREATE INDEX live_leases ON live (lease_until) WHERE lease_until IS NOT NULL;
CREATE INDEX live_debounced ON live (debounce_key, queue) WHERE debounce_key <> '';
CREATE INDEX live_replaceable ON live (replace_key, queue) WHERE replace_key <> '';
CREATE INDEX live_by_entity ON live (entity, id) WHERE entity <> '';
CREATE INDEX live_deadlines ON live (queue, deadline, risk_at) WHERE deadline IS NOT NULL;
CREATE INDEX live_paused ON live (queue, id) WHERE state = 'paused';
CREATE INDEX live_expiring ON live (deadline) WHERE deadline IS NOT NULL AND lease_until IS NULL;

ALTER TABLE finished ADD PRIMARY KEY (id);
CREATE INDEX finished_by_queue ON finished (queue, id, state);
CREATE INDEX finished_ended ON finished (queue, finished_at) WHERE state <> 'dead';
CREATE INDEX finished_by_state ON finished (state, id, queue, class) WHERE state <> 'delivered';
CREATE INDEX finished_by_class ON finished (class, id, queue, state) WHERE class <> '';
CREATE INDEX finished_dead ON finished (queue, finished_at, id, class, maybe_sent, error_digest) WHERE state = 'dead';
CREATE INDEX finished_dead_anywhere ON finished (finished_at, id, queue, error_digest) WHERE state = 'dead';
CREATE INDEX finished_dead_groups ON finished (queue, class, error_digest, finished_at, maybe_sent, id) WHERE state = 'dead';
CREATE INDEX finished_dead_visible ON finished (queue, visible_at, id) WHERE state = 'dead';
CREATE INDEX finished_auto_redriven ON finished (queue, auto_redrives) WHERE state = 'dead' AND auto_redrives > 0;
CREATE INDEX finished_replaceable ON finished (replace_key, queue) WHERE state = 'dead' AND replace_key <> '';
CREATE INDEX finished_by_entity ON finished (entity, id) WHERE entity <> '';
CREATE INDEX finished_by_tenant ON finished ((id / 4096), tenant, id) WHERE tenant <> '';
CREATE INDEX finished_dead_by_tenant ON finished (tenant, finished_at, id, queue) WHERE state = 'dead' AND tenant <> '';
