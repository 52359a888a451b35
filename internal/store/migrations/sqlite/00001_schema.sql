-- Times are Unix milliseconds, and NULL means none. Absent text is ''.

-- One row.
CREATE TABLE reknock (schema_version INTEGER NOT NULL) STRICT;
INSERT INTO reknock VALUES (0);

CREATE TABLE queues (
    name     TEXT PRIMARY KEY,
    settings BLOB NOT NULL, -- JSON as queue/set takes it, defaults and secrets included
    paused   INTEGER NOT NULL,
    managed  INTEGER NOT NULL, -- declared by the config file
    pushes   INTEGER NOT NULL,
    gone     INTEGER NOT NULL, -- paused because its target said so
    provider TEXT NOT NULL
) STRICT;
CREATE INDEX queues_by_provider ON queues (provider, name);
CREATE INDEX queues_gone ON queues (name) WHERE gone;

-- A provider has a row once it has been set, or has been in trouble.
CREATE TABLE providers (
    name     TEXT PRIMARY KEY,
    settings TEXT NOT NULL, -- JSON as provider/set takes it, or empty
    managed  INTEGER NOT NULL,
    pacer    TEXT NOT NULL  -- JSON
) STRICT;

-- When each queue was last changed or deleted, for nodes that follow the catalog.
CREATE TABLE queue_changes (
    name    TEXT PRIMARY KEY,
    version INTEGER NOT NULL UNIQUE
) STRICT;

-- A row per topic pattern of a queue. prefix is the words before its first wildcard.
CREATE TABLE subscriptions (
    prefix  TEXT NOT NULL,
    queue   TEXT NOT NULL,
    pattern TEXT NOT NULL,
    PRIMARY KEY (prefix, queue, pattern)
) STRICT, WITHOUT ROWID;
CREATE INDEX subscriptions_by_queue ON subscriptions (queue);

-- The last id handed out. Deliveries move between two tables, so neither table's own keys would do.
CREATE TABLE ids (last INTEGER NOT NULL) STRICT;
INSERT INTO ids VALUES (0);

CREATE TABLE events (
    seq          INTEGER PRIMARY KEY,
    last_id      INTEGER NOT NULL, -- the ids of its deliveries are from seq to this
    id           TEXT NOT NULL,
    digest       TEXT NOT NULL,    -- of id. Keys begin with it, so one table serves for finding ids and keys
    topic        TEXT NOT NULL,
    entity       TEXT NOT NULL,
    trace        TEXT NOT NULL,    -- a traceparent, and after a space any tracestate
    named        INTEGER NOT NULL, -- the publisher named the queues
    fan_out      TEXT NOT NULL,    -- JSON: [{id, queue}]. It spares deliveries an index by event
    published_at INTEGER NOT NULL,
    attributes   TEXT NOT NULL,    -- JSON, of an adopted message: all but its body, as its connector wrote it. Otherwise empty
    payload      BLOB NOT NULL     -- last, so that reading the rest never walks its overflow pages. Empty once erased
) STRICT;
-- Other events are found through their deliveries.
CREATE INDEX events_unrouted_by_age ON events (published_at) WHERE fan_out = '[]';
CREATE INDEX events_unrouted ON events (entity) WHERE fan_out = '[]' AND entity <> '';

