-- The tables are those of the SQLite schema, which says what their columns mean.
-- Text that is indexed sorts by its bytes, as it does there, whatever the database's locale.

-- One row. Every transaction locks this table first.
CREATE TABLE reknock (schema_version integer NOT NULL);
INSERT INTO reknock VALUES (0);

CREATE TABLE queues (
    name     text COLLATE "C" PRIMARY KEY,
    settings bytea NOT NULL,
    paused   boolean NOT NULL,
    managed  boolean NOT NULL,
    pushes   boolean NOT NULL,
    gone     boolean NOT NULL,
    provider text COLLATE "C" NOT NULL
);
CREATE INDEX queues_by_provider ON queues (provider, name);
CREATE INDEX queues_gone ON queues (name) WHERE gone;

CREATE TABLE providers (
    name     text COLLATE "C" PRIMARY KEY,
    settings text NOT NULL,
    managed  boolean NOT NULL,
    pacer    text NOT NULL
) WITH (fillfactor = 50);

CREATE TABLE queue_changes (
    name    text COLLATE "C" PRIMARY KEY,
    version bigint NOT NULL UNIQUE
);

CREATE TABLE subscriptions (
    prefix  text COLLATE "C",
    queue   text COLLATE "C",
    pattern text COLLATE "C",
    PRIMARY KEY (prefix, queue, pattern)
);
CREATE INDEX subscriptions_by_queue ON subscriptions (queue);

CREATE SEQUENCE ids;

CREATE TABLE events (
    seq          bigint PRIMARY KEY,
    last_id      bigint NOT NULL,
    published_at timestamptz NOT NULL,
    named        boolean NOT NULL,
    id           text NOT NULL,
    digest       text COLLATE "C" NOT NULL UNIQUE,
    topic        text NOT NULL,
    entity       text COLLATE "C" NOT NULL,
    trace        text NOT NULL,
    fan_out      text NOT NULL,
    attributes   text NOT NULL,
    payload      bytea NOT NULL -- not json or jsonb: its bytes must stay as they are
);
CREATE INDEX events_unrouted_by_age ON events (published_at) WHERE fan_out = '[]';
CREATE INDEX events_unrouted ON events (entity, seq) WHERE fan_out = '[]' AND entity <> '';

CREATE TABLE corrections (
    delivery_id bigint PRIMARY KEY,
    payload     bytea NOT NULL
);

-- Wide columns come first, so that rows carry no padding.
--
-- Each delivery leaves at least two dead rows here, at the very head of the indexes that
-- claims scan. So vacuum comes after a fixed number of them however large the backlog,
-- runs at full speed, and never takes the exclusive lock that shrinking the file needs.
CREATE TABLE live (
    id               bigint PRIMARY KEY,
    event_seq        bigint NOT NULL,
    redrive_seq      bigint NOT NULL,
    error_digest     bigint NOT NULL,
    first_seen_at    timestamptz NOT NULL,
    budget_since     timestamptz,
    first_attempt_at timestamptz,
    due_at           timestamptz,
    lease_until      timestamptz,
    deadline         timestamptz,
    finished_at      timestamptz,
    series_from      timestamptz,
    attempts         integer NOT NULL,
    redrives         integer NOT NULL,
    spent            integer NOT NULL,
    throttles        integer NOT NULL,
    rekeys           integer NOT NULL,
    auto_redrives    integer NOT NULL,
    yields           boolean NOT NULL,
    maybe_sent       boolean NOT NULL,
    corrected        boolean NOT NULL,
    erased           boolean NOT NULL,
    fenced           boolean NOT NULL,
    blocked          boolean NOT NULL,
    holds_key        boolean NOT NULL,
    queue            text COLLATE "C" NOT NULL,
    event_id         text NOT NULL,
    entity           text COLLATE "C" NOT NULL,
    state            text COLLATE "C" NOT NULL,
    class            text COLLATE "C" NOT NULL,
    error            text NOT NULL,
    reason           text NOT NULL,
    noted            text NOT NULL,
    request_id       text COLLATE "C" NOT NULL,
    order_key        text NOT NULL,
    debounce_key     text COLLATE "C" NOT NULL,
    superseded_by    text NOT NULL,
    history          text NOT NULL
) WITH (
    autovacuum_vacuum_scale_factor = 0,
    autovacuum_vacuum_threshold = 10000,
    autovacuum_vacuum_cost_delay = 0,
    vacuum_index_cleanup = on,
    vacuum_truncate = off
);
CREATE INDEX live_due ON live (queue, yields, due_at, id) WHERE state IN ('pending', 'retrying') AND NOT blocked;
CREATE INDEX live_leases ON live (lease_until) WHERE state = 'leased';
CREATE INDEX live_by_request ON live (queue, request_id, id) WHERE request_id <> '';
CREATE INDEX live_debounced ON live (debounce_key, queue) WHERE debounce_key <> '';
CREATE INDEX live_by_entity ON live (entity, id) WHERE entity <> '';
CREATE INDEX live_deadlines ON live (queue, deadline) WHERE deadline IS NOT NULL;
CREATE INDEX live_expiring ON live (deadline) WHERE deadline IS NOT NULL AND state <> 'leased';

