CREATE TABLE batch (
    batch_id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    started_at TEXT NOT NULL,
    resume_key TEXT
);

CREATE TABLE ledger (
    seq INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    recorded_at TEXT NOT NULL,
    payload TEXT NOT NULL,
    previous_hash TEXT NOT NULL,
    hash TEXT NOT NULL
);

CREATE TABLE source (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    clock TEXT NOT NULL,
    follow_up TEXT NOT NULL,
    data_end TEXT,
    timezone TEXT,
    synthetic INTEGER NOT NULL,
    supplies TEXT NOT NULL
);

CREATE TABLE shard (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    family TEXT NOT NULL,
    source TEXT NOT NULL,
    path TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    rows INTEGER NOT NULL,
    first_subject INTEGER NOT NULL,
    last_subject INTEGER NOT NULL,
    replaces TEXT NOT NULL DEFAULT '[]'
);

CREATE TABLE patient (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    subject_id INTEGER NOT NULL,
    source TEXT NOT NULL,
    patient_id TEXT NOT NULL,
    sex TEXT,
    age REAL,
    stated_age TEXT,
    deceased INTEGER NOT NULL,
    last_time TEXT,
    events INTEGER NOT NULL
);
CREATE INDEX patient_by_subject ON patient (subject_id, id, batch_id);
CREATE INDEX patient_by_id ON patient (patient_id);

CREATE TABLE code (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    code TEXT NOT NULL,
    name TEXT,
    standard TEXT,
    category TEXT,
    ancestors TEXT,
    revises INTEGER NOT NULL
);
CREATE INDEX code_by_code ON code (code);
CREATE INDEX code_revisions ON code (id) WHERE revises;

CREATE TABLE note (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    sha256 TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX note_by_hash ON note (sha256);

CREATE TABLE closure (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    subject_id INTEGER NOT NULL,
    target_kind TEXT NOT NULL,
    target TEXT NOT NULL,
    closed INTEGER NOT NULL,
    valid_until TEXT,
    passages TEXT NOT NULL,
    reason TEXT NOT NULL,
    sensitive INTEGER NOT NULL
);
CREATE INDEX closure_by_subject ON closure (subject_id);

CREATE TABLE model (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    task TEXT NOT NULL,
    version INTEGER NOT NULL,
    method TEXT NOT NULL,
    sound INTEGER NOT NULL,
    sensitive INTEGER NOT NULL,
    seen_seq INTEGER NOT NULL,
    path TEXT NOT NULL,
    files TEXT NOT NULL,
    facts TEXT NOT NULL
);

CREATE TABLE release (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    task TEXT NOT NULL,
    version INTEGER NOT NULL,
    reason TEXT NOT NULL,
    act TEXT NOT NULL DEFAULT 'automatic'
);

CREATE TABLE ruling (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    task TEXT NOT NULL,
    concept TEXT NOT NULL,
    name TEXT NOT NULL,
    dropped INTEGER NOT NULL,
    reason TEXT NOT NULL
);

CREATE TABLE comparison (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    task TEXT NOT NULL,
    version INTEGER NOT NULL,
    against INTEGER NOT NULL,
    patients INTEGER NOT NULL,
    changes TEXT NOT NULL
);

CREATE TABLE spotcheck (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    subject_id INTEGER NOT NULL,
    gate TEXT NOT NULL,
    edge_id TEXT NOT NULL,
    confidence REAL NOT NULL,
    answer TEXT NOT NULL,
    verdict TEXT
);

CREATE TABLE bound (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    gate TEXT NOT NULL,
    threshold REAL,
    facts TEXT NOT NULL,
    reason TEXT NOT NULL
);

CREATE TABLE report (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    task TEXT NOT NULL,
    version INTEGER NOT NULL,
    kind TEXT NOT NULL,
    seen_seq INTEGER NOT NULL,
    sensitive INTEGER NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX report_by_model ON report (task, version, kind, id, batch_id);

CREATE TABLE assessment (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    subject_id INTEGER NOT NULL,
    task TEXT NOT NULL,
    case_id TEXT NOT NULL,
    prediction_time TEXT,
    status TEXT NOT NULL,
    reason TEXT,
    probability REAL,
    flagged INTEGER,
    red_flags TEXT,
    version INTEGER NOT NULL,
    recipe TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    detail_sha256 TEXT,
    detail TEXT
);
CREATE INDEX assessment_by_case ON assessment (subject_id, task, case_id, id, batch_id);
CREATE INDEX assessment_failures ON assessment (task, subject_id, batch_id) WHERE status = 'failed';

CREATE TABLE standing (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    subject_id INTEGER NOT NULL,
    task TEXT NOT NULL,
    seen_seq INTEGER NOT NULL,
    recipe TEXT NOT NULL,
    case_id TEXT,
    prediction_time TEXT,
    status TEXT NOT NULL,
    reason TEXT,
    probability REAL,
    flagged INTEGER,
    red_flags TEXT,
    undecided INTEGER NOT NULL,
    change TEXT,
    waits_until TEXT
);
CREATE INDEX standing_by_subject ON standing (task, subject_id, id, batch_id);
CREATE INDEX standing_with_red_flags ON standing (id) WHERE red_flags IS NOT NULL AND undecided;

CREATE TABLE edge (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    subject_id INTEGER NOT NULL,
    edge_id TEXT NOT NULL,
    type TEXT NOT NULL,
    present INTEGER NOT NULL,
    sensitive INTEGER NOT NULL,
    model TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX edge_by_subject ON edge (subject_id);
CREATE INDEX edge_by_id ON edge (edge_id, id, batch_id);
CREATE INDEX edge_by_type ON edge (type);

CREATE TABLE remark (
    id INTEGER PRIMARY KEY,
    batch_id INTEGER NOT NULL,
    subject_id INTEGER NOT NULL,
    target_kind TEXT NOT NULL,
    target TEXT NOT NULL,
    act TEXT NOT NULL,
    reason TEXT NOT NULL,
    sensitive INTEGER NOT NULL
);
CREATE INDEX remark_by_target ON remark (subject_id, target);
