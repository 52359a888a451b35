-- Five tables are made anew. Their indexes come before their rows, since to sort a large table would need much memory.
DROP TRIGGER digest_goes_with_event;
DROP INDEX events_unrouted_by_age;
DROP INDEX events_unrouted;
DROP INDEX schedules_due;
DROP INDEX live_due;
DROP INDEX live_leases;
DROP INDEX live_by_request;
DROP INDEX live_debounced;
DROP INDEX live_by_entity;
DROP INDEX live_deadlines;
DROP INDEX live_expiring;
DROP INDEX finished_by_queue;
DROP INDEX finished_ended;
DROP INDEX finished_by_state;
DROP INDEX finished_by_class;
DROP INDEX finished_dead;
DROP INDEX finished_dead_groups;
DROP INDEX finished_auto_redriven;
DROP INDEX finished_by_entity;
ALTER TABLE events RENAME TO old_events;
ALTER TABLE corrections RENAME TO old_corrections;
ALTER TABLE schedules RENAME TO old_schedules;
ALTER TABLE live RENAME TO old_live;
ALTER TABLE finished RENAME TO old_finished;

CREATE TABLE events (
    seq          INTEGER PRIMARY KEY,
    last_id      INTEGER NOT NULL, -- the ids of its deliveries are from seq to this
    id           TEXT NOT NULL,
    digest       TEXT NOT NULL,    -- of id. Keys begin with it, so one table serves for finding ids and keys
    topic        TEXT NOT NULL,
    entity       TEXT NOT NULL,
    tenant       TEXT NOT NULL,
    trace        TEXT NOT NULL,    -- a traceparent, and after a space any tracestate
    named        INTEGER NOT NULL, -- the publisher named the queues
    fan_out      TEXT NOT NULL,    -- JSON: [{id, queue}]. It spares deliveries an index by event
    published_at INTEGER NOT NULL,
    run_at       INTEGER,          -- when its publisher asked for it to be due. NULL if version 1 stored it
    checksum     INTEGER NOT NULL, -- the first 53 bits of the payload's SHA-256
    headers      TEXT NOT NULL,    -- a JSON object of text, or empty
    attributes   TEXT NOT NULL,    -- JSON, of a broker's message: all but its body, as its connector wrote it. Otherwise empty
    payload      BLOB NOT NULL     -- last, so that reading the rest never walks its overflow pages. An erase empties these four
) STRICT;
-- Other events are found through their deliveries.
CREATE INDEX events_unrouted_by_age ON events (published_at) WHERE fan_out = '[]';
CREATE INDEX events_unrouted ON events (entity) WHERE fan_out = '[]' AND entity <> '';
CREATE TRIGGER digest_goes_with_event AFTER DELETE ON events BEGIN
    DELETE FROM digests WHERE digest = old.digest;
END;

-- The payloads of those deliveries that have their own.
CREATE TABLE corrections (
    delivery_id INTEGER PRIMARY KEY,
    checksum    INTEGER NOT NULL,
    payload     BLOB NOT NULL
) STRICT;

-- What the handler of a delivery has returned.
CREATE TABLE results (
    delivery_id INTEGER PRIMARY KEY,
    checksum    INTEGER NOT NULL,
    payload     BLOB NOT NULL
) STRICT;

