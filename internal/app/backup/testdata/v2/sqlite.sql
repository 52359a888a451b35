PRAGMA application_id = 1382772331;
CREATE TABLE alerts (
    queue      TEXT NOT NULL,
    rule       TEXT NOT NULL,
    since      INTEGER NOT NULL,
    fired      INTEGER NOT NULL,
    published  INTEGER NOT NULL, -- its firing was, and so its end will be
    calm_since INTEGER, -- while the rule does not hold
    n          INTEGER NOT NULL,
    text       TEXT NOT NULL, seen_at INTEGER,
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
, tenant TEXT NOT NULL DEFAULT '') STRICT;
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
CREATE TABLE deduplication (
    name        TEXT PRIMARY KEY,
    event_id    TEXT NOT NULL,
    delivery_id INTEGER NOT NULL,
    ends_at     INTEGER NOT NULL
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
    metadata_checksum INTEGER NOT NULL, -- the same of headers followed by attributes
    headers      TEXT NOT NULL,    -- a JSON object of text, or empty
    attributes   TEXT NOT NULL,    -- JSON, of a broker's message: all but its body, as its connector wrote it. Otherwise empty
    payload      BLOB NOT NULL     -- last, so that reading the rest never walks its overflow pages. An erase empties these five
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
    replace_key   TEXT NOT NULL,
    visible_at    INTEGER,          -- while it is dead, from when an SQS client can receive it
    record        BLOB NOT NULL
) STRICT;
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
, deleting INTEGER NOT NULL DEFAULT 0, pacer TEXT NOT NULL DEFAULT '', dead_letter_queue TEXT NOT NULL DEFAULT '', created_at INTEGER, changed_at INTEGER) STRICT;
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
, tenant TEXT NOT NULL DEFAULT '', late INTEGER NOT NULL DEFAULT 0, spread TEXT NOT NULL DEFAULT '') STRICT;
CREATE TABLE reknock (schema_version INTEGER NOT NULL) STRICT;
CREATE TABLE removed_events (
    letter TEXT NOT NULL,
    seq    INTEGER NOT NULL,
    PRIMARY KEY (letter, seq)
) STRICT, WITHOUT ROWID;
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
CREATE TABLE tokens (
    name       TEXT PRIMARY KEY,
    digest     TEXT NOT NULL UNIQUE, -- SHA-256 of the secret, in hex
    granted    BLOB NOT NULL,        -- JSON as token/create takes it
    created_by TEXT NOT NULL,
    created_at INTEGER NOT NULL
, expires_at INTEGER) STRICT;
CREATE INDEX audit_by_action ON audit (action);
CREATE INDEX audit_by_delivery ON audit (delivery_id) WHERE delivery_id <> 0;
CREATE INDEX audit_by_event ON audit (event_id) WHERE event_id <> '';
CREATE INDEX audit_by_queue ON audit (queue);
CREATE INDEX audit_by_redrive ON audit (redrive_id) WHERE redrive_id <> '';
CREATE INDEX audit_by_schedule ON audit (schedule) WHERE schedule <> '';
CREATE INDEX deduplication_by_end ON deduplication (ends_at);
CREATE TRIGGER digest_goes_with_event AFTER DELETE ON events BEGIN
    INSERT INTO removed_events SELECT substr(old.digest, 1, 1), old.seq
        WHERE old.seq > 0 AND NOT EXISTS (SELECT 1 FROM digests WHERE digest = old.digest AND seq = old.seq);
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
CREATE INDEX finished_by_tenant ON finished (id / 4096, tenant) WHERE tenant <> '';
CREATE INDEX finished_dead ON finished (queue, finished_at, id, class, maybe_sent, error_digest) WHERE state = 'dead';
CREATE INDEX finished_dead_anywhere ON finished (finished_at, id, queue, error_digest) WHERE state = 'dead';
CREATE INDEX finished_dead_by_tenant ON finished (tenant, finished_at, id, queue) WHERE state = 'dead' AND tenant <> '';
CREATE INDEX finished_dead_groups ON finished (queue, class, error_digest, finished_at, maybe_sent) WHERE state = 'dead';
CREATE INDEX finished_dead_visible ON finished (queue, visible_at) WHERE state = 'dead';
CREATE INDEX finished_ended ON finished (queue, finished_at) WHERE state <> 'dead';
CREATE INDEX finished_replaceable ON finished (replace_key, queue) WHERE state = 'dead' AND replace_key <> '';
CREATE INDEX flows_held ON flows (queue) WHERE held;
CREATE INDEX flows_ready ON flows (queue, tier, ready_at, round) WHERE tenant <> '' AND ready_at IS NOT NULL;
CREATE INDEX lines_in_order ON lines (line);
CREATE INDEX live_by_entity ON live (entity) WHERE entity <> '';
CREATE INDEX live_by_flow ON live (tenant, tier, queue, due_at) WHERE tenant <> '' OR lease_until IS NULL;
CREATE INDEX live_by_request ON live (queue, request_id) WHERE tier < 1;
CREATE INDEX live_deadlines ON live (queue, deadline, risk_at) WHERE deadline IS NOT NULL;
CREATE INDEX live_debounced ON live (debounce_key, queue) WHERE debounce_key <> '';
CREATE INDEX live_due ON live (queue, due_at) WHERE tier > 0 AND state <> 'leased';
CREATE INDEX live_expiring ON live (deadline) WHERE deadline IS NOT NULL AND lease_until IS NULL;
CREATE INDEX live_leases ON live (lease_until) WHERE lease_until IS NOT NULL;
CREATE INDEX live_paused ON live (queue, id) WHERE state = 'paused';
CREATE INDEX live_replaceable ON live (replace_key, queue) WHERE replace_key <> '';
CREATE INDEX minutes_by_queue ON minutes (queue, minute);
CREATE INDEX queues_by_dead_letter_queue ON queues (dead_letter_queue, name) WHERE dead_letter_queue <> '';
CREATE INDEX queues_by_provider ON queues (provider, name);
CREATE INDEX queues_gone ON queues (name) WHERE gone;
CREATE INDEX redrives_automatic ON redrives (queue) WHERE automatic;
CREATE INDEX redrives_to_look_at ON redrives (look_at) WHERE look_at IS NOT NULL;
CREATE INDEX schedules_due ON schedules (next_at) WHERE NOT paused;
CREATE INDEX schedules_in_trouble ON schedules (name) WHERE problem <> '';
CREATE INDEX schedules_planned ON schedules (planned_at) WHERE NOT paused;
CREATE INDEX subscriptions_by_queue ON subscriptions (queue);
CREATE INDEX tenants_by_provider ON tenants (provider, name);
CREATE INDEX tenants_in_trouble ON tenants (provider, name) WHERE paused OR health <> 'healthy';
CREATE INDEX tenants_to_forget ON tenants (forget_at) WHERE forget_at IS NOT NULL;
INSERT INTO alerts VALUES ('sms', 'dlq_depth', 946684803000, 1, 1, NULL, 4, 'Queue sms: 4 dead. See: reknock dlq groups sms', NULL);
INSERT INTO audit VALUES (1, 946684800000, 'admin', 'set', '', 'created', 'auto_redrive.classes from none to ["bug"]; auto_redrive.limit from none to 100; auto_redrive.max_per_delivery from none to 2; auto_redrive.wait from none to 24h; retry.base from 2s to 24h; retry.by_class.busy.attempts from none to 3; retry.give_up_after from 24h to 9d; retry.max from 15m to 24h', 'other', '', '', '', '', '', 0, '', 0, NULL, '');
INSERT INTO audit VALUES (2, 946684800000, 'admin', 'pause', 'r', 'paused', '', 'other', '00dc6acf-ac00-7004-9cf5-48d7889fda73', '', '', '', '', 5, 'pending', 0, NULL, '');
INSERT INTO audit VALUES (3, 946684800000, 'admin', 'dismiss', 'r', 'dismissed', '', 'other', '00dc6acf-ac00-7001-8616-bcce31bca971', '', '', '', '', 2, 'dead', 1, 946684800000, '');
INSERT INTO audit VALUES (4, 946684800000, 'admin', 'set', '', 'created', 'alerts.dlq_depth from 100 to 1; lease from 2m to 1h; topics from [] to ["t.*"]', 'sms', '', '', '', '', '', 0, '', 0, NULL, '');
INSERT INTO audit VALUES (5, 946684800000, 'admin', 'set', '', 'created', 'push.webhook.secrets; push.webhook.timeout; push.webhook.url', 'hook', '', '', '', '', '', 0, '', 0, NULL, '');
INSERT INTO audit VALUES (6, 946684800000, 'admin', 'set', '', 'changed', 'max_in_flight from none to 50', '', '', '', 'sms', '', '', 0, '', 0, NULL, '');
INSERT INTO audit VALUES (7, 946684800000, 'admin', 'set', '', 'changed', 'burst from none to 9; rate from none to 5000/s; weight from 1 to 2', '', '', '', 'sms', '', '', 0, '', 0, NULL, 'acme');
INSERT INTO audit VALUES (8, 946684800000, 'admin', 'set', '', 'created', 'cron from none to 0 0 1 12 *; missed from none to latest; overlap from none to allow; queues from none to ["sms"]; timezone from none to UTC', '', '', '', '', '', 'yearly', 0, '', 0, NULL, '');
INSERT INTO audit VALUES (9, 946684800000, 'admin', 'erase', 'asked', 'cancelled', '', 'sms', 'erased', '', '', '', '', 11, 'pending', 0, NULL, '');
INSERT INTO audit VALUES (10, 946684800000, 'admin', 'erase', 'asked', 'erased', '', '', 'erased', '', '', '', '', 0, '', 0, NULL, '');
INSERT INTO audit VALUES (11, 946684800000, 'admin', 'redrive', 'it is fixed', 'retrying', '', 'sms', '00dc6acf-ac00-7009-a0d8-39b4b1e6d05e', 'done', '', '', '', 12, 'dead', 1, 946684800000, 'small');
INSERT INTO audit VALUES (12, 946684800000, 'admin', 'correct', 'r', 'corrected', '', 'sms', '00dc6acf-ac00-700c-9581-c3d28d1e6116', '', '', '', '', 15, 'dead', 1, 946684800000, 'small');
INSERT INTO audit VALUES (13, 946684800000, 'admin', 'import', 'moved', 'dead', '', 'sms', 'imported', '', '', '', '', 18, '', 1, NULL, '');
INSERT INTO audit VALUES (14, 946684800000, 'admin', 'set', '', 'created', '', 'wordy', '', '', '', '', '', 0, '', 0, NULL, '');
INSERT INTO audit VALUES (15, 946684800000, 'admin', 'replay', 'r', 'retrying', '', 'wordy', '00dc6acf-ac00-700f-ac4d-14a27cfa2f94', '', '', '', '', 19, 'retrying', 1, NULL, '');
INSERT INTO audit VALUES (16, 946685400000, 'admin', 'create', '', 'created', 'scopes [work] on all queues', '', '', '', '', 'worker', '', 0, '', 0, NULL, '');
INSERT INTO corrections VALUES (15, 3032424788169915, X'226D656E64656422');
INSERT INTO counts VALUES ('other', 'dead', 0, 0);
INSERT INTO counts VALUES ('other', 'dismissed', 0, 1);
INSERT INTO counts VALUES ('other', 'expired', 0, 1);
INSERT INTO counts VALUES ('other', 'leased', 0, 0);
INSERT INTO counts VALUES ('other', 'obsolete', 0, 2);
INSERT INTO counts VALUES ('other', 'paused', 0, 1);
INSERT INTO counts VALUES ('other', 'pending', 0, 2);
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
INSERT INTO details VALUES (19, 1, 'too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long ', '', '', '', '');
INSERT INTO effect_uses VALUES (20, 'sms charge', 'dlv_20.1.1wyxg13orgw7t');
INSERT INTO effects VALUES ('sms charge', 'dlv_20.1.1wyxg13orgw7t', 0, 0, X'');
INSERT INTO events VALUES (1, 1, '00dc6acf-ac00-7000-b9eb-af775c7bf72d', 'QKII2w0isi5r4htb', '', '', '', '', 1, '[{"id":1,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, 0, '', '', X'31');
INSERT INTO events VALUES (2, 2, '00dc6acf-ac00-7001-8616-bcce31bca971', 't67eMeSqMMSgLzRl', '', '', '', '', 1, '[{"id":2,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, 0, '', '', X'31');
INSERT INTO events VALUES (3, 3, '00dc6acf-ac00-7002-98d4-01501c8fdabf', 'T2xsoLW8A4eq1pMX', '', '', '', '', 1, '[{"id":3,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, 0, '', '', X'31');
INSERT INTO events VALUES (4, 4, '00dc6acf-ac00-7003-a4ec-6970531f3832', 'E7UHanibj-77EyD6', '', '', '', '', 1, '[{"id":4,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, 0, '', '', X'31');
INSERT INTO events VALUES (5, 5, '00dc6acf-ac00-7004-9cf5-48d7889fda73', 'VjCyt5UHDiC2bThx', '', '', '', '', 1, '[{"id":5,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, 0, '', '', X'31');
INSERT INTO events VALUES (6, 6, '00dc6acf-ac00-7005-a595-cd11bb283188', 'V61yKJnlGg9LXC5f', '', '', '', '', 1, '[{"id":6,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, 4242033459777890, '{"locale":"é"}', '', X'31');
INSERT INTO events VALUES (7, 7, '00dc6acf-ac00-7006-8b56-03a54b6de937', 'KKzshko936bYypnH', '', '', 'acme', '', 1, '[{"id":7,"queue":"other"}]', 946684800000, 946771200000, 3783240439555743, 0, '', '', X'31');
INSERT INTO events VALUES (8, 8, '00dc6acf-ac00-7007-84be-2c346d493131', 'OgSMTrTgN5HFCjwU', '', '', '', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 1, '[{"id":8,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, 0, '', '', X'31');
INSERT INTO events VALUES (9, 9, '00dc6acf-ac00-7008-a239-187f04e3e0db', 'xLueRCzU2lHk6g_E', '', '', '', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 1, '[{"id":9,"queue":"other"}]', 946684800000, 946684800000, 3783240439555743, 0, '', '', X'31');
INSERT INTO events VALUES (10, 10, 'unrouted', 'DG3Vm8b0C3XSuti4', 'nobody', '', '', '', 0, '[]', 946684800000, 946684800000, 3375077322127629, 0, '', '', X'30');
INSERT INTO events VALUES (11, 11, 'erased', 'Hdn7YSqsMezNsWkK', 't.a', '', '', '', 0, '[{"id":11,"queue":"sms"}]', 946684800000, 946684800000, 0, 0, '', '', X'');
INSERT INTO events VALUES (12, 12, '00dc6acf-ac00-7009-a0d8-39b4b1e6d05e', 'bKoYMPml4vEzcqci', '', '', 'small', '', 1, '[{"id":12,"queue":"sms"}]', 946684800000, 946684800000, 3783240439555743, 0, '', '', X'31');
INSERT INTO events VALUES (13, 13, '00dc6acf-ac00-700a-b0fc-87535df133b2', 'O4wnHX0l-ZpK1E-x', '', '', 'small', '', 1, '[{"id":13,"queue":"sms"}]', 946684800000, 946684800000, 3783240439555743, 0, '', '', X'31');
INSERT INTO events VALUES (14, 14, '00dc6acf-ac00-700b-a148-7ccf766ba1ee', 'MdoGFxuHNOTZ_mYx', '', '', 'small', '', 1, '[{"id":14,"queue":"sms"}]', 946684800000, 946684800000, 3783240439555743, 0, '', '', X'31');
INSERT INTO events VALUES (15, 15, '00dc6acf-ac00-700c-9581-c3d28d1e6116', 'zaM0hIycnvCceAh5', '', '', 'small', '', 1, '[{"id":15,"queue":"sms"}]', 946684800000, 946684800000, 3783240439555743, 0, '', '', X'31');
INSERT INTO events VALUES (18, 18, 'imported', 'X1Qie3T7undDxHzS', '', '', '', '', 1, '[{"id":18,"queue":"sms"}]', 946684800000, 946684800000, 3783240439555743, 0, '', '', X'31');
INSERT INTO events VALUES (19, 19, '00dc6acf-ac00-700f-ac4d-14a27cfa2f94', 'W-27Vvd4wSfOWF7P', '', '', '', '', 1, '[{"id":19,"queue":"wordy"}]', 946684800000, 946684800000, 3783240439555743, 0, '', '', X'31');
INSERT INTO events VALUES (20, 20, 'first', 'p5N7ZLjKpY8Dchu2', 't.a', '', '', '', 0, '[{"id":20,"queue":"sms"}]', 946684800000, 946684800000, 3783240439555743, 0, '', '', X'31');
INSERT INTO events VALUES (21, 21, 'second', 'FjZ6rLZ6SgF8jair', 't.a', 'é', 'acme', '', 0, '[{"id":21,"queue":"sms"}]', 946684800000, 946684800000, 8286793995135745, 3272648472452324, '{"locale":"é\n"}', '', X'7B227A223A393030373139393235343734303939332C202261223A312E31302C0D0A09227A223A223CC3A9F09F98803E5C75303065395C75643830305C7530303030E280A8227D');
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
INSERT INTO finished VALUES (1, 'other', 1, '00dc6acf-ac00-7000-b9eb-af775c7bf72d', '', '', 'obsolete', 1, '', '', 946684800000, 'unwanted', 0, 0, 0, '', NULL, X'D90180B0FDAC8D3780B0FDAC8D3780B0FDAC8D3780B0FDAC8D3710756E77616E7465649F0202B9305F407E82C6B380B0FDAC8D3780B0FDAC8D37106F62736F6C65746510736F6C64206F7574');
INSERT INTO finished VALUES (2, 'other', 2, '00dc6acf-ac00-7001-8616-bcce31bca971', '', '', 'dismissed', 1, 'bad', '', 946684800000, '', 0, 0, 0, '', NULL, X'D9820280B0FDAC8D3780B0FDAC8D3780B0FDAC8D3780B0FDAC8D37023F02D80E3D4355F1EA7980B0FDAC8D3780B0FDAC8D37127065726D616E656E7406626164');
INSERT INTO finished VALUES (6, 'other', 6, '00dc6acf-ac00-7005-a595-cd11bb283188', '', '', 'expired', 0, '', '', 946684800000, 'published_late', 0, 0, 0, '', NULL, X'C10980B0FDAC8D3780B0FDAC8D371C7075626C69736865645F6C6174658080F4B1A235');
INSERT INTO finished VALUES (8, 'other', 8, '00dc6acf-ac00-7007-84be-2c346d493131', '', '', 'obsolete', 0, '', '', 946684800000, 'superseded', 0, 0, 0, '', NULL, X'C181800880B0FDAC8D3780B0FDAC8D3714737570657273656465644830306463366163662D616330302D373030382D613233392D313837663034653365306462');
INSERT INTO finished VALUES (11, 'sms', 11, 'erased', '', '', 'cancelled', 0, '', '', 946684800000, '', 0, 0, 0, '', NULL, X'C18082800180B0FDAC8D3780B0FDAC8D37');
INSERT INTO finished VALUES (12, 'sms', 12, '00dc6acf-ac00-7009-a0d8-39b4b1e6d05e', '', 'small', 'delivered', 2, 'bug', '', 946684800000, 'acked', 0, 0, 0, '', NULL, X'D9812880B0FDAC8D3780B0FDAC8D3780B0FDAC8D3780B0FDAC8D370A61636B656402203F02543922581C50331180B0FDAC8D3780B0FDAC8D37127065726D616E656E74066275671F0413DB380C856A94BF80B0FDAC8D3780B0FDAC8D371264656C697665726564');
INSERT INTO finished VALUES (13, 'sms', 13, '00dc6acf-ac00-700a-b0fc-87535df133b2', '', 'small', 'dead', 1, 'bug', '', 946684800000, 'permanent', 0, 0, 154601154609684, '', 946684800000, X'D90380B0FDAC8D3780B0FDAC8D3780B0FDAC8D3780B0FDAC8D37127065726D616E656E74023F02265F64EAC21833E980B0FDAC8D3780B0FDAC8D37127065726D616E656E7406627567');
INSERT INTO finished VALUES (14, 'sms', 14, '00dc6acf-ac00-700b-a148-7ccf766ba1ee', '', 'small', 'dead', 1, 'bug', '', 946684800000, 'permanent', 0, 0, 154601154609684, '', 946684800000, X'D90380B0FDAC8D3780B0FDAC8D3780B0FDAC8D3780B0FDAC8D37127065726D616E656E74023F021CADFBA3223E32AC80B0FDAC8D3780B0FDAC8D37127065726D616E656E7406627567');
INSERT INTO finished VALUES (15, 'sms', 15, '00dc6acf-ac00-700c-9581-c3d28d1e6116', '', 'small', 'dead', 1, 'bug', '', 946684800000, 'permanent', 0, 0, 154601154609684, '', 946684800000, X'D98380A0801480B0FDAC8D3780B0FDAC8D3780B0FDAC8D3780B0FDAC8D37127065726D616E656E7402023F028904126ADB7F1CDF80B0FDAC8D3780B0FDAC8D37127065726D616E656E7406627567');
INSERT INTO finished VALUES (18, 'sms', 18, 'imported', '', '', 'dead', 1, 'old', '', 946684800000, 'imported', 0, 0, 173398387477399, '', 946684800000, X'C90180B0FDAC8D3780B0FDAC8D3780B0FDAC8D3710696D706F727465643D0280B0FDAC8D3780B0FDAC8D3710696D706F72746564066F6C64');
INSERT INTO finished VALUES (19, 'wordy', 19, '00dc6acf-ac00-700f-ac4d-14a27cfa2f94', '', '', 'delivered', 2, 'error', 'too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long too long ', 946684800000, 'acked', 0, 0, 0, '', NULL, X'D98380800880B0FDAC8D3780B0FDAC8D3780B0FDAC8D3780B0FDAC8D370A61636B6564023F02D9FA86AF8F10002D80B0FDAC8D3780B0FDAC8D37127472616E7369656E740A6572726F721F042C14BCDAF6FA748180B0FDAC8D3780B0FDAC8D371264656C697665726564');
INSERT INTO flows VALUES ('acme', 'other', 1, 946771200000, 0, 0, 0, 946684800000);
INSERT INTO ids VALUES (21);
INSERT INTO lines VALUES (1, 'sms/k', 20);
INSERT INTO lines VALUES (2, 'sms/k', 21);
INSERT INTO live VALUES (3, 'other', 3, '00dc6acf-ac00-7002-98d4-01501c8fdabf', '', '', 'retrying', 1, 'timeout', 'it''s late', 3, 946757844071, NULL, NULL, NULL, '', '', '', 0, X'9B820180B0FDAC8D37CEF1D1F28D3780B0FDAC8D3780B0FDAC8D3702FF04028814D7B9EB3754F480B0FDAC8D3780B0FDAC8D37127472616E7369656E740E74696D656F75741269742773206C617465');
INSERT INTO live VALUES (4, 'other', 4, '00dc6acf-ac00-7003-a4ec-6970531f3832', '', '', 'retrying', 1, 'busy', '', 3, 946736823140, NULL, NULL, NULL, '', '', '', 0, X'9B0480B0FDAC8D37C8EDCBDE8D3780B0FDAC8D3780B0FDAC8D3702BF4002F07B3DD153191C3F80B0FDAC8D3780B0FDAC8D37127468726F74746C6564086275737980EAB4B08D37');
INSERT INTO live VALUES (5, 'other', 5, '00dc6acf-ac00-7004-9cf5-48d7889fda73', '', '', 'paused', 0, '', '', 0, 946684800000, NULL, NULL, NULL, '', '', '', 0, X'83800280B0FDAC8D3780B0FDAC8D37');
INSERT INTO live VALUES (7, 'other', 7, '00dc6acf-ac00-7006-8b56-03a54b6de937', '', 'acme', 'pending', 0, '', '', 1, 946771200000, NULL, NULL, NULL, '', '', '', 0, X'831080B0FDAC8D3780A0B0FF8D3702');
INSERT INTO live VALUES (9, 'other', 9, '00dc6acf-ac00-7008-a239-187f04e3e0db', '', '', 'pending', 0, '', '', 3, 946771200000, NULL, NULL, NULL, '', 'd', '', 0, X'8380800680B0FDAC8D3780A0B0FF8D37026480B0FDAC8D37');
INSERT INTO live VALUES (20, 'sms', 20, 'first', '', '', 'leased', 1, '', '', -1, NULL, 946688400000, NULL, NULL, '', '', '', 0, X'9D2080B0FDAC8D3780EAB4B08D3780B0FDAC8D3780B0FDAC8D37026B07027DFB787CB82ED21980B0FDAC8D37');
INSERT INTO live VALUES (21, 'sms', 21, 'second', 'é', 'acme', 'pending', 0, '', '', 0, 946684800000, NULL, NULL, NULL, '', '', '', 0, X'837080B0FDAC8D3780B0FDAC8D3704026B');
INSERT INTO minutes VALUES (15778080, '', 18, 12, 7, 1, 2, 2, 2, 1, 6, 0, 946684800000);
INSERT INTO minutes VALUES (15778080, 'other', 9, 4, 2, 1, 0, 0, 2, 1, 1, 0, 946684800000);
INSERT INTO minutes VALUES (15778080, 'sms', 8, 6, 4, 0, 1, 1, 0, 0, 5, 0, 946684800000);
INSERT INTO minutes VALUES (15778080, 'wordy', 1, 2, 1, 0, 1, 1, 0, 0, 0, 0, 946684800000);
INSERT INTO providers VALUES ('other', '', 0, '{"learner":{"rate":7,"since":"2000-01-01T00:00:00Z","paused_until":"2000-01-01T00:00:05Z","sent_since":"2000-01-01T00:00:05Z","wall_since":"2000-01-01T00:00:00Z","long_waits":1,"asked_until":"2000-01-01T01:00:00Z"},"tolerance":{"calls":1,"throttles":1,"failed_at":"2000-01-01T00:00:00Z"},"next_at":"2000-01-01T00:00:00.001Z","news_from":"2000-01-01T00:00:00.001Z","newest_until":"2000-01-01T00:01:10Z","changed_at":"2000-01-01T00:00:00Z"}');
INSERT INTO providers VALUES ('sms', '{"name":"sms","max_in_flight":50,"adaptive":true}', 0, '');
INSERT INTO queue_changes VALUES ('other', 1);
INSERT INTO queue_changes VALUES ('sms', 2);
INSERT INTO queue_changes VALUES ('hook', 3);
INSERT INTO queue_changes VALUES ('wordy', 4);
INSERT INTO queues VALUES ('other', X'7B226E616D65223A226F74686572222C22746F70696373223A5B5D2C2270726F7669646572223A226F74686572222C226C65617365223A22326D222C2274696D656F7574223A223168222C227265747279223A7B226D61785F617474656D707473223A31322C2262617365223A22323468222C226D6178223A22323468222C22676976655F75705F6166746572223A223964222C2262795F636C617373223A7B2262757379223A7B22617474656D707473223A337D7D7D2C226D61785F7265647269766573223A332C226175746F5F72656472697665223A7B22636C6173736573223A5B22627567225D2C2277616974223A22323468222C226C696D6974223A3130302C226D61785F7065725F64656C6976657279223A327D2C226F6E5F756E6B6E6F776E223A227265747279222C226F6E5F646561645F68656164223A22636F6E74696E7565222C22726574656E74696F6E223A22333064222C22616C65727473223A7B22646561646C696E655F77697468696E223A22326D222C226F6C646573745F647565223A2231356D222C22646C715F6465707468223A3130302C22646C715F616765223A223168222C2270726F76696465725F646F776E223A22316D222C226E6F5F776F726B6572223A22326D222C227265736F6C76655F6166746572223A22356D227D7D', 0, 0, 0, 0, 'other', 0, '', '', 946684800000, 946684800000);
INSERT INTO queues VALUES ('sms', X'7B226E616D65223A22736D73222C22746F70696373223A5B22742E2A225D2C2270726F7669646572223A22736D73222C226C65617365223A223168222C2274696D656F7574223A223168222C227265747279223A7B226D61785F617474656D707473223A31322C2262617365223A223273222C226D6178223A2231356D222C22676976655F75705F6166746572223A22323468227D2C226D61785F7265647269766573223A332C226F6E5F756E6B6E6F776E223A227265747279222C226F6E5F646561645F68656164223A22636F6E74696E7565222C22726574656E74696F6E223A22333064222C22616C65727473223A7B22646561646C696E655F77697468696E223A22326D222C226F6C646573745F647565223A2231356D222C22646C715F6465707468223A312C22646C715F616765223A223168222C2270726F76696465725F646F776E223A22316D222C226E6F5F776F726B6572223A22326D222C227265736F6C76655F6166746572223A22356D227D7D', 0, 0, 0, 0, 'sms', 0, '', '', 946684800000, 946684800000);
INSERT INTO queues VALUES ('hook', X'7B226E616D65223A22686F6F6B222C22746F70696373223A5B5D2C2270726F7669646572223A22686F6F6B222C226C65617365223A22326D222C2274696D656F7574223A223168222C227265747279223A7B226D61785F617474656D707473223A31322C2262617365223A223273222C226D6178223A2231356D222C22676976655F75705F6166746572223A22323468227D2C226D61785F7265647269766573223A332C226F6E5F756E6B6E6F776E223A227265747279222C226F6E5F646561645F68656164223A22636F6E74696E7565222C22726574656E74696F6E223A22333064222C22616C65727473223A7B22646561646C696E655F77697468696E223A22326D222C226F6C646573745F647565223A2231356D222C22646C715F6465707468223A3130302C22646C715F616765223A223168222C2270726F76696465725F646F776E223A22316D222C226E6F5F776F726B6572223A22326D222C227265736F6C76655F6166746572223A22356D227D2C2270757368223A7B22776562686F6F6B223A7B2275726C223A2268747470733A2F2F6578616D706C652E746573742F222C2273656372657473223A5B2277687365635F746939774B524351536973576A4B4E2B484F45644D63506C4B3656797461505865796C517654644C77696F3D225D2C2274696D656F7574223A22313573227D7D7D', 0, 0, 1, 0, 'hook', 0, '', '', 946684800000, 946684800000);
INSERT INTO queues VALUES ('wordy', X'7B226E616D65223A22776F726479222C22746F70696373223A5B5D2C2270726F7669646572223A22776F726479222C226C65617365223A22326D222C2274696D656F7574223A223168222C227265747279223A7B226D61785F617474656D707473223A31322C2262617365223A223273222C226D6178223A2231356D222C22676976655F75705F6166746572223A22323468227D2C226D61785F7265647269766573223A332C226F6E5F756E6B6E6F776E223A227265747279222C226F6E5F646561645F68656164223A22636F6E74696E7565222C22726574656E74696F6E223A22333064222C22616C65727473223A7B22646561646C696E655F77697468696E223A22326D222C226F6C646573745F647565223A2231356D222C22646C715F6465707468223A3130302C22646C715F616765223A223168222C2270726F76696465725F646F776E223A22316D222C226E6F5F776F726B6572223A22326D222C227265736F6C76655F6166746572223A22356D227D7D', 0, 0, 0, 0, 'wordy', 0, '', '', 946684800000, 946684800000);
INSERT INTO redrive_counts VALUES (16, 'delivered', 0, 1);
INSERT INTO redrives VALUES (16, 'done', 'sms', 0, 'it is fixed', X'7B2273656C6563746F72223A7B7D2C226C696D6974223A312C226D6F7265223A747275652C22706C616E6E65645F6279223A2261646D696E222C22706C616E6E65645F666F72223A226974206973206669786564222C22636C6173736573223A7B22627567223A317D2C226D617962655F73656E74223A302C2272656675736564223A7B22726564726976655F6C696D6974223A302C22706173745F646561646C696E65223A307D7D', X'7B7D', 1, 'admin', 946684800000, 'running', '', 1, 0, 0, 946684800000, NULL, '', 0, '');
INSERT INTO redrives VALUES (17, 'plan', 'sms', 0, 'it is fixed', X'7B2273656C6563746F72223A7B7D2C226C696D6974223A322C226D6F7265223A747275652C22706C616E6E65645F6279223A2261646D696E222C22706C616E6E65645F666F72223A226974206973206669786564222C22636C6173736573223A7B22627567223A327D2C226D617962655F73656E74223A302C2272656675736564223A7B22726564726976655F6C696D6974223A302C22706173745F646561646C696E65223A307D7D', X'7B7D', 2, 'admin', 946684800000, 'planned', '', 0, 0, 0, 946771200000, 946771200000, '', 0, '');
INSERT INTO reknock VALUES (2);
INSERT INTO results VALUES (19, 7673155025371501, X'7B227A223A20312E307D');
INSERT INTO running VALUES ('other', 'pulled', 0, 0);
INSERT INTO running VALUES ('sms', 'pulled', 0, 1);
INSERT INTO running VALUES ('wordy', 'pulled', 0, 0);
INSERT INTO schedules VALUES ('yearly', '{"name":"yearly","cron":"0 0 1 12 *","timezone":"UTC","queues":["sms"],"missed":"latest","overlap":"allow"}', 0, 0, 975628800000, 946684800000, NULL, 0, NULL, NULL, '', 282934636776115, X'5B315D');
INSERT INTO selections VALUES (17, 0, '[{"id":13,"attempts":1},{"id":14,"attempts":1}]');
INSERT INTO sessions VALUES ('8f78bfd233dcba3854495b9521e0d8c2dd77f33efe6d186be1d2c847971da0ce', 'admin', '236489ff3ad6f8936da7f4c517d86e1bd05737c72cbf4757df0c34cd55ef3d20', 946771800000);
INSERT INTO subscriptions VALUES ('t', 'sms', 't.*');
INSERT INTO tenants VALUES ('acme', 'sms', '{"provider":"sms","tenant":"acme","rate":"5000/s","burst":9,"weight":2}', 0, '', 'healthy', NULL);
INSERT INTO tokens VALUES ('worker', '475993a21f82b064a4561f07531fe84f64fb3a267432f35fb97a179892ec17c1', X'7B226E616D65223A22776F726B6572222C2273636F706573223A5B22776F726B225D7D', 'admin', 946685400000, NULL);
