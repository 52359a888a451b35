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
    payload     BLOB NOT NULL
) STRICT;
CREATE TABLE counts (
    queue TEXT NOT NULL,
    state TEXT NOT NULL,
    shard INTEGER NOT NULL,
    n     INTEGER NOT NULL,
    PRIMARY KEY (queue, state, shard)
) STRICT, WITHOUT ROWID;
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
    trace        TEXT NOT NULL,    -- a traceparent, and after a space any tracestate
    named        INTEGER NOT NULL, -- the publisher named the queues
    fan_out      TEXT NOT NULL,    -- JSON: [{id, queue}]. It spares deliveries an index by event
    published_at INTEGER NOT NULL,
    attributes   TEXT NOT NULL,    -- JSON, of an adopted message: all but its body, as its connector wrote it. Otherwise empty
    payload      BLOB NOT NULL     -- last, so that reading the rest never walks its overflow pages. Empty once erased
, run_at INTEGER, headers TEXT NOT NULL DEFAULT '') STRICT;
CREATE TABLE filings (
    part    INTEGER PRIMARY KEY,
    through INTEGER NOT NULL -- a seq
) STRICT;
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
, restored INTEGER NOT NULL DEFAULT 0) STRICT;
CREATE TABLE ids (last INTEGER NOT NULL) STRICT;
CREATE TABLE lines (
    position    INTEGER PRIMARY KEY,
    line        TEXT NOT NULL,
    delivery_id INTEGER NOT NULL UNIQUE
) STRICT;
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
, restored INTEGER NOT NULL DEFAULT 0) STRICT;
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
) STRICT;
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
, restored_at INTEGER) STRICT;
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
CREATE INDEX live_by_request ON live (queue, request_id) WHERE request_id <> '';
CREATE INDEX live_deadlines ON live (queue, deadline) WHERE deadline IS NOT NULL;
CREATE INDEX live_debounced ON live (debounce_key, queue) WHERE debounce_key <> '';
CREATE INDEX live_due ON live (queue, yields, due_at) WHERE state IN ('pending', 'retrying') AND NOT blocked;
CREATE INDEX live_expiring ON live (deadline) WHERE deadline IS NOT NULL AND state <> 'leased';
CREATE INDEX live_leases ON live (lease_until) WHERE state = 'leased';
CREATE INDEX minutes_by_queue ON minutes (queue, minute);
CREATE INDEX queues_by_provider ON queues (provider, name);
CREATE INDEX queues_gone ON queues (name) WHERE gone;
CREATE INDEX redrives_automatic ON redrives (queue) WHERE automatic;
CREATE INDEX redrives_to_look_at ON redrives (look_at) WHERE look_at IS NOT NULL;
CREATE INDEX schedules_due ON schedules (next_at) WHERE NOT paused;
CREATE INDEX subscriptions_by_queue ON subscriptions (queue);
INSERT INTO alerts VALUES ('sms', 'dlq_depth', 946684803000, 1, 1, NULL, 4, 'Queue sms: 4 dead. See: reknock dlq groups sms');
INSERT INTO audit VALUES (1, 946684800000, 'admin', 'set', '', 'created', 'auto_redrive.classes from none to ["bug"]; auto_redrive.limit from none to 100; auto_redrive.max_per_delivery from none to 2; auto_redrive.wait from none to 24h; retry.base from 2s to 24h; retry.by_class.busy.attempts from none to 3; retry.give_up_after from 24h to 9d; retry.max from 15m to 24h', 'other', '', '', '', '', '', 0, '', 0, NULL);
INSERT INTO audit VALUES (2, 946684800000, 'admin', 'pause', 'r', 'paused', '', 'other', '00dc6acf-ac00-7004-95f5-3ad3242b51f1', '', '', '', '', 5, 'pending', 0, NULL);
INSERT INTO audit VALUES (3, 946684800000, 'admin', 'dismiss', 'r', 'dismissed', '', 'other', '00dc6acf-ac00-7001-8e22-5f99c1f7fd58', '', '', '', '', 2, 'dead', 1, 946684800000);
INSERT INTO audit VALUES (4, 946684800000, 'admin', 'set', '', 'created', 'alerts.dlq_depth from 100 to 1; lease from 2m to 1h; topics from [] to ["t.*"]', 'sms', '', '', '', '', '', 0, '', 0, NULL);
INSERT INTO audit VALUES (5, 946684800000, 'admin', 'set', '', 'created', 'push.webhook.secrets; push.webhook.timeout; push.webhook.url', 'hook', '', '', '', '', '', 0, '', 0, NULL);
INSERT INTO audit VALUES (6, 946684800000, 'admin', 'set', '', 'changed', 'max_in_flight from none to 50', '', '', '', 'sms', '', '', 0, '', 0, NULL);
INSERT INTO audit VALUES (7, 946684800000, 'admin', 'set', '', 'created', 'cron from none to 0 0 1 12 *; missed from none to latest; queues from none to ["sms"]; timezone from none to UTC', '', '', '', '', '', 'yearly', 0, '', 0, NULL);
INSERT INTO audit VALUES (8, 946684800000, 'admin', 'erase', 'asked', 'cancelled', '', 'sms', 'erased', '', '', '', '', 10, 'pending', 0, NULL);
INSERT INTO audit VALUES (9, 946684800000, 'admin', 'erase', 'asked', 'erased', '', '', 'erased', '', '', '', '', 0, '', 0, NULL);
INSERT INTO audit VALUES (10, 946684800000, 'admin', 'redrive', 'it is fixed', 'retrying', '', 'sms', '00dc6acf-ac00-7008-b09f-a2bb560286ad', 'done', '', '', '', 11, 'dead', 1, 946684800000);
INSERT INTO audit VALUES (11, 946684800000, 'admin', 'correct', 'r', 'corrected', '', 'sms', '00dc6acf-ac00-700b-8d24-cf198489e771', '', '', '', '', 14, 'dead', 1, 946684800000);
INSERT INTO audit VALUES (12, 946684800000, 'admin', 'import', 'moved', 'dead', '', 'sms', 'imported', '', '', '', '', 17, '', 1, NULL);
INSERT INTO audit VALUES (13, 946685400000, 'admin', 'create', '', 'created', 'scopes [work] on all queues', '', '', '', '', 'worker', '', 0, '', 0, NULL);
INSERT INTO corrections VALUES (14, X'226D656E64656422');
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
INSERT INTO effect_uses VALUES (18, 'sms charge', 'dlv_18.1.2a1hgburb8vx6');
INSERT INTO effects VALUES ('sms charge', 'dlv_18.1.2a1hgburb8vx6', 0, 0, X'');
INSERT INTO events VALUES (1, 1, '00dc6acf-ac00-7000-8ffb-c06e059db573', 'WJWZuLhnnKjZNpoc', '', '', '', 1, '[{"id":1,"queue":"other"}]', 946684800000, '', X'31', 946684800000, '');
INSERT INTO events VALUES (2, 2, '00dc6acf-ac00-7001-8e22-5f99c1f7fd58', 'RgYEavC0TXAYg3g1', '', '', '', 1, '[{"id":2,"queue":"other"}]', 946684800000, '', X'31', 946684800000, '');
INSERT INTO events VALUES (3, 3, '00dc6acf-ac00-7002-834f-98b746caba37', '1nfPppH74HQn-wDv', '', '', '', 1, '[{"id":3,"queue":"other"}]', 946684800000, '', X'31', 946684800000, '');
INSERT INTO events VALUES (4, 4, '00dc6acf-ac00-7003-9cc7-12ad5c42eb08', 'O-nHPMWqgHvhAmpZ', '', '', '', 1, '[{"id":4,"queue":"other"}]', 946684800000, '', X'31', 946684800000, '');
INSERT INTO events VALUES (5, 5, '00dc6acf-ac00-7004-95f5-3ad3242b51f1', 'cqpqppVFpsBdFi5M', '', '', '', 1, '[{"id":5,"queue":"other"}]', 946684800000, '', X'31', 946684800000, '');
INSERT INTO events VALUES (6, 6, '00dc6acf-ac00-7005-ad1c-2c1eb05e24c7', 'EWXAFm_D4jrRR4QT', '', '', '', 1, '[{"id":6,"queue":"other"}]', 946684800000, '', X'31', 946684800000, '{"locale":"é"}');
INSERT INTO events VALUES (7, 7, '00dc6acf-ac00-7006-9f6f-b6d7930af9d6', 'jXM4hz_lK0JTJAUy', '', '', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 1, '[{"id":7,"queue":"other"}]', 946684800000, '', X'31', 946684800000, '');
INSERT INTO events VALUES (8, 8, '00dc6acf-ac00-7007-9716-950730239c21', '50rWCkU3HGyI1p3l', '', '', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 1, '[{"id":8,"queue":"other"}]', 946684800000, '', X'31', 946684800000, '');
INSERT INTO events VALUES (9, 9, 'unrouted', 'DG3Vm8b0C3XSuti4', 'nobody', '', '', 0, '[]', 946684800000, '', X'30', 946684800000, '');
INSERT INTO events VALUES (10, 10, 'erased', 'Hdn7YSqsMezNsWkK', 't.a', '', '', 0, '[{"id":10,"queue":"sms"}]', 946684800000, '', X'', 946684800000, '');
INSERT INTO events VALUES (11, 11, '00dc6acf-ac00-7008-b09f-a2bb560286ad', '252y59aLtGS1QTRL', '', '', '', 1, '[{"id":11,"queue":"sms"}]', 946684800000, '', X'31', 946684800000, '');
INSERT INTO events VALUES (12, 12, '00dc6acf-ac00-7009-9656-31a5902d7f3c', 'TJs6HEmwj30jr-Xv', '', '', '', 1, '[{"id":12,"queue":"sms"}]', 946684800000, '', X'31', 946684800000, '');
INSERT INTO events VALUES (13, 13, '00dc6acf-ac00-700a-b238-770218745279', 'uufo2KVxKhjylhqV', '', '', '', 1, '[{"id":13,"queue":"sms"}]', 946684800000, '', X'31', 946684800000, '');
INSERT INTO events VALUES (14, 14, '00dc6acf-ac00-700b-8d24-cf198489e771', 'cx-Ygex-b250O6WK', '', '', '', 1, '[{"id":14,"queue":"sms"}]', 946684800000, '', X'31', 946684800000, '');
INSERT INTO events VALUES (17, 17, 'imported', 'X1Qie3T7undDxHzS', '', '', '', 1, '[{"id":17,"queue":"sms"}]', 946684800000, '', X'31', 946684800000, '');
INSERT INTO events VALUES (18, 18, 'first', 'p5N7ZLjKpY8Dchu2', 't.a', '', '', 0, '[{"id":18,"queue":"sms"}]', 946684800000, '', X'31', 946684800000, '');
INSERT INTO events VALUES (19, 19, 'second', 'FjZ6rLZ6SgF8jair', 't.a', 'é', '', 0, '[{"id":19,"queue":"sms"}]', 946684800000, '', X'7B227A223A393030373139393235343734303939332C202261223A312E31302C0D0A09227A223A223CC3A9F09F98803E5C75303065395C75643830305C7530303030E280A8227D', 946684800000, '{"locale":"é\n"}');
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
INSERT INTO finished VALUES (1, 'other', 1, '00dc6acf-ac00-7000-8ffb-c06e059db573', '', 946684800000, 'obsolete', 1, 0, 946684800000, 0, 0, '', '', 0, 'unwanted', '', 0, 946684800000, NULL, NULL, NULL, 946684800000, '', 0, 0, 0, 0, 0, 0, 0, '', 0, 0, '', NULL, '', '[{"n":1,"token":"11527568723938724587","start":946684800000,"end":946684800000,"outcome":"obsolete","reason":"sold out"}]', 0);
INSERT INTO finished VALUES (2, 'other', 2, '00dc6acf-ac00-7001-8e22-5f99c1f7fd58', '', 946684800000, 'dismissed', 1, 0, 946684800000, 1, 0, 'bad', '', 0, '', '', 1, 946684800000, NULL, NULL, NULL, 946684800000, '', 0, 0, 0, 0, 0, 0, 0, '', 0, 0, '', NULL, '', '[{"n":1,"token":"17558723255392954600","start":946684800000,"end":946684800000,"outcome":"permanent","class":"bad"}]', 0);
INSERT INTO finished VALUES (6, 'other', 6, '00dc6acf-ac00-7005-ad1c-2c1eb05e24c7', '', 946684800000, 'expired', 0, 0, NULL, 0, 0, '', '', 0, 'published_late', '', 0, NULL, NULL, NULL, 915148800000, 946684800000, '', 0, 0, 0, 0, 0, 0, 0, '', 0, 0, '', NULL, '', '[]', 0);
INSERT INTO finished VALUES (7, 'other', 7, '00dc6acf-ac00-7006-9f6f-b6d7930af9d6', '', 946684800000, 'obsolete', 0, 0, NULL, 0, 0, '', '', 0, 'superseded', '', 0, NULL, NULL, NULL, NULL, 946684800000, '', 0, 0, 0, 0, 0, 0, 0, '', 0, 0, '', NULL, '00dc6acf-ac00-7007-9716-950730239c21', '[]', 0);
INSERT INTO finished VALUES (10, 'sms', 10, 'erased', '', 946684800000, 'cancelled', 0, 0, NULL, 0, 0, '', '', 0, '', '', 1, NULL, NULL, NULL, NULL, 946684800000, '', 0, 0, 0, 1, 0, 0, 0, '', 0, 0, '', NULL, '', '[]', 0);
INSERT INTO finished VALUES (11, 'sms', 11, '00dc6acf-ac00-7008-b09f-a2bb560286ad', '', 946684800000, 'delivered', 2, 1, 946684800000, 0, 0, 'bug', '', 0, 'acked', '', 0, 946684800000, NULL, NULL, NULL, 946684800000, '', 15, 0, 0, 0, 0, 0, 0, '', 0, 0, '', NULL, '', '[{"n":1,"token":"16886264022872253376","start":946684800000,"end":946684800000,"outcome":"permanent","class":"bug"},{"n":2,"token":"8218999402070723449","start":946684800000,"end":946684800000,"outcome":"delivered"}]', 0);
INSERT INTO finished VALUES (12, 'sms', 12, '00dc6acf-ac00-7009-9656-31a5902d7f3c', '', 946684800000, 'dead', 1, 0, 946684800000, 1, 0, 'bug', '', 0, 'permanent', '', 0, 946684800000, NULL, NULL, NULL, 946684800000, '', 0, 0, 0, 0, 0, 0, -3750763034362895579, '', 0, 0, '', NULL, '', '[{"n":1,"token":"5128438552121446826","start":946684800000,"end":946684800000,"outcome":"permanent","class":"bug"}]', 0);
INSERT INTO finished VALUES (13, 'sms', 13, '00dc6acf-ac00-700a-b238-770218745279', '', 946684800000, 'dead', 1, 0, 946684800000, 1, 0, 'bug', '', 0, 'permanent', '', 0, 946684800000, NULL, NULL, NULL, 946684800000, '', 0, 0, 0, 0, 0, 0, -3750763034362895579, '', 0, 0, '', NULL, '', '[{"n":1,"token":"12324191998485219223","start":946684800000,"end":946684800000,"outcome":"permanent","class":"bug"}]', 0);
INSERT INTO finished VALUES (14, 'sms', 14, '00dc6acf-ac00-700b-8d24-cf198489e771', '', 946684800000, 'dead', 1, 0, 946684800000, 1, 0, 'bug', '', 0, 'permanent', '', 0, 946684800000, NULL, NULL, NULL, 946684800000, '', 0, 1, 0, 0, 0, 0, -3750763034362895579, '', 0, 0, '', NULL, '', '[{"n":1,"token":"12379699950269317234","start":946684800000,"end":946684800000,"outcome":"permanent","class":"bug"}]', 0);
INSERT INTO finished VALUES (17, 'sms', 17, 'imported', '', 946684800000, 'dead', 1, 0, NULL, 0, 0, 'old', '', 0, 'imported', '', 0, 946684800000, NULL, NULL, NULL, 946684800000, '', 0, 0, 0, 0, 0, 0, -3750763034362895579, '', 0, 0, '', NULL, '', '[{"n":1,"token":"0","start":946684800000,"end":946684800000,"outcome":"imported","class":"old"}]', 0);
INSERT INTO ids VALUES (19);
INSERT INTO lines VALUES (1, 'sms/k', 18);
INSERT INTO lines VALUES (2, 'sms/k', 19);
INSERT INTO live VALUES (3, 'other', 3, '00dc6acf-ac00-7002-834f-98b746caba37', '', 946684800000, 'retrying', 1, 0, 946684800000, 1, 0, 'timeout', 'it''s late', 1, '', '', 0, 946684800000, 946763290289, NULL, NULL, NULL, '', 0, 0, 0, 0, 0, 0, 0, '', 0, 0, '', NULL, '', '[{"n":1,"token":"4119244620535087330","start":946684800000,"end":946684800000,"outcome":"transient","class":"timeout","error":"it''s late","maybe_sent":true}]', 0);
INSERT INTO live VALUES (4, 'other', 4, '00dc6acf-ac00-7003-9cc7-12ad5c42eb08', '', 946684800000, 'retrying', 1, 0, 946684800000, 0, 1, 'busy', '', 0, '', '', 0, 946684800000, 946760973765, NULL, NULL, NULL, '', 0, 0, 0, 0, 0, 0, 0, '', 0, 0, '', NULL, '', '[{"n":1,"token":"4487432798878099239","start":946684800000,"end":946684800000,"outcome":"throttled","class":"busy"}]', 0);
INSERT INTO live VALUES (5, 'other', 5, '00dc6acf-ac00-7004-95f5-3ad3242b51f1', '', 946684800000, 'paused', 0, 0, NULL, 0, 0, '', '', 0, '', '', 1, NULL, 946684800000, NULL, NULL, NULL, '', 0, 0, 0, 0, 0, 0, 0, '', 0, 0, '', NULL, '', '[]', 0);
INSERT INTO live VALUES (8, 'other', 8, '00dc6acf-ac00-7007-9716-950730239c21', '', 946684800000, 'pending', 0, 0, NULL, 0, 0, '', '', 0, '', '', 0, NULL, 946771200000, NULL, NULL, NULL, '', 0, 0, 0, 0, 0, 0, 0, '', 0, 0, 'd', 946684800000, '', '[]', 0);
INSERT INTO live VALUES (18, 'sms', 18, 'first', '', 946684800000, 'leased', 1, 0, 946684800000, 0, 0, '', '', 0, '', '', 0, 946684800000, NULL, 946688400000, NULL, NULL, '', 0, 0, 0, 0, 0, 0, 0, 'k', 0, 0, '', NULL, '', '[{"n":1,"token":"10798408459488602778","start":946684800000}]', 0);
INSERT INTO live VALUES (19, 'sms', 19, 'second', 'é', 946684800000, 'pending', 0, 0, NULL, 0, 0, '', '', 0, '', '', 0, NULL, 946684800000, NULL, NULL, NULL, '', 0, 0, 0, 0, 0, 0, 0, 'k', 1, 0, '', NULL, '', '[]', 0);
INSERT INTO minutes VALUES (15778080, '', 16, 10, 6, 1, 1, 1, 2, 1, 6, 0, 946684800000);
INSERT INTO minutes VALUES (15778080, 'other', 8, 4, 2, 1, 0, 0, 2, 1, 1, 0, 946684800000);
INSERT INTO minutes VALUES (15778080, 'sms', 8, 6, 4, 0, 1, 1, 0, 0, 5, 0, 946684800000);
INSERT INTO providers VALUES ('other', '', 0, '{"learner":{"rate":7,"since":"2000-01-01T00:00:00Z","paused_until":"2000-01-01T00:00:05Z","sent_since":"2000-01-01T00:00:05Z","wall_since":"2000-01-01T00:00:00Z","long_waits":1,"asked_until":"2000-01-01T01:00:00Z"},"next_at":"2000-01-01T00:00:00.001Z","news_from":"2000-01-01T00:00:00.001Z","newest_until":"2000-01-01T00:01:10Z"}');
INSERT INTO providers VALUES ('sms', '{"name":"sms","max_in_flight":50,"adaptive":true}', 0, '');
INSERT INTO queue_changes VALUES ('other', 1);
INSERT INTO queue_changes VALUES ('sms', 2);
INSERT INTO queue_changes VALUES ('hook', 3);
INSERT INTO queues VALUES ('other', X'7B226E616D65223A226F74686572222C22746F70696373223A5B5D2C2270726F7669646572223A226F74686572222C226C65617365223A22326D222C2274696D656F7574223A223168222C227265747279223A7B226D61785F617474656D707473223A31322C2262617365223A22323468222C226D6178223A22323468222C22676976655F75705F6166746572223A223964222C2262795F636C617373223A7B2262757379223A7B22617474656D707473223A337D7D7D2C226D61785F7265647269766573223A332C226175746F5F72656472697665223A7B22636C6173736573223A5B22627567225D2C2277616974223A22323468222C226C696D6974223A3130302C226D61785F7065725F64656C6976657279223A327D2C226F6E5F756E6B6E6F776E223A227265747279222C226F6E5F646561645F68656164223A22636F6E74696E7565222C22726574656E74696F6E223A22333064222C22616C65727473223A7B22646561646C696E655F77697468696E223A22326D222C226F6C646573745F647565223A2231356D222C22646C715F6465707468223A3130302C22646C715F616765223A223168222C2270726F76696465725F646F776E223A22316D222C226E6F5F776F726B6572223A22326D222C227265736F6C76655F6166746572223A22356D227D7D', 0, 0, 0, 0, 'other');
INSERT INTO queues VALUES ('sms', X'7B226E616D65223A22736D73222C22746F70696373223A5B22742E2A225D2C2270726F7669646572223A22736D73222C226C65617365223A223168222C2274696D656F7574223A223168222C227265747279223A7B226D61785F617474656D707473223A31322C2262617365223A223273222C226D6178223A2231356D222C22676976655F75705F6166746572223A22323468227D2C226D61785F7265647269766573223A332C226F6E5F756E6B6E6F776E223A227265747279222C226F6E5F646561645F68656164223A22636F6E74696E7565222C22726574656E74696F6E223A22333064222C22616C65727473223A7B22646561646C696E655F77697468696E223A22326D222C226F6C646573745F647565223A2231356D222C22646C715F6465707468223A312C22646C715F616765223A223168222C2270726F76696465725F646F776E223A22316D222C226E6F5F776F726B6572223A22326D222C227265736F6C76655F6166746572223A22356D227D7D', 0, 0, 0, 0, 'sms');
INSERT INTO queues VALUES ('hook', X'7B226E616D65223A22686F6F6B222C22746F70696373223A5B5D2C2270726F7669646572223A22686F6F6B222C226C65617365223A22326D222C2274696D656F7574223A223168222C227265747279223A7B226D61785F617474656D707473223A31322C2262617365223A223273222C226D6178223A2231356D222C22676976655F75705F6166746572223A22323468227D2C226D61785F7265647269766573223A332C226F6E5F756E6B6E6F776E223A227265747279222C226F6E5F646561645F68656164223A22636F6E74696E7565222C22726574656E74696F6E223A22333064222C22616C65727473223A7B22646561646C696E655F77697468696E223A22326D222C226F6C646573745F647565223A2231356D222C22646C715F6465707468223A3130302C22646C715F616765223A223168222C2270726F76696465725F646F776E223A22316D222C226E6F5F776F726B6572223A22326D222C227265736F6C76655F6166746572223A22356D227D2C2270757368223A7B22776562686F6F6B223A7B2275726C223A2268747470733A2F2F6578616D706C652E746573742F222C2273656372657473223A5B2277687365635F79777A506D3052586261356A6643467930634E41674F476E4D6D6B66797045447168364B346E6D4F6545633D225D2C2274696D656F7574223A22313573227D7D7D', 0, 0, 1, 0, 'hook');
INSERT INTO redrive_counts VALUES (15, 'delivered', 0, 1);
INSERT INTO redrives VALUES (15, 'done', 'sms', 0, 'it is fixed', X'7B2273656C6563746F72223A7B7D2C226C696D6974223A312C226D6F7265223A747275652C22706C616E6E65645F6279223A2261646D696E222C22636C6173736573223A7B22627567223A317D2C226D617962655F73656E74223A302C2272656675736564223A7B22726564726976655F6C696D6974223A302C22706173745F646561646C696E65223A307D7D', X'7B7D', 1, 'admin', 946684800000, 'running', '', 1, 0, 0, 946684800000, NULL);
INSERT INTO redrives VALUES (16, 'plan', 'sms', 0, 'it is fixed', X'7B2273656C6563746F72223A7B7D2C226C696D6974223A322C226D6F7265223A747275652C22706C616E6E65645F6279223A2261646D696E222C22636C6173736573223A7B22627567223A327D2C226D617962655F73656E74223A302C2272656675736564223A7B22726564726976655F6C696D6974223A302C22706173745F646561646C696E65223A307D7D', X'7B7D', 2, 'admin', 946684800000, 'planned', '', 0, 0, 0, 946771200000, 946771200000);
INSERT INTO reknock VALUES (2);
INSERT INTO schedules VALUES ('yearly', '{"name":"yearly","cron":"0 0 1 12 *","timezone":"UTC","queues":["sms"],"missed":"latest"}', 0, 0, 975628800000, NULL, 0, NULL, '', X'5B315D', NULL);
INSERT INTO selections VALUES (16, 0, '[{"id":12,"attempts":1},{"id":13,"attempts":1}]');
INSERT INTO sessions VALUES ('30e9d826dfbc3b1e2b00ffb1e6c472f437c3844cdc8efd979841da9b98022d69', 'admin', '0e01f703668b33280dc4aefc356228e96b740459d715986eaf6dbca07499d9db', 946771800000);
INSERT INTO subscriptions VALUES ('t', 'sms', 't.*');
INSERT INTO tokens VALUES ('worker', 'a09f93f7533438b3df1ffce6a2fdebc9e4d9d741fbcf97f50d0dc48809058367', X'7B226E616D65223A22776F726B6572222C2273636F706573223A5B22776F726B225D7D', 'admin', 946685400000);
