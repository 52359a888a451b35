PRAGMA application_id = 1382772331;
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
CREATE TABLE corrections (
    delivery_id INTEGER PRIMARY KEY,
    checksum    INTEGER NOT NULL,
    payload     BLOB NOT NULL
) STRICT;
CREATE TABLE counts (
    queue TEXT NOT NULL,
    state TEXT NOT NULL,
    shard INTEGER NOT NULL,
    n     INTEGER NOT NULL,
    PRIMARY KEY (queue, state, shard)
) STRICT, WITHOUT ROWID;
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
CREATE TABLE digests (
    digest TEXT PRIMARY KEY,
    seq    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE effect_uses (
    delivery_id INTEGER NOT NULL,
    name        TEXT NOT NULL,
    receipt     TEXT NOT NULL,
    PRIMARY KEY (delivery_id, name, receipt)
) STRICT, WITHOUT ROWID;
CREATE TABLE effects (
    name      TEXT PRIMARY KEY,
    holder    TEXT NOT NULL,
    inherited INTEGER NOT NULL,
    applied   INTEGER NOT NULL,
    result    BLOB NOT NULL
) STRICT;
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
CREATE TABLE filings (
    part    INTEGER PRIMARY KEY,
    through INTEGER NOT NULL -- a seq
) STRICT;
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
CREATE TABLE ids (last INTEGER NOT NULL) STRICT;
CREATE TABLE lines (
    position    INTEGER PRIMARY KEY,
    line        TEXT NOT NULL,
    delivery_id INTEGER NOT NULL UNIQUE
) STRICT;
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
CREATE TABLE providers (
    name     TEXT PRIMARY KEY,
    settings TEXT NOT NULL, -- JSON as provider/set takes it, or empty
    managed  INTEGER NOT NULL,
    pacer    TEXT NOT NULL  -- JSON
) STRICT;
CREATE TABLE queue_changes (
    name    TEXT PRIMARY KEY,
    version INTEGER NOT NULL UNIQUE
) STRICT;
CREATE TABLE queues (
    name     TEXT PRIMARY KEY,
    settings BLOB NOT NULL, -- JSON as queue/set takes it, defaults and secrets included
    paused   INTEGER NOT NULL,
    managed  INTEGER NOT NULL, -- declared by the config file
    pushes   INTEGER NOT NULL,
    gone     INTEGER NOT NULL, -- paused because its target said so
    provider TEXT NOT NULL
, deleting INTEGER NOT NULL DEFAULT 0) STRICT;
CREATE TABLE redrive_counts (
    redrive_seq INTEGER NOT NULL,
    state       TEXT NOT NULL,
    shard       INTEGER NOT NULL,
    n           INTEGER NOT NULL,
    PRIMARY KEY (redrive_seq, state, shard)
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
CREATE TABLE reknock (schema_version INTEGER NOT NULL) STRICT;
CREATE TABLE results (
    delivery_id INTEGER PRIMARY KEY,
    checksum    INTEGER NOT NULL,
    payload     BLOB NOT NULL
) STRICT;
CREATE TABLE running (
    provider TEXT NOT NULL,
    way      TEXT NOT NULL,
    shard    INTEGER NOT NULL,
    n        INTEGER NOT NULL,
    PRIMARY KEY (provider, way, shard)
) STRICT, WITHOUT ROWID;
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
CREATE TABLE selections (
    redrive_seq INTEGER NOT NULL,
    part        INTEGER NOT NULL,
    deliveries  TEXT NOT NULL, -- JSON: [{id, attempts}]
    PRIMARY KEY (redrive_seq, part)
) STRICT;
CREATE TABLE sessions (
    digest     TEXT PRIMARY KEY, -- SHA-256 of the cookie, in hex
    token      TEXT NOT NULL,    -- its name
    proof      TEXT NOT NULL,    -- ties it to the secret that the token had then
    expires_at INTEGER NOT NULL
) STRICT;
CREATE TABLE stalled (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
CREATE TABLE subscriptions (
    prefix  TEXT NOT NULL,
    queue   TEXT NOT NULL,
    pattern TEXT NOT NULL,
    PRIMARY KEY (prefix, queue, pattern)
) STRICT, WITHOUT ROWID;
CREATE TABLE tokens (
    name       TEXT PRIMARY KEY,
    digest     TEXT NOT NULL UNIQUE, -- SHA-256 of the secret, in hex
    granted    BLOB NOT NULL,        -- JSON as token/create takes it
    created_by TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX audit_by_action ON audit (action);
CREATE INDEX audit_by_delivery ON audit (delivery_id) WHERE delivery_id <> 0;
CREATE INDEX audit_by_event ON audit (event_id) WHERE event_id <> '';
CREATE INDEX audit_by_queue ON audit (queue);
CREATE INDEX audit_by_redrive ON audit (redrive_id) WHERE redrive_id <> '';
CREATE INDEX audit_by_schedule ON audit (schedule) WHERE schedule <> '';
CREATE TRIGGER digest_goes_with_event AFTER DELETE ON events BEGIN
    DELETE FROM digests WHERE digest = old.digest;
END;
CREATE INDEX effect_uses_by_name ON effect_uses (name);
CREATE INDEX events_unrouted ON events (entity) WHERE fan_out = '[]' AND entity <> '';
CREATE INDEX events_unrouted_by_age ON events (published_at) WHERE fan_out = '[]';
CREATE INDEX finished_auto_redriven ON finished (queue, auto_redrives) WHERE state = 'dead' AND auto_redrives > 0;
CREATE INDEX finished_by_class ON finished (class, id, queue, state) WHERE class <> '';
CREATE INDEX finished_by_entity ON finished (entity) WHERE entity <> '';
CREATE INDEX finished_by_queue ON finished (queue, id, state);
CREATE INDEX finished_by_state ON finished (state, id, queue, class) WHERE state <> 'delivered';
CREATE INDEX finished_dead ON finished (queue, finished_at, id, class, maybe_sent) WHERE state = 'dead';
CREATE INDEX finished_dead_groups ON finished (queue, class, error_digest, finished_at, maybe_sent) WHERE state = 'dead';
CREATE INDEX finished_ended ON finished (queue, finished_at) WHERE state <> 'dead';
CREATE INDEX lines_in_order ON lines (line);
CREATE INDEX live_by_entity ON live (entity) WHERE entity <> '';
CREATE INDEX live_by_request ON live (queue, request_id) WHERE tier = 0;
CREATE INDEX live_deadlines ON live (queue, deadline, risk_at) WHERE deadline IS NOT NULL;
CREATE INDEX live_debounced ON live (debounce_key, queue) WHERE debounce_key <> '';
CREATE INDEX live_due ON live (queue, tier, due_at) WHERE tier > 0;
CREATE INDEX live_expiring ON live (deadline) WHERE deadline IS NOT NULL AND lease_until IS NULL;
CREATE INDEX live_leases ON live (lease_until) WHERE lease_until IS NOT NULL;
CREATE INDEX minutes_by_queue ON minutes (queue, minute);
CREATE INDEX queues_by_provider ON queues (provider, name);
CREATE INDEX queues_gone ON queues (name) WHERE gone;
CREATE INDEX redrives_automatic ON redrives (queue) WHERE automatic;
CREATE INDEX redrives_to_look_at ON redrives (look_at) WHERE look_at IS NOT NULL;
CREATE INDEX schedules_due ON schedules (next_at) WHERE NOT paused;
CREATE INDEX schedules_planned ON schedules (planned_at) WHERE NOT paused;
CREATE INDEX subscriptions_by_queue ON subscriptions (queue);
INSERT INTO alerts VALUES ('sms', 'dlq_depth', 946684803000, 1, 1, NULL, 4, 'Queue sms: 4 dead. See: reknock dlq groups sms');
INSERT INTO audit VALUES (1, 946684800000, 'admin', 'set', '', 'created', 'auto_redrive.classes from none to ["bug"]; auto_redrive.limit from none to 100; auto_redrive.max_per_delivery from none to 2; auto_redrive.wait from none to 24h; retry.base from 2s to 24h; retry.by_class.busy.attempts from none to 3; retry.give_up_after from 24h to 9d; retry.max from 15m to 24h', 'other', '', '', '', '', '', 0, '', 0, NULL);
INSERT INTO audit VALUES (2, 946684800000, 'admin', 'pause', 'r', 'paused', '', 'other', '00dc6acf-ac00-7004-a351-1324de9d83e8', '', '', '', '', 5, 'pending', 0, NULL);
INSERT INTO audit VALUES (3, 946684800000, 'admin', 'dismiss', 'r', 'dismissed', '', 'other', '00dc6acf-ac00-7001-9766-4b4a7dc2bf99', '', '', '', '', 2, 'dead', 1, 946684800000);
INSERT INTO audit VALUES (4, 946684800000, 'admin', 'set', '', 'created', 'alerts.dlq_depth from 100 to 1; lease from 2m to 1h; topics from [] to ["t.*"]', 'sms', '', '', '', '', '', 0, '', 0, NULL);
INSERT INTO audit VALUES (5, 946684800000, 'admin', 'set', '', 'created', 'push.webhook.secrets; push.webhook.timeout; push.webhook.url', 'hook', '', '', '', '', '', 0, '', 0, NULL);
INSERT INTO audit VALUES (6, 946684800000, 'admin', 'set', '', 'changed', 'max_in_flight from none to 50', '', '', '', 'sms', '', '', 0, '', 0, NULL);
INSERT INTO audit VALUES (7, 946684800000, 'admin', 'set', '', 'created', 'cron from none to 0 0 1 12 *; missed from none to latest; queues from none to ["sms"]; timezone from none to UTC', '', '', '', '', '', 'yearly', 0, '', 0, NULL);
INSERT INTO audit VALUES (8, 946684800000, 'admin', 'erase', 'asked', 'cancelled', '', 'sms', 'erased', '', '', '', '', 10, 'pending', 0, NULL);
INSERT INTO audit VALUES (9, 946684800000, 'admin', 'erase', 'asked', 'erased', '', '', 'erased', '', '', '', '', 0, '', 0, NULL);
INSERT INTO audit VALUES (10, 946684800000, 'admin', 'redrive', 'it is fixed', 'retrying', '', 'sms', '00dc6acf-ac00-7008-a3ce-2a1fa00bec46', 'done', '', '', '', 11, 'dead', 1, 946684800000);
INSERT INTO audit VALUES (11, 946684800000, 'admin', 'correct', 'r', 'corrected', '', 'sms', '00dc6acf-ac00-700b-a3e7-c9e60be9ffa5', '', '', '', '', 14, 'dead', 1, 946684800000);
INSERT INTO audit VALUES (12, 946684800000, 'admin', 'import', 'moved', 'dead', '', 'sms', 'imported', '', '', '', '', 17, '', 1, NULL);
INSERT INTO audit VALUES (13, 946684800000, 'admin', 'set', '', 'created', '', 'wordy', '', '', '', '', '', 0, '', 0, NULL);
INSERT INTO audit VALUES (14, 946684800000, 'admin', 'replay', 'r', 'retrying', '', 'wordy', '00dc6acf-ac00-700e-90bc-e87661f9fb3a', '', '', '', '', 18, 'retrying', 1, NULL);
INSERT INTO audit VALUES (15, 946685400000, 'admin', 'create', '', 'created', 'scopes [work] on all queues', '', '', '', '', 'worker', '', 0, '', 0, NULL);
INSERT INTO corrections VALUES (14, 3032424788169915, X'226D656E64656422');
INSERT INTO counts VALUES ('other', 'dead', 0, 0);
INSERT INTO counts VALUES ('other', 'dismissed', 0, 1);
INSERT INTO counts VALUES ('other', 'expired', 0, 1);
INSERT INTO counts VALUES ('other', 'leased', 0, 0);
INSERT INTO counts VALUES ('other', 'obsolete', 0, 2);
INSERT INTO counts VALUES ('other', 'paused', 0, 1);
INSERT INTO counts VALUES ('other', 'pending', 0, 1);
INSERT INTO counts VALUES ('other', 'retrying', 0, 2);
INSERT INTO counts VALUES ('sms', 'cancelled', 0, 1);
INSERT INTO counts VALUES ('sms', 'dead', 0, 4);
INSERT INTO counts VALUES ('sms', 'delivered', 0, 1);
INSERT INTO counts VALUES ('sms', 'leased', 0, 1);
INSERT INTO counts VALUES ('sms', 'pending', 0, 1);
INSERT INTO counts VALUES ('sms', 'retrying', 0, 0);
INSERT INTO counts VALUES ('wordy', 'delivered', 0, 1);
INSERT INTO counts VALUES ('wordy', 'leased', 0, 0);
INSERT INTO counts VALUES ('wordy', 'pending', 0, 0);
INSERT INTO counts VALUES ('wordy', 'retrying', 0, 0);
INSERT INTO details VALUES (18, 1, 'too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long ', '', '', '', '');
INSERT INTO effect_uses VALUES (19, 'sms charge', 'dlv_19.1.8dpsi3kvcwaf');
INSERT INTO effects VALUES ('sms charge', 'dlv_19.1.8dpsi3kvcwaf', 0, 0, X'');
INSERT INTO events VALUES (1, 1, '00dc6acf-ac00-7000-9228-95fe994515d0', 'tMMq5zdYzpFI3Rjt', '', '', '', '', 1, '[{"id":1,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, '', '', X'31');
INSERT INTO events VALUES (2, 2, '00dc6acf-ac00-7001-9766-4b4a7dc2bf99', 'lHCe13z4cTcc_pJ6', '', '', '', '', 1, '[{"id":2,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, '', '', X'31');
INSERT INTO events VALUES (3, 3, '00dc6acf-ac00-7002-9044-ac470ff465ec', 'PVfUEdKHF1yA-Wzo', '', '', '', '', 1, '[{"id":3,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, '', '', X'31');
INSERT INTO events VALUES (4, 4, '00dc6acf-ac00-7003-8806-ed76a78b0b1d', 'G5mXJ7W9GDq-mDfn', '', '', '', '', 1, '[{"id":4,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, '', '', X'31');
INSERT INTO events VALUES (5, 5, '00dc6acf-ac00-7004-a351-1324de9d83e8', 'nXnIdaxhU9u__Uqc', '', '', '', '', 1, '[{"id":5,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, '', '', X'31');
INSERT INTO events VALUES (6, 6, '00dc6acf-ac00-7005-b7ea-5ecc217301bf', '9tp2klSD_SIKNPnb', '', '', '', '', 1, '[{"id":6,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, '{"locale":"é"}', '', X'31');
INSERT INTO events VALUES (7, 7, '00dc6acf-ac00-7006-895e-c47b3b1ee73b', 'MbpgsvVQ-5W16RIY', '', '', '', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 1, '[{"id":7,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, '', '', X'31');
INSERT INTO events VALUES (8, 8, '00dc6acf-ac00-7007-9202-6d6282bf64be', '-srhX3spqaswza0O', '', '', '', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 1, '[{"id":8,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, '', '', X'31');
INSERT INTO events VALUES (9, 9, 'unrouted', 'DG3Vm8b0C3XSuti4', 'nobody', '', '', '', 0, '[]', 946684800000, 946684800000, 3375077322127629, '', '', X'30');
INSERT INTO events VALUES (10, 10, 'erased', 'Hdn7YSqsMezNsWkK', 't.a', '', '', '', 0, '[{"id":10,"queue":"sms"}]', 946684800000, 946684800000, 0, '', '', X'');
INSERT INTO events VALUES (11, 11, '00dc6acf-ac00-7008-a3ce-2a1fa00bec46', 'KQ78U1o6y6PKjHqG', '', '', '', '', 1, '[{"id":11,"queue":"sms"}]', 946684800000, 946684800000, 3783240439555743, '', '', X'31');
INSERT INTO events VALUES (12, 12, '00dc6acf-ac00-7009-9f75-53dd82a8b81e', '_4A4bax6XGOWWzcs', '', '', '', '', 1, '[{"id":12,"queue":"sms"}]', 946684800000, 946684800000, 3783240439555743, '', '', X'31');
INSERT INTO events VALUES (13, 13, '00dc6acf-ac00-700a-a9e6-bc8540c78fea', '_-rLvxBzFTYUUQjk', '', '', '', '', 1, '[{"id":13,"queue":"sms"}]', 946684800000, 946684800000, 3783240439555743, '', '', X'31');
INSERT INTO events VALUES (14, 14, '00dc6acf-ac00-700b-a3e7-c9e60be9ffa5', 'UX0ApKYXySu0m_jT', '', '', '', '', 1, '[{"id":14,"queue":"sms"}]', 946684800000, 946684800000, 3783240439555743, '', '', X'31');
INSERT INTO events VALUES (17, 17, 'imported', 'X1Qie3T7undDxHzS', '', '', '', '', 1, '[{"id":17,"queue":"sms"}]', 946684800000, 946684800000, 3783240439555743, '', '', X'31');
INSERT INTO events VALUES (18, 18, '00dc6acf-ac00-700e-90bc-e87661f9fb3a', 'pyVjpj1-NSpxoFFg', '', '', '', '', 1, '[{"id":18,"queue":"wordy"}]', 946684800000, 946684800000, 3783240439555743, '', '', X'31');
INSERT INTO events VALUES (19, 19, 'first', 'p5N7ZLjKpY8Dchu2', 't.a', '', '', '', 0, '[{"id":19,"queue":"sms"}]', 946684800000, 946684800000, 3783240439555743, '', '', X'31');
INSERT INTO events VALUES (20, 20, 'second', 'FjZ6rLZ6SgF8jair', 't.a', 'é', '', '', 0, '[{"id":20,"queue":"sms"}]', 946684800000, 946684800000, 8286793995135745, '{"locale":"é\n"}', '', X'7B227A223A393030373139393235343734303939332C202261223A312E31302C0D0A09227A223A223CC3A9F09F98803E5C75303065395C75643830305C7530303030E280A8227D');
INSERT INTO filings VALUES (0, 0);
INSERT INTO filings VALUES (1, 0);
INSERT INTO filings VALUES (2, 0);
INSERT INTO filings VALUES (3, 0);
INSERT INTO filings VALUES (4, 0);
INSERT INTO filings VALUES (5, 0);
INSERT INTO filings VALUES (6, 0);
INSERT INTO filings VALUES (7, 0);
INSERT INTO filings VALUES (8, 0);
INSERT INTO filings VALUES (9, 0);
INSERT INTO filings VALUES (10, 0);
INSERT INTO filings VALUES (11, 0);
INSERT INTO filings VALUES (12, 0);
INSERT INTO filings VALUES (13, 0);
INSERT INTO filings VALUES (14, 0);
INSERT INTO filings VALUES (15, 0);
INSERT INTO filings VALUES (16, 0);
INSERT INTO filings VALUES (17, 0);
INSERT INTO filings VALUES (18, 0);
INSERT INTO filings VALUES (19, 0);
INSERT INTO filings VALUES (20, 0);
INSERT INTO filings VALUES (21, 0);
INSERT INTO filings VALUES (22, 0);
INSERT INTO filings VALUES (23, 0);
INSERT INTO filings VALUES (24, 0);
INSERT INTO filings VALUES (25, 0);
INSERT INTO filings VALUES (26, 0);
INSERT INTO filings VALUES (27, 0);
INSERT INTO filings VALUES (28, 0);
INSERT INTO filings VALUES (29, 0);
INSERT INTO filings VALUES (30, 0);
INSERT INTO filings VALUES (31, 0);
INSERT INTO filings VALUES (32, 0);
INSERT INTO filings VALUES (33, 0);
INSERT INTO filings VALUES (34, 0);
INSERT INTO filings VALUES (35, 0);
INSERT INTO filings VALUES (36, 0);
INSERT INTO filings VALUES (37, 0);
INSERT INTO filings VALUES (38, 0);
INSERT INTO filings VALUES (39, 0);
INSERT INTO filings VALUES (40, 0);
INSERT INTO filings VALUES (41, 0);
INSERT INTO filings VALUES (42, 0);
INSERT INTO filings VALUES (43, 0);
INSERT INTO filings VALUES (44, 0);
INSERT INTO filings VALUES (45, 0);
INSERT INTO filings VALUES (46, 0);
INSERT INTO filings VALUES (47, 0);
INSERT INTO filings VALUES (48, 0);
INSERT INTO filings VALUES (49, 0);
INSERT INTO filings VALUES (50, 0);
INSERT INTO filings VALUES (51, 0);
INSERT INTO filings VALUES (52, 0);
INSERT INTO filings VALUES (53, 0);
INSERT INTO filings VALUES (54, 0);
INSERT INTO filings VALUES (55, 0);
INSERT INTO filings VALUES (56, 0);
INSERT INTO filings VALUES (57, 0);
INSERT INTO filings VALUES (58, 0);
INSERT INTO filings VALUES (59, 0);
INSERT INTO filings VALUES (60, 0);
INSERT INTO filings VALUES (61, 0);
INSERT INTO filings VALUES (62, 0);
INSERT INTO filings VALUES (63, 0);
INSERT INTO finished VALUES (1, 'other', 1, '00dc6acf-ac00-7000-9228-95fe994515d0', '', '', 'obsolete', 1, '', '', 946684800000, 'unwanted', 0, 0, 0, X'D90180B0FDAC8D3780B0FDAC8D3780B0FDAC8D3780B0FDAC8D3710756E77616E7465649F0202A16A8E3A75BE26CE80B0FDAC8D3780B0FDAC8D37106F62736F6C65746510736F6C64206F7574');
INSERT INTO finished VALUES (2, 'other', 2, '00dc6acf-ac00-7001-9766-4b4a7dc2bf99', '', '', 'dismissed', 1, 'bad', '', 946684800000, '', 0, 0, 0, X'D9820280B0FDAC8D3780B0FDAC8D3780B0FDAC8D3780B0FDAC8D37023F02C1ADDEFE21E8990C80B0FDAC8D3780B0FDAC8D37127065726D616E656E7406626164');
INSERT INTO finished VALUES (6, 'other', 6, '00dc6acf-ac00-7005-b7ea-5ecc217301bf', '', '', 'expired', 0, '', '', 946684800000, 'published_late', 0, 0, 0, X'C10980B0FDAC8D3780B0FDAC8D371C7075626C69736865645F6C6174658080F4B1A235');
INSERT INTO finished VALUES (7, 'other', 7, '00dc6acf-ac00-7006-895e-c47b3b1ee73b', '', '', 'obsolete', 0, '', '', 946684800000, 'superseded', 0, 0, 0, X'C181800880B0FDAC8D3780B0FDAC8D3714737570657273656465644830306463366163662D616330302D373030372D393230322D366436323832626636346265');
INSERT INTO finished VALUES (10, 'sms', 10, 'erased', '', '', 'cancelled', 0, '', '', 946684800000, '', 0, 0, 0, X'C18082800180B0FDAC8D3780B0FDAC8D37');
INSERT INTO finished VALUES (11, 'sms', 11, '00dc6acf-ac00-7008-a3ce-2a1fa00bec46', '', '', 'delivered', 2, 'bug', '', 946684800000, 'acked', 0, 0, 0, X'D9812880B0FDAC8D3780B0FDAC8D3780B0FDAC8D3780B0FDAC8D370A61636B6564021E3F022F56434E0C609E9A80B0FDAC8D3780B0FDAC8D37127065726D616E656E74066275671F0451B3A1FBFB11774B80B0FDAC8D3780B0FDAC8D371264656C697665726564');
INSERT INTO finished VALUES (12, 'sms', 12, '00dc6acf-ac00-7009-9f75-53dd82a8b81e', '', '', 'dead', 1, 'bug', '', 946684800000, 'permanent', 0, 0, -3750763034362895579, X'D90380B0FDAC8D3780B0FDAC8D3780B0FDAC8D3780B0FDAC8D37127065726D616E656E74023F0297F1FBA1C403A93E80B0FDAC8D3780B0FDAC8D37127065726D616E656E7406627567');
INSERT INTO finished VALUES (13, 'sms', 13, '00dc6acf-ac00-700a-a9e6-bc8540c78fea', '', '', 'dead', 1, 'bug', '', 946684800000, 'permanent', 0, 0, -3750763034362895579, X'D90380B0FDAC8D3780B0FDAC8D3780B0FDAC8D3780B0FDAC8D37127065726D616E656E74023F02165DE1732692616880B0FDAC8D3780B0FDAC8D37127065726D616E656E7406627567');
INSERT INTO finished VALUES (14, 'sms', 14, '00dc6acf-ac00-700b-a3e7-c9e60be9ffa5', '', '', 'dead', 1, 'bug', '', 946684800000, 'permanent', 0, 0, -3750763034362895579, X'D983802080B0FDAC8D3780B0FDAC8D3780B0FDAC8D3780B0FDAC8D37127065726D616E656E74023F020B7EA65E73705DA880B0FDAC8D3780B0FDAC8D37127065726D616E656E7406627567');
INSERT INTO finished VALUES (17, 'sms', 17, 'imported', '', '', 'dead', 1, 'old', '', 946684800000, 'imported', 0, 0, -3750763034362895579, X'C90180B0FDAC8D3780B0FDAC8D3780B0FDAC8D3710696D706F727465643D0280B0FDAC8D3780B0FDAC8D3710696D706F72746564066F6C64');
INSERT INTO finished VALUES (18, 'wordy', 18, '00dc6acf-ac00-700e-90bc-e87661f9fb3a', '', '', 'delivered', 2, 'error', 'too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long ', 946684800000, 'acked', 0, 0, 0, X'D90380B0FDAC8D3780B0FDAC8D3780B0FDAC8D3780B0FDAC8D370A61636B6564023F02CE392220CB4FA71480B0FDAC8D3780B0FDAC8D37127472616E7369656E740A6572726F721F04CDE2D416E9FF684C80B0FDAC8D3780B0FDAC8D371264656C697665726564');
INSERT INTO ids VALUES (20);
INSERT INTO lines VALUES (1, 'sms/k', 19);
INSERT INTO lines VALUES (2, 'sms/k', 20);
INSERT INTO live VALUES (3, 'other', 3, '00dc6acf-ac00-7002-9044-ac470ff465ec', '', '', 'retrying', 1, 'timeout', 'it''s late', 1, 0, 946735836520, NULL, NULL, NULL, '', '', 0, X'9B820180B0FDAC8D37D0B5D3DD8D3780B0FDAC8D3780B0FDAC8D3702FF04023AF414A735C00AB980B0FDAC8D3780B0FDAC8D37127472616E7369656E740E74696D656F75741269742773206C617465');
INSERT INTO live VALUES (4, 'other', 4, '00dc6acf-ac00-7003-8806-ed76a78b0b1d', '', '', 'retrying', 1, 'busy', '', 1, 0, 946737860932, NULL, NULL, NULL, '', '', 0, X'9B0480B0FDAC8D3788C5CADF8D3780B0FDAC8D3780B0FDAC8D37023F02C5BC910F309F70EA80B0FDAC8D3780B0FDAC8D37127468726F74746C65640862757379');
INSERT INTO live VALUES (5, 'other', 5, '00dc6acf-ac00-7004-a351-1324de9d83e8', '', '', 'paused', 0, '', '', 0, 0, 946684800000, NULL, NULL, NULL, '', '', 0, X'83800280B0FDAC8D3780B0FDAC8D37');
INSERT INTO live VALUES (8, 'other', 8, '00dc6acf-ac00-7007-9202-6d6282bf64be', '', '', 'pending', 0, '', '', 1, 0, 946771200000, NULL, NULL, NULL, '', 'd', 0, X'8380800680B0FDAC8D3780A0B0FF8D37026480B0FDAC8D37');
INSERT INTO live VALUES (19, 'sms', 19, 'first', '', '', 'leased', 1, '', '', 0, 0, NULL, 946688400000, NULL, NULL, '', '', 0, X'9D2080B0FDAC8D3780EAB4B08D3780B0FDAC8D3780B0FDAC8D37026B07020F4F149D1F862D7780B0FDAC8D37');
INSERT INTO live VALUES (20, 'sms', 20, 'second', 'é', '', 'pending', 0, '', '', 0, 0, 946684800000, NULL, NULL, NULL, '', '', 0, X'836080B0FDAC8D3780B0FDAC8D37026B');
INSERT INTO minutes VALUES (15778080, '', 17, 12, 7, 1, 2, 2, 2, 1, 6, 0, 946684800000);
INSERT INTO minutes VALUES (15778080, 'other', 8, 4, 2, 1, 0, 0, 2, 1, 1, 0, 946684800000);
INSERT INTO minutes VALUES (15778080, 'sms', 8, 6, 4, 0, 1, 1, 0, 0, 5, 0, 946684800000);
INSERT INTO minutes VALUES (15778080, 'wordy', 1, 2, 1, 0, 1, 1, 0, 0, 0, 0, 946684800000);
INSERT INTO providers VALUES ('other', '', 0, '{"learner":{"rate":7,"since":"2000-01-01T00:00:00Z","paused_until":"2000-01-01T00:00:05Z","sent_since":"2000-01-01T00:00:05Z","wall_since":"2000-01-01T00:00:00Z","long_waits":1,"asked_until":"2000-01-01T01:00:00Z"},"next_at":"2000-01-01T00:00:00.001Z","news_from":"2000-01-01T00:00:00.001Z","newest_until":"2000-01-01T00:01:10Z","changed_at":"2000-01-01T00:00:00Z"}');
INSERT INTO providers VALUES ('sms', '{"name":"sms","max_in_flight":50,"adaptive":true}', 0, '');
INSERT INTO queue_changes VALUES ('other', 1);
INSERT INTO queue_changes VALUES ('sms', 2);
INSERT INTO queue_changes VALUES ('hook', 3);
INSERT INTO queue_changes VALUES ('wordy', 4);
INSERT INTO queues VALUES ('other', X'7B226E616D65223A226F74686572222C22746F70696373223A5B5D2C2270726F7669646572223A226F74686572222C226C65617365223A22326D222C2274696D656F7574223A223168222C227265747279223A7B226D61785F617474656D707473223A31322C2262617365223A22323468222C226D6178223A22323468222C22676976655F75705F6166746572223A223964222C2262795F636C617373223A7B2262757379223A7B22617474656D707473223A337D7D7D2C226D61785F7265647269766573223A332C226175746F5F72656472697665223A7B22636C6173736573223A5B22627567225D2C2277616974223A22323468222C226C696D6974223A3130302C226D61785F7065725F64656C6976657279223A327D2C226F6E5F756E6B6E6F776E223A227265747279222C226F6E5F646561645F68656164223A22636F6E74696E7565222C22726574656E74696F6E223A22333064222C22616C65727473223A7B22646561646C696E655F77697468696E223A22326D222C226F6C646573745F647565223A2231356D222C22646C715F6465707468223A3130302C22646C715F616765223A223168222C2270726F76696465725F646F776E223A22316D222C226E6F5F776F726B6572223A22326D222C227265736F6C76655F6166746572223A22356D227D7D', 0, 0, 0, 0, 'other', 0);
INSERT INTO queues VALUES ('sms', X'7B226E616D65223A22736D73222C22746F70696373223A5B22742E2A225D2C2270726F7669646572223A22736D73222C226C65617365223A223168222C2274696D656F7574223A223168222C227265747279223A7B226D61785F617474656D707473223A31322C2262617365223A223273222C226D6178223A2231356D222C22676976655F75705F6166746572223A22323468227D2C226D61785F7265647269766573223A332C226F6E5F756E6B6E6F776E223A227265747279222C226F6E5F646561645F68656164223A22636F6E74696E7565222C22726574656E74696F6E223A22333064222C22616C65727473223A7B22646561646C696E655F77697468696E223A22326D222C226F6C646573745F647565223A2231356D222C22646C715F6465707468223A312C22646C715F616765223A223168222C2270726F76696465725F646F776E223A22316D222C226E6F5F776F726B6572223A22326D222C227265736F6C76655F6166746572223A22356D227D7D', 0, 0, 0, 0, 'sms', 0);
INSERT INTO queues VALUES ('hook', X'7B226E616D65223A22686F6F6B222C22746F70696373223A5B5D2C2270726F7669646572223A22686F6F6B222C226C65617365223A22326D222C2274696D656F7574223A223168222C227265747279223A7B226D61785F617474656D707473223A31322C2262617365223A223273222C226D6178223A2231356D222C22676976655F75705F6166746572223A22323468227D2C226D61785F7265647269766573223A332C226F6E5F756E6B6E6F776E223A227265747279222C226F6E5F646561645F68656164223A22636F6E74696E7565222C22726574656E74696F6E223A22333064222C22616C65727473223A7B22646561646C696E655F77697468696E223A22326D222C226F6C646573745F647565223A2231356D222C22646C715F6465707468223A3130302C22646C715F616765223A223168222C2270726F76696465725F646F776E223A22316D222C226E6F5F776F726B6572223A22326D222C227265736F6C76655F6166746572223A22356D227D2C2270757368223A7B22776562686F6F6B223A7B2275726C223A2268747470733A2F2F6578616D706C652E746573742F222C2273656372657473223A5B2277687365635F6D75635977336B6545526A4C586F58324270637A505151534448326D664C687938554A753236335A7063493D225D2C2274696D656F7574223A22313573227D7D7D', 0, 0, 1, 0, 'hook', 0);
INSERT INTO queues VALUES ('wordy', X'7B226E616D65223A22776F726479222C22746F70696373223A5B5D2C2270726F7669646572223A22776F726479222C226C65617365223A22326D222C2274696D656F7574223A223168222C227265747279223A7B226D61785F617474656D707473223A31322C2262617365223A223273222C226D6178223A2231356D222C22676976655F75705F6166746572223A22323468227D2C226D61785F7265647269766573223A332C226F6E5F756E6B6E6F776E223A227265747279222C226F6E5F646561645F68656164223A22636F6E74696E7565222C22726574656E74696F6E223A22333064222C22616C65727473223A7B22646561646C696E655F77697468696E223A22326D222C226F6C646573745F647565223A2231356D222C22646C715F6465707468223A3130302C22646C715F616765223A223168222C2270726F76696465725F646F776E223A22316D222C226E6F5F776F726B6572223A22326D222C227265736F6C76655F6166746572223A22356D227D7D', 0, 0, 0, 0, 'wordy', 0);
INSERT INTO redrive_counts VALUES (15, 'delivered', 0, 1);
INSERT INTO redrives VALUES (15, 'done', 'sms', 0, 'it is fixed', X'7B2273656C6563746F72223A7B7D2C226C696D6974223A312C226D6F7265223A747275652C22706C616E6E65645F6279223A2261646D696E222C22636C6173736573223A7B22627567223A317D2C226D617962655F73656E74223A302C2272656675736564223A7B22726564726976655F6C696D6974223A302C22706173745F646561646C696E65223A307D7D', X'7B7D', 1, 'admin', 946684800000, 'running', '', 1, 0, 0, 946684800000, NULL);
INSERT INTO redrives VALUES (16, 'plan', 'sms', 0, 'it is fixed', X'7B2273656C6563746F72223A7B7D2C226C696D6974223A322C226D6F7265223A747275652C22706C616E6E65645F6279223A2261646D696E222C22636C6173736573223A7B22627567223A327D2C226D617962655F73656E74223A302C2272656675736564223A7B22726564726976655F6C696D6974223A302C22706173745F646561646C696E65223A307D7D', X'7B7D', 2, 'admin', 946684800000, 'planned', '', 0, 0, 0, 946771200000, 946771200000);
INSERT INTO reknock VALUES (2);
INSERT INTO results VALUES (18, 3783240439555743, X'31');
INSERT INTO running VALUES ('other', 'pulled', 0, 0);
INSERT INTO running VALUES ('sms', 'pulled', 0, 1);
INSERT INTO running VALUES ('wordy', 'pulled', 0, 0);
INSERT INTO schedules VALUES ('yearly', '{"name":"yearly","cron":"0 0 1 12 *","timezone":"UTC","queues":["sms"],"missed":"latest"}', 0, 0, 975628800000, 946684800000, NULL, 0, NULL, NULL, '', 282934636776115, X'5B315D');
INSERT INTO selections VALUES (16, 0, '[{"id":12,"attempts":1},{"id":13,"attempts":1}]');
INSERT INTO sessions VALUES ('1aa0ed96f1d4550a891954d30f191037367b955a3acb49f66be7e3433a063434', 'admin', '386ebe7308d400b7fb9f1676c068126e3465268160afa3fe5ddb90d3d2046a06', 946771800000);
INSERT INTO subscriptions VALUES ('t', 'sms', 't.*');
INSERT INTO tokens VALUES ('worker', '79235be07a959d409ec3275228dd9faa71675dab6ec25a20b9ba0ea8b39ca759', X'7B226E616D65223A22776F726B6572222C2273636F706573223A5B22776F726B225D7D', 'admin', 946685400000);
