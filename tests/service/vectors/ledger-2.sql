-- A host's ledger, of version 2. Never change it.
BEGIN TRANSACTION;
CREATE TABLE hosted_keys (
            owner TEXT NOT NULL REFERENCES owners (id),
            fingerprint TEXT NOT NULL,
            label TEXT NOT NULL,
            sealed BLOB NOT NULL,
            sealed_by TEXT NOT NULL,
            registered_at TEXT NOT NULL,
            public BOOLEAN NOT NULL,
            public_manifests BOOLEAN NOT NULL,
            PRIMARY KEY (owner, fingerprint));
INSERT INTO "hosted_keys" VALUES('default','4ee55d798743b5b3978f9572cea0bc76','First key',X'01EDAFCDE9B6B518EDAFA943D2250354C5AC4E6087439B4438F3E1726E1F62251A554F0F732A1E0A06A1FE477DB70FA964C248EC55091EB9D79017EF0E7785010424AB61D597066470ED97575FA385052A000F2FF6CFD924F7972082F56D09C25E7260C30C1C3A1BCCDD32CD7812','04107c6eee3fbe9d1d904dd0416d1a71','2027-01-02T12:05:35.943035+00:00',0,0);
INSERT INTO "hosted_keys" VALUES('studio','5d4425efba6565a6e622d1737e8c098a','Campaign',X'011D3E06A84D00E3EEB5500BA6A05934EA8B809F680FF431B3C72E5B069B4F53E1DAF657AECDFB19EAE0B993AFD4B6801BC97BB18EB51F1FF5C44D3E37039F96723ACA136310BAEE07D85DC83195F48AAD5F519626E55948BE090A16F31CF0B38E368BF9AA67BCB0CE2FF8C616F4','04107c6eee3fbe9d1d904dd0416d1a71','2027-01-02T12:05:35.986786+00:00',1,0);
CREATE TABLE ledger_version (version BIGINT PRIMARY KEY);
INSERT INTO "ledger_version" VALUES(1);
INSERT INTO "ledger_version" VALUES(2);
CREATE TABLE manifests (
            owner TEXT NOT NULL,
            id TEXT NOT NULL,
            binding TEXT NOT NULL,
            manifest BLOB NOT NULL,
            stored_at TEXT NOT NULL,
            PRIMARY KEY (owner, id));
CREATE TABLE marks (
            owner TEXT NOT NULL,
            id TEXT NOT NULL,
            key_fingerprint TEXT NOT NULL,
            picture_sha256 TEXT NOT NULL,
            picture_name TEXT NOT NULL,
            recipient TEXT,
            erased BOOLEAN NOT NULL,
            marked_at TEXT NOT NULL,
            picture_folded TEXT NOT NULL,
            recipient_folded TEXT,
            PRIMARY KEY (owner, id),
            FOREIGN KEY (owner, picture_sha256) REFERENCES pictures (owner, sha256));
CREATE TABLE owners (id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, created_at TEXT NOT NULL);
INSERT INTO "owners" VALUES('default','Host owner','2027-01-02T12:05:35.913325+00:00');
INSERT INTO "owners" VALUES('studio','Acme Studio','2027-01-02T12:05:35.967031+00:00');
CREATE TABLE pictures (
            owner TEXT NOT NULL,
            sha256 TEXT NOT NULL,
            thumbnail BLOB NOT NULL,
            PRIMARY KEY (owner, sha256));
CREATE TABLE tokens (
            id TEXT PRIMARY KEY,
            owner TEXT NOT NULL REFERENCES owners (id),
            sha256 TEXT NOT NULL UNIQUE,
            label TEXT NOT NULL,
            created_at TEXT NOT NULL);
INSERT INTO "tokens" VALUES('504e0e451076','studio','9e987dc7ccb5ab02dcee7e2f5d54fda73e330725d055a338a7d0ce80ea62e06f','Laptop','2027-01-02T12:05:36.034761+00:00');
CREATE INDEX marks_by_picture ON marks (owner, picture_sha256, recipient);
CREATE INDEX marks_by_time ON marks (owner, marked_at, id);
CREATE INDEX manifests_by_binding ON manifests (binding, owner);
COMMIT;