-- Retention leaves its dead rows at the head of the index that it scans, so vacuum comes early here too.
CREATE TABLE finished (LIKE live, PRIMARY KEY (id)) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX finished_by_queue ON finished (queue, id, state);
CREATE INDEX finished_ended ON finished (queue, finished_at) WHERE state <> 'dead';
CREATE INDEX finished_by_state ON finished (state, id, queue, class) WHERE state <> 'delivered';
CREATE INDEX finished_by_class ON finished (class, id, queue, state) WHERE class <> '';
CREATE INDEX finished_dead ON finished (queue, finished_at, id, class, maybe_sent) WHERE state = 'dead';
CREATE INDEX finished_dead_groups ON finished (queue, class, error_digest, finished_at, maybe_sent, id) WHERE state = 'dead';
CREATE INDEX finished_auto_redriven ON finished (queue, auto_redrives) WHERE state = 'dead' AND auto_redrives > 0;
CREATE INDEX finished_by_entity ON finished (entity, id) WHERE entity <> '';

CREATE TABLE lines (
    position    bigint GENERATED BY DEFAULT AS IDENTITY,
    delivery_id bigint PRIMARY KEY,
    line        text COLLATE "C" NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, vacuum_truncate = off);
CREATE INDEX lines_in_order ON lines (line, position);

CREATE TABLE effects (
    name      text COLLATE "C" PRIMARY KEY,
    holder    text NOT NULL,
    inherited boolean NOT NULL,
    applied   boolean NOT NULL,
    result    bytea NOT NULL
);

CREATE TABLE effect_uses (
    delivery_id bigint,
    name        text COLLATE "C",
    receipt     text COLLATE "C",
    PRIMARY KEY (delivery_id, name, receipt)
);
CREATE INDEX effect_uses_by_name ON effect_uses (name);

-- Half-empty pages let a counter be updated in place, without touching its index.
CREATE TABLE counts (
    queue text COLLATE "C",
    state text COLLATE "C",
    shard integer,
    n     bigint NOT NULL,
    PRIMARY KEY (queue, state, shard)
) WITH (fillfactor = 50);

CREATE TABLE redrives (
    seq           bigint PRIMARY KEY,
    started_at    timestamptz NOT NULL,
    next_at       timestamptz NOT NULL,
    look_at       timestamptz,
    selected      integer NOT NULL,
    released      integer NOT NULL,
    skipped       integer NOT NULL,
    automatic     boolean NOT NULL,
    canary_passed boolean NOT NULL,
    id            text COLLATE "C" NOT NULL UNIQUE,
    queue         text COLLATE "C" NOT NULL,
    actor         text NOT NULL,
    reason        text NOT NULL,
    state         text NOT NULL,
    cause         text NOT NULL,
    description   bytea NOT NULL,
    controls      bytea NOT NULL
);
CREATE INDEX redrives_to_look_at ON redrives (look_at) WHERE look_at IS NOT NULL;
CREATE INDEX redrives_automatic ON redrives (queue, seq) WHERE automatic;

