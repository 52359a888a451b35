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
    metadata_checksum INTEGER NOT NULL, -- the same of headers followed by attributes
    headers      TEXT NOT NULL,    -- a JSON object of text, or empty
    attributes   TEXT NOT NULL,    -- JSON, of a broker's message: all but its body, as its connector wrote it. Otherwise empty
    payload      BLOB NOT NULL     -- last, so that reading the rest never walks its overflow pages. An erase empties these five
) STRICT;
-- Other events are found through their deliveries.
CREATE INDEX events_unrouted_by_age ON events (published_at) WHERE fan_out = '[]';
CREATE INDEX events_unrouted ON events (entity) WHERE fan_out = '[]' AND entity <> '';

-- Events that were removed while their digests may still have been waiting in memory, by the first letter of those.
CREATE TABLE removed_events (
    letter TEXT NOT NULL,
    seq    INTEGER NOT NULL,
    PRIMARY KEY (letter, seq)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER digest_goes_with_event AFTER DELETE ON events BEGIN
    INSERT INTO removed_events SELECT substr(old.digest, 1, 1), old.seq
        WHERE old.seq > 0 AND NOT EXISTS (SELECT 1 FROM digests WHERE digest = old.digest AND seq = old.seq);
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
    tier         INTEGER NOT NULL, -- while a claim can take it, its priority, or 6 if it yields. Otherwise -1 while it is leased, and 0
    due_at       INTEGER,
    lease_until  INTEGER,
    deadline     INTEGER,
    risk_at      INTEGER,          -- from when it is unlikely to meet its deadline
    request_id   TEXT NOT NULL,
    debounce_key TEXT NOT NULL,
    replace_key  TEXT NOT NULL,
    corrected    INTEGER NOT NULL,
    record       BLOB NOT NULL
) STRICT;
-- A row is in exactly one of the first two, so together they also find all of a queue's.
CREATE INDEX live_due ON live (queue, due_at) WHERE tier > 0 AND state <> 'leased';
CREATE INDEX live_by_request ON live (queue, request_id) WHERE tier < 1;
-- Claims go by this one. It also has all that is live of a tenant.
CREATE INDEX live_by_flow ON live (tenant, tier, queue, due_at) WHERE tenant <> '' OR lease_until IS NULL;
CREATE INDEX live_leases ON live (lease_until) WHERE lease_until IS NOT NULL;
CREATE INDEX live_debounced ON live (debounce_key, queue) WHERE debounce_key <> '';
CREATE INDEX live_replaceable ON live (replace_key, queue) WHERE replace_key <> '';
CREATE INDEX live_by_entity ON live (entity) WHERE entity <> '';
CREATE INDEX live_deadlines ON live (queue, deadline, risk_at) WHERE deadline IS NOT NULL;
CREATE INDEX live_paused ON live (queue, id) WHERE state = 'paused';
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
    replace_key   TEXT NOT NULL,
    visible_at    INTEGER,          -- while it is dead, from when an SQS client can receive it
    record        BLOB NOT NULL
) STRICT;
-- What is delivered at its first attempt is in the first two of these only, and in the last if it has
-- an entity. Columns after the order of a list let a search pass over rows without reading them.
CREATE INDEX finished_by_queue ON finished (queue, id, state);
CREATE INDEX finished_ended ON finished (queue, finished_at) WHERE state <> 'dead';
CREATE INDEX finished_by_state ON finished (state, id, queue, class) WHERE state <> 'delivered';
CREATE INDEX finished_by_class ON finished (class, id, queue, state) WHERE class <> '';
CREATE INDEX finished_dead ON finished (queue, finished_at, id, class, maybe_sent, error_digest) WHERE state = 'dead';
CREATE INDEX finished_dead_anywhere ON finished (finished_at, id, queue, error_digest) WHERE state = 'dead';
CREATE INDEX finished_dead_groups ON finished (queue, class, error_digest, finished_at, maybe_sent) WHERE state = 'dead';
CREATE INDEX finished_dead_visible ON finished (queue, visible_at) WHERE state = 'dead';
CREATE INDEX finished_auto_redriven ON finished (queue, auto_redrives) WHERE state = 'dead' AND auto_redrives > 0;
CREATE INDEX finished_replaceable ON finished (replace_key, queue) WHERE state = 'dead' AND replace_key <> '';
CREATE INDEX finished_by_entity ON finished (entity) WHERE entity <> '';
-- In blocks of ids, so that a commit writes a few pages of it, and not one for each tenant.
CREATE INDEX finished_by_tenant ON finished (id / 4096, tenant) WHERE tenant <> '';
CREATE INDEX finished_dead_by_tenant ON finished (tenant, finished_at, id, queue) WHERE state = 'dead' AND tenant <> '';