-- The index of events by digest. It lacks the latest, which a server holds in memory.
CREATE TABLE digests (
    digest TEXT PRIMARY KEY,
    seq    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TRIGGER digest_goes_with_event AFTER DELETE ON events BEGIN
    DELETE FROM digests WHERE digest = old.digest;
END;

-- How far digests has come. A part is those with one first letter, by its value in base64url.
CREATE TABLE filings (
    part    INTEGER PRIMARY KEY,
    through INTEGER NOT NULL -- a seq
) STRICT;
INSERT INTO filings WITH RECURSIVE parts (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM parts WHERE n < 63) SELECT n, 0 FROM parts;

-- The payloads of those deliveries that have their own.
CREATE TABLE corrections (
    delivery_id INTEGER PRIMARY KEY,
    payload     BLOB NOT NULL
) STRICT;

-- A delivery is a row of live or of finished, which have the same columns. Claims
-- and settles touch a small table however much has finished.
CREATE TABLE live (
    id               INTEGER PRIMARY KEY,
    queue            TEXT NOT NULL,
    event_seq        INTEGER NOT NULL,
    event_id         TEXT NOT NULL,
    entity           TEXT NOT NULL,
    first_seen_at    INTEGER NOT NULL,
    state            TEXT NOT NULL,
    attempts         INTEGER NOT NULL,
    redrives         INTEGER NOT NULL,
    budget_since     INTEGER,
    spent            INTEGER NOT NULL,
    throttles        INTEGER NOT NULL,
    class            TEXT NOT NULL,
    error            TEXT NOT NULL,
    maybe_sent       INTEGER NOT NULL,
    reason           TEXT NOT NULL,
    noted            TEXT NOT NULL,
    fenced           INTEGER NOT NULL,
    first_attempt_at INTEGER,
    due_at           INTEGER,
    lease_until      INTEGER,
    deadline         INTEGER,
    finished_at      INTEGER,
    request_id       TEXT NOT NULL,
    redrive_seq      INTEGER NOT NULL,
    corrected        INTEGER NOT NULL,
    rekeys           INTEGER NOT NULL,
    erased           INTEGER NOT NULL,
    auto_redrives    INTEGER NOT NULL,
    yields           INTEGER NOT NULL,
    error_digest     INTEGER NOT NULL,
    order_key        TEXT NOT NULL,
    blocked          INTEGER NOT NULL,
    holds_key        INTEGER NOT NULL,
    debounce_key     TEXT NOT NULL,
    series_from      INTEGER,
    superseded_by    TEXT NOT NULL,
    history          TEXT NOT NULL -- JSON
) STRICT;
-- A row is in at most one of the first two, so together they cost what one index would.
CREATE INDEX live_due ON live (queue, yields, due_at) WHERE state IN ('pending', 'retrying') AND NOT blocked;
CREATE INDEX live_leases ON live (lease_until) WHERE state = 'leased';
CREATE INDEX live_by_request ON live (queue, request_id) WHERE request_id <> '';
CREATE INDEX live_debounced ON live (debounce_key, queue) WHERE debounce_key <> '';
CREATE INDEX live_by_entity ON live (entity) WHERE entity <> '';
CREATE INDEX live_deadlines ON live (queue, deadline) WHERE deadline IS NOT NULL;
CREATE INDEX live_expiring ON live (deadline) WHERE deadline IS NOT NULL AND state <> 'leased';

CREATE TABLE finished (
    id               INTEGER PRIMARY KEY,
    queue            TEXT NOT NULL,
    event_seq        INTEGER NOT NULL,
    event_id         TEXT NOT NULL,
    entity           TEXT NOT NULL,
    first_seen_at    INTEGER NOT NULL,
    state            TEXT NOT NULL,
    attempts         INTEGER NOT NULL,
    redrives         INTEGER NOT NULL,
    budget_since     INTEGER,
    spent            INTEGER NOT NULL,
    throttles        INTEGER NOT NULL,
    class            TEXT NOT NULL,
    error            TEXT NOT NULL,
    maybe_sent       INTEGER NOT NULL,
    reason           TEXT NOT NULL,
    noted            TEXT NOT NULL,
    fenced           INTEGER NOT NULL,
    first_attempt_at INTEGER,
    due_at           INTEGER,
    lease_until      INTEGER,
    deadline         INTEGER,
    finished_at      INTEGER NOT NULL,
    request_id       TEXT NOT NULL,
    redrive_seq      INTEGER NOT NULL,
    corrected        INTEGER NOT NULL,
    rekeys           INTEGER NOT NULL,
    erased           INTEGER NOT NULL,
    auto_redrives    INTEGER NOT NULL,
    yields           INTEGER NOT NULL,
    error_digest     INTEGER NOT NULL,
    order_key        TEXT NOT NULL,
    blocked          INTEGER NOT NULL,
    holds_key        INTEGER NOT NULL,
    debounce_key     TEXT NOT NULL,
    series_from      INTEGER,
    superseded_by    TEXT NOT NULL,
    history          TEXT NOT NULL
) STRICT;
-- What is delivered at its first attempt is in the first two of these only, and in the last if it has
-- an entity. Columns after the order of a list let a search pass over rows without reading them.
CREATE INDEX finished_by_queue ON finished (queue, id, state);
CREATE INDEX finished_ended ON finished (queue, finished_at) WHERE state <> 'dead';
CREATE INDEX finished_by_state ON finished (state, id, queue, class) WHERE state <> 'delivered';
CREATE INDEX finished_by_class ON finished (class, id, queue, state) WHERE class <> '';
CREATE INDEX finished_dead ON finished (queue, finished_at, id, class, maybe_sent) WHERE state = 'dead';
CREATE INDEX finished_dead_groups ON finished (queue, class, error_digest, finished_at, maybe_sent) WHERE state = 'dead';
CREATE INDEX finished_auto_redriven ON finished (queue, auto_redrives) WHERE state = 'dead' AND auto_redrives > 0;
CREATE INDEX finished_by_entity ON finished (entity) WHERE entity <> '';

-- The deliveries that are in line, each under its queue and order key. The lowest position is the head.
CREATE TABLE lines (
    position    INTEGER PRIMARY KEY,
    line        TEXT NOT NULL,
    delivery_id INTEGER NOT NULL UNIQUE
) STRICT;
CREATE INDEX lines_in_order ON lines (line);

-- The record of once, by queue and key. holder is a receipt, or empty while the effect is free.
CREATE TABLE effects (
    name      TEXT PRIMARY KEY,
    holder    TEXT NOT NULL,
    inherited INTEGER NOT NULL,
    applied   INTEGER NOT NULL,
    result    BLOB NOT NULL
) STRICT;

-- An effect is kept while a delivery that has asked for it is. receipt is one that began it, or empty.
CREATE TABLE effect_uses (
    delivery_id INTEGER NOT NULL,
    name        TEXT NOT NULL,
    receipt     TEXT NOT NULL,
    PRIMARY KEY (delivery_id, name, receipt)
) STRICT, WITHOUT ROWID;
CREATE INDEX effect_uses_by_name ON effect_uses (name);

CREATE TABLE counts (
    queue TEXT NOT NULL,
    state TEXT NOT NULL,
    shard INTEGER NOT NULL,
    n     INTEGER NOT NULL,
    PRIMARY KEY (queue, state, shard)
) STRICT, WITHOUT ROWID;

CREATE TABLE redrives (
    seq           INTEGER PRIMARY KEY,
    id            TEXT NOT NULL UNIQUE,
    queue         TEXT NOT NULL,
    automatic     INTEGER NOT NULL,
    reason        TEXT NOT NULL,
    description   BLOB NOT NULL, -- JSON: what was asked for and found, as answers show it
    controls      BLOB NOT NULL, -- JSON
    selected      INTEGER NOT NULL,
    actor         TEXT NOT NULL,
    started_at    INTEGER NOT NULL,
    state         TEXT NOT NULL, -- one that needs no more looks stays running, and its counts say when it is done
    cause         TEXT NOT NULL,
    released      INTEGER NOT NULL,
    skipped       INTEGER NOT NULL,
    canary_passed INTEGER NOT NULL,
    next_at       INTEGER NOT NULL,
    look_at       INTEGER -- from when a node must look whether it has something to do
) STRICT;
CREATE INDEX redrives_to_look_at ON redrives (look_at) WHERE look_at IS NOT NULL;
CREATE INDEX redrives_automatic ON redrives (queue) WHERE automatic;

-- How many of the deliveries that a redrive released have each standing.
CREATE TABLE redrive_counts (
    redrive_seq INTEGER NOT NULL,
    state       TEXT NOT NULL,
    shard       INTEGER NOT NULL,
    n           INTEGER NOT NULL,
    PRIMARY KEY (redrive_seq, state, shard)
) STRICT, WITHOUT ROWID;

-- What a redrive has selected, in parts that each fit a commit. A part goes once it is used up.
CREATE TABLE selections (
    redrive_seq INTEGER NOT NULL,
    part        INTEGER NOT NULL,
    deliveries  TEXT NOT NULL, -- JSON: [{id, attempts}]
    PRIMARY KEY (redrive_seq, part)
) STRICT;

CREATE TABLE schedules (
    name            TEXT PRIMARY KEY,
    settings        TEXT NOT NULL, -- JSON as schedule/set takes it, without the payload
    paused          INTEGER NOT NULL,
    managed         INTEGER NOT NULL,
    next_at         INTEGER, -- the first tick that has been neither published nor skipped
    last_at         INTEGER,
    skipped         INTEGER NOT NULL,
    last_skipped_at INTEGER,
    problem         TEXT NOT NULL,
    payload         BLOB NOT NULL
) STRICT;
CREATE INDEX schedules_due ON schedules (next_at) WHERE NOT paused;

-- A row lasts from when its rule first holds for a queue until the alert has resolved.
CREATE TABLE alerts (
    queue      TEXT NOT NULL,
    rule       TEXT NOT NULL,
    since      INTEGER NOT NULL,
    fired      INTEGER NOT NULL,
    published  INTEGER NOT NULL, -- its firing was, and so its end will be
    calm_since INTEGER, -- while the rule does not hold
    n          INTEGER NOT NULL,
    text       TEXT NOT NULL,
    PRIMARY KEY (queue, rule)
) STRICT, WITHOUT ROWID;

-- What happened in a queue in a minute, for charts. A minute in which nothing did has no row.
CREATE TABLE minutes (
    minute       INTEGER NOT NULL, -- since 1970
    queue        TEXT NOT NULL,    -- empty for the sum of all
    published    INTEGER NOT NULL,
    attempts     INTEGER NOT NULL,
    failed       INTEGER NOT NULL,
    throttled    INTEGER NOT NULL,
    delivered    INTEGER NOT NULL,
    recovered    INTEGER NOT NULL,
    obsolete     INTEGER NOT NULL,
    expired      INTEGER NOT NULL,
    dead         INTEGER NOT NULL,
    longest_wait INTEGER NOT NULL, -- in milliseconds
    worked_at    INTEGER NOT NULL, -- when an attempt last began or ended, or 0
    PRIMARY KEY (minute, queue)
) STRICT, WITHOUT ROWID;
CREATE INDEX minutes_by_queue ON minutes (queue, minute);

CREATE TABLE tokens (
    name       TEXT PRIMARY KEY,
    digest     TEXT NOT NULL UNIQUE, -- SHA-256 of the secret, in hex
    granted    BLOB NOT NULL,        -- JSON as token/create takes it
    created_by TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

-- A sign-in to the console.
CREATE TABLE sessions (
    digest     TEXT PRIMARY KEY, -- SHA-256 of the cookie, in hex
    token      TEXT NOT NULL,    -- its name
    proof      TEXT NOT NULL,    -- ties it to the secret that the token had then
    expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE audit (
    seq         INTEGER PRIMARY KEY,
    at          INTEGER NOT NULL,
    actor       TEXT NOT NULL,
    action      TEXT NOT NULL,
    reason      TEXT NOT NULL,
    result      TEXT NOT NULL,
    detail      TEXT NOT NULL,
    queue       TEXT NOT NULL,
    event_id    TEXT NOT NULL,
    redrive_id  TEXT NOT NULL,
    provider    TEXT NOT NULL,
    token       TEXT NOT NULL,
    schedule    TEXT NOT NULL,
    delivery_id INTEGER NOT NULL, -- or 0. The rest is of that delivery, before the action
    was         TEXT NOT NULL,
    attempts    INTEGER NOT NULL,
    dead_since  INTEGER
) STRICT;
-- Of two indexes that look as good, SQLite takes the later. So the narrowest come last.
CREATE INDEX audit_by_queue ON audit (queue);
CREATE INDEX audit_by_action ON audit (action);
CREATE INDEX audit_by_redrive ON audit (redrive_id) WHERE redrive_id <> '';
CREATE INDEX audit_by_schedule ON audit (schedule) WHERE schedule <> '';
CREATE INDEX audit_by_event ON audit (event_id) WHERE event_id <> '';
CREATE INDEX audit_by_delivery ON audit (delivery_id) WHERE delivery_id <> 0;