CREATE TABLE redrive_counts (
    redrive_seq bigint,
    state       text COLLATE "C",
    shard       integer,
    n           bigint NOT NULL,
    PRIMARY KEY (redrive_seq, state, shard)
) WITH (fillfactor = 50);

CREATE TABLE selections (
    redrive_seq bigint,
    part        integer,
    deliveries  text NOT NULL,
    PRIMARY KEY (redrive_seq, part)
);

CREATE TABLE schedules (
    name            text COLLATE "C" PRIMARY KEY,
    next_at         timestamptz,
    last_at         timestamptz,
    last_skipped_at timestamptz,
    skipped         bigint NOT NULL,
    paused          boolean NOT NULL,
    managed         boolean NOT NULL,
    settings        text NOT NULL,
    problem         text NOT NULL,
    payload         bytea NOT NULL
);
CREATE INDEX schedules_due ON schedules (next_at) WHERE NOT paused;

CREATE TABLE alerts (
    queue      text COLLATE "C",
    rule       text COLLATE "C",
    since      timestamptz NOT NULL,
    calm_since timestamptz,
    n          bigint NOT NULL,
    fired      boolean NOT NULL,
    published  boolean NOT NULL,
    text       text NOT NULL,
    PRIMARY KEY (queue, rule)
);

CREATE TABLE minutes (
    minute       bigint,
    published    bigint NOT NULL,
    attempts     bigint NOT NULL,
    failed       bigint NOT NULL,
    throttled    bigint NOT NULL,
    delivered    bigint NOT NULL,
    recovered    bigint NOT NULL,
    obsolete     bigint NOT NULL,
    expired      bigint NOT NULL,
    dead         bigint NOT NULL,
    longest_wait bigint NOT NULL,
    worked_at    bigint NOT NULL,
    queue        text COLLATE "C",
    PRIMARY KEY (minute, queue)
);
CREATE INDEX minutes_by_queue ON minutes (queue, minute);

CREATE TABLE tokens (
    name       text COLLATE "C" PRIMARY KEY,
    digest     text COLLATE "C" NOT NULL UNIQUE,
    granted    bytea NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL
);

CREATE TABLE sessions (
    digest     text COLLATE "C" PRIMARY KEY,
    token      text NOT NULL,
    proof      text NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE audit (
    seq         bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    at          timestamptz NOT NULL,
    dead_since  timestamptz,
    delivery_id bigint NOT NULL,
    attempts    integer NOT NULL,
    actor       text NOT NULL,
    action      text COLLATE "C" NOT NULL,
    reason      text NOT NULL,
    result      text NOT NULL,
    detail      text NOT NULL,
    queue       text NOT NULL,
    event_id    text COLLATE "C" NOT NULL,
    redrive_id  text COLLATE "C" NOT NULL,
    provider    text NOT NULL,
    token       text NOT NULL,
    schedule    text COLLATE "C" NOT NULL,
    was         text NOT NULL
);
CREATE INDEX audit_by_queue ON audit (queue, seq);
CREATE INDEX audit_by_action ON audit (action, seq);
CREATE INDEX audit_by_schedule ON audit (schedule, seq) WHERE schedule <> '';
CREATE INDEX audit_by_event ON audit (event_id, seq) WHERE event_id <> '';
CREATE INDEX audit_by_delivery ON audit (delivery_id, seq) WHERE delivery_id <> 0;
CREATE INDEX audit_by_redrive ON audit (redrive_id, seq) WHERE redrive_id <> '';