-- A flow is the work of one tenant in one tier of a queue. It has a row while a claim can take any of that, now or later,
-- and may keep it for longer. Work without a tenant is always looked at, and has a row only to keep its place among others.
CREATE TABLE flows (
    tenant   TEXT NOT NULL,
    queue    TEXT NOT NULL,
    tier     INTEGER NOT NULL,
    ready_at INTEGER,          -- its place in the round robin, and so no later than its next lease could be. NULL while it is paused
    round    INTEGER NOT NULL,
    used     INTEGER NOT NULL,
    held     INTEGER NOT NULL, -- its tenant keeps it waiting, so that new work does not bring it forward
    moved_at INTEGER,          -- if this lies ahead, the clock has been set back
    PRIMARY KEY (tenant, queue, tier)
) STRICT, WITHOUT ROWID;
CREATE INDEX flows_ready ON flows (queue, tier, ready_at, round) WHERE tenant <> '' AND ready_at IS NOT NULL;
CREATE INDEX flows_held ON flows (queue) WHERE held;

-- A tenant has a row at a provider while it has settings, is paused, or is paced.
CREATE TABLE tenants (
    name      TEXT NOT NULL,
    provider  TEXT NOT NULL,
    settings  TEXT NOT NULL, -- JSON as tenant/set takes it, or empty
    paused    INTEGER NOT NULL,
    pacer     TEXT NOT NULL, -- JSON
    health    TEXT NOT NULL, -- as of the pacer's last change
    forget_at INTEGER,       -- when the row will say nothing any more. NULL if it has settings or is paused
    PRIMARY KEY (name, provider)
) STRICT, WITHOUT ROWID;
CREATE INDEX tenants_by_provider ON tenants (provider, name);
CREATE INDEX tenants_in_trouble ON tenants (provider, name) WHERE paused OR health <> 'healthy';
CREATE INDEX tenants_to_forget ON tenants (forget_at) WHERE forget_at IS NOT NULL;

ALTER TABLE audit ADD COLUMN tenant TEXT NOT NULL DEFAULT '';
ALTER TABLE redrives ADD COLUMN tenant TEXT NOT NULL DEFAULT ''; -- that its selector names
ALTER TABLE redrives ADD COLUMN late INTEGER NOT NULL DEFAULT 0; -- of the skipped: their deadlines had passed
ALTER TABLE redrives ADD COLUMN spread TEXT NOT NULL DEFAULT ''; -- if queue is empty, JSON: how many it has selected of each
ALTER TABLE alerts ADD COLUMN seen_at INTEGER; -- when a node last saw the trouble of its source
ALTER TABLE tokens ADD COLUMN expires_at INTEGER;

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
CREATE INDEX schedules_in_trouble ON schedules (name) WHERE problem <> '';
CREATE INDEX schedules_planned ON schedules (planned_at) WHERE NOT paused;

-- A forced delete is cancelling its work, and it takes no more.
ALTER TABLE queues ADD COLUMN deleting INTEGER NOT NULL DEFAULT 0;
-- JSON, while the queue is in trouble that the others of its provider are not.
ALTER TABLE queues ADD COLUMN pacer TEXT NOT NULL DEFAULT '';
-- The queue from which SQS clients receive its dead.
ALTER TABLE queues ADD COLUMN dead_letter_queue TEXT NOT NULL DEFAULT '';
CREATE INDEX queues_by_dead_letter_queue ON queues (dead_letter_queue, name) WHERE dead_letter_queue <> '';
-- Version 1 kept neither.
ALTER TABLE queues ADD COLUMN created_at INTEGER;
ALTER TABLE queues ADD COLUMN changed_at INTEGER;

-- The keys by which repeats of a message are dropped for a while, each as QUEUE/DIGEST, with what the first was published as.
CREATE TABLE deduplication (
    name        TEXT PRIMARY KEY,
    event_id    TEXT NOT NULL,
    delivery_id INTEGER NOT NULL,
    ends_at     INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX deduplication_by_end ON deduplication (ends_at);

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