-- A delivery is a row of live or of finished, so that claims and settles touch a small table however much has finished.
-- It is read from the columns up to error, and from record, which has the rest and the history in the format of record.go.
-- The columns in between repeat parts of the record, for statements to search by.
CREATE TABLE live (
    id           INTEGER PRIMARY KEY,
    queue        TEXT NOT NULL,
    event_row    INTEGER NOT NULL, -- the seq of its event
    event_id     TEXT NOT NULL,
    entity       TEXT NOT NULL,
    tenant       TEXT NOT NULL,
    state        TEXT NOT NULL,
    attempts     INTEGER NOT NULL,
    class        TEXT NOT NULL,
    error        TEXT NOT NULL,
    tier         INTEGER NOT NULL, -- 0 while no claim can take it, 2 if it yields to other work, and otherwise 1
    priority     INTEGER NOT NULL,
    due_at       INTEGER,
    lease_until  INTEGER,
    deadline     INTEGER,
    risk_at      INTEGER,          -- from when it is unlikely to meet its deadline
    request_id   TEXT NOT NULL,
    debounce_key TEXT NOT NULL,
    corrected    INTEGER NOT NULL,
    record       BLOB NOT NULL
) STRICT;
-- A row is in exactly one of the first two, so together they also find all of a queue's.
CREATE INDEX live_due ON live (queue, tier, due_at) WHERE tier > 0;
CREATE INDEX live_by_request ON live (queue, request_id) WHERE tier = 0;
CREATE INDEX live_leases ON live (lease_until) WHERE lease_until IS NOT NULL;
CREATE INDEX live_debounced ON live (debounce_key, queue) WHERE debounce_key <> '';
CREATE INDEX live_by_entity ON live (entity) WHERE entity <> '';
CREATE INDEX live_deadlines ON live (queue, deadline, risk_at) WHERE deadline IS NOT NULL;
CREATE INDEX live_expiring ON live (deadline) WHERE deadline IS NOT NULL AND lease_until IS NULL;

CREATE TABLE finished (
    id            INTEGER PRIMARY KEY,
    queue         TEXT NOT NULL,
    event_row     INTEGER NOT NULL,
    event_id      TEXT NOT NULL,
    entity        TEXT NOT NULL,
    tenant        TEXT NOT NULL,
    state         TEXT NOT NULL,
    attempts      INTEGER NOT NULL,
    class         TEXT NOT NULL,
    error         TEXT NOT NULL,
    finished_at   INTEGER NOT NULL,
    reason        TEXT NOT NULL,
    maybe_sent    INTEGER NOT NULL,
    auto_redrives INTEGER NOT NULL,
    error_digest  INTEGER NOT NULL, -- what the dead are grouped by
    record        BLOB NOT NULL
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

-- The texts of earlier attempts, once they are too long for the record.
CREATE TABLE details (
    delivery_id INTEGER NOT NULL,
    attempt     INTEGER NOT NULL,
    error       TEXT NOT NULL,
    reply       TEXT NOT NULL,
    reason      TEXT NOT NULL,
    parent_span TEXT NOT NULL,
    span        TEXT NOT NULL,
    PRIMARY KEY (delivery_id, attempt)
) STRICT;

CREATE TABLE schedules (
    name            TEXT PRIMARY KEY,
    settings        TEXT NOT NULL, -- JSON as schedule/set takes it, without the payload
    paused          INTEGER NOT NULL,
    managed         INTEGER NOT NULL,
    next_at         INTEGER, -- the first tick that has been neither published nor skipped
    planned_at      INTEGER, -- when that was worked out. If this lies ahead, the clock has been set back
    last_at         INTEGER,
    skipped         INTEGER NOT NULL,
    last_skipped_at INTEGER,
    restored_at     INTEGER, -- the ticks up to then may have been published between a backup and its restore
    problem         TEXT NOT NULL,
    checksum        INTEGER NOT NULL,
    payload         BLOB NOT NULL
) STRICT;
CREATE INDEX schedules_due ON schedules (next_at) WHERE NOT paused;
CREATE INDEX schedules_planned ON schedules (planned_at) WHERE NOT paused;

-- A forced delete is cancelling its work, and it takes no more.
ALTER TABLE queues ADD COLUMN deleting INTEGER NOT NULL DEFAULT 0;

-- The running attempts of each provider's queues, so that a claim need not add up their counts. way is pulled or pushed.
CREATE TABLE running (
    provider TEXT NOT NULL,
    way      TEXT NOT NULL,
    shard    INTEGER NOT NULL,
    n        INTEGER NOT NULL,
    PRIMARY KEY (provider, way, shard)
) STRICT, WITHOUT ROWID;

-- The queues of brokers, each as CONNECTOR/QUEUE, from which nothing is to be taken until the broker lets Reknock publish.
CREATE TABLE stalled (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- Here Reknock moves the rows of events, corrections, schedules, live, finished.

DROP TABLE old_events;
DROP TABLE old_corrections;
DROP TABLE old_schedules;
DROP TABLE old_live;
DROP TABLE old_finished;
