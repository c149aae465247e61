BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0006');
CREATE TABLE alert_channels (
	name TEXT NOT NULL, 
	holder TEXT, 
	busy_until DATETIME NOT NULL, 
	failures INTEGER DEFAULT '0' NOT NULL, 
	error TEXT, 
	gone TEXT, 
	PRIMARY KEY (name)
);
CREATE TABLE alert_mutes (
	subject BLOB NOT NULL, 
	until DATETIME NOT NULL, 
	PRIMARY KEY (subject)
)
 WITHOUT ROWID

;
CREATE TABLE dead_letters (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	"key" BLOB NOT NULL, 
	raw BLOB NOT NULL, 
	reason TEXT NOT NULL, 
	origin TEXT NOT NULL, 
	post_key BLOB, 
	author_hash BLOB, 
	received_at DATETIME NOT NULL, 
	expires_at DATETIME NOT NULL, source TEXT DEFAULT 'default' NOT NULL, 
	CONSTRAINT uq_dead_letters_key UNIQUE ("key")
);
CREATE TABLE decision_notes (
	decision INTEGER NOT NULL, 
	"key" BLOB NOT NULL, 
	comment TEXT NOT NULL, 
	"before" JSON, 
	"after" JSON, 
	PRIMARY KEY (decision), 
	CONSTRAINT fk_decision_notes_decision FOREIGN KEY(decision) REFERENCES decisions (seq), 
	CONSTRAINT fk_decision_notes_key FOREIGN KEY("key") REFERENCES posts ("key") ON DELETE CASCADE
);
INSERT INTO "decision_notes" VALUES(1,X'52E54897B1E4141DCC41FE264625510E','confirmed confirmed',NULL,NULL);
INSERT INTO "decision_notes" VALUES(2,X'7842821A070F35D3D1D45AA18F00F816','rejected rejected',NULL,NULL);
INSERT INTO "decision_notes" VALUES(3,X'96EFF98C1995DC02B8B79A6E087265D0','recoded recoded','[{"term": "nausea", "drug": "sertraline", "listed": null}, {"term": "headache", "drug": "sertraline", "listed": null}]','[{"term": "tremor", "drug": "sertraline", "listed": null}, {"term": "headache", "drug": "sertraline", "listed": null}]');
INSERT INTO "decision_notes" VALUES(4,X'96EFF98C1995DC02B8B79A6E087265D0','recoded recoded','[{"term": "tremor", "drug": "sertraline", "listed": null}, {"term": "headache", "drug": "sertraline", "listed": null}]','[{"term": "vomiting", "drug": "sertraline", "listed": null}, {"term": null, "drug": "sertraline", "listed": null}, {"term": "rash", "drug": "aspirin", "listed": null}]');
INSERT INTO "decision_notes" VALUES(5,X'71172FD2C76539918267A2AB8B4FF05C','recoded reopened','[{"term": "nausea", "drug": "sertraline", "listed": null}, {"term": "headache", "drug": "sertraline", "listed": null}]','[{"term": "tremor", "drug": "sertraline", "listed": null}, {"term": "headache", "drug": "sertraline", "listed": null}]');
INSERT INTO "decision_notes" VALUES(6,X'71172FD2C76539918267A2AB8B4FF05C','open reopened','[{"term": "tremor", "drug": "sertraline", "listed": null}, {"term": "headache", "drug": "sertraline", "listed": null}]','[{"term": "nausea", "drug": "sertraline", "listed": null}, {"term": "headache", "drug": "sertraline", "listed": null}]');
INSERT INTO "decision_notes" VALUES(8,X'C6FFB7D1F33AB543E4C25F90315A9B5D','recoded exposure','[]','[{"term": "tremor", "drug": "sertraline", "listed": null}]');
CREATE TABLE decisions (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	"key" BLOB NOT NULL, 
	text_hash BLOB NOT NULL, 
	status TEXT NOT NULL, 
	reviewer TEXT NOT NULL, 
	decided_at DATETIME NOT NULL, 
	model TEXT NOT NULL
);
INSERT INTO "decisions" VALUES(1,X'52E54897B1E4141DCC41FE264625510E',X'1B2E55F03C82893227F94C6861912143','confirmed','kim','2027-01-07 00:34:59.326213','m');
INSERT INTO "decisions" VALUES(2,X'7842821A070F35D3D1D45AA18F00F816',X'10C37BE3844CDD91686CD9480C09F36D','rejected','kim','2027-01-07 00:34:59.370705','m');
INSERT INTO "decisions" VALUES(3,X'96EFF98C1995DC02B8B79A6E087265D0',X'ECF77AE6FC9045697E0ABCCBF9C64127','recoded','kim','2027-01-07 00:34:59.418975','m');
INSERT INTO "decisions" VALUES(4,X'96EFF98C1995DC02B8B79A6E087265D0',X'ECF77AE6FC9045697E0ABCCBF9C64127','recoded','kim','2027-01-07 00:34:59.456211','m');
INSERT INTO "decisions" VALUES(5,X'71172FD2C76539918267A2AB8B4FF05C',X'06F07F793AAA124847F002BC0793FB59','recoded','kim','2027-01-07 00:34:59.487966','m');
INSERT INTO "decisions" VALUES(6,X'71172FD2C76539918267A2AB8B4FF05C',X'06F07F793AAA124847F002BC0793FB59','open','kim','2027-01-07 00:34:59.566903','m');
INSERT INTO "decisions" VALUES(7,X'E97B81F3A8189B649251B2BE9DE6672A',X'08A9B0C1184ED61116B5523A84F50AF5','recoded','kim','2027-01-07 00:34:59.595507','m');
INSERT INTO "decisions" VALUES(8,X'C6FFB7D1F33AB543E4C25F90315A9B5D',X'78455A5880C09E508ECEA8E160B61BFB','recoded','kim','2027-01-07 00:34:59.615837','m');
CREATE TABLE drugs (
	post INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	start INTEGER, 
	"end" INTEGER, 
	CONSTRAINT pk_drugs PRIMARY KEY (post, position), 
	CONSTRAINT fk_drugs_post FOREIGN KEY(post) REFERENCES posts (seq) ON DELETE CASCADE
)
 WITHOUT ROWID

;
INSERT INTO "drugs" VALUES(1,0,'sertraline',0,10);
INSERT INTO "drugs" VALUES(1,1,'aspirin',12,19);
INSERT INTO "drugs" VALUES(2,0,'sertraline',0,10);
INSERT INTO "drugs" VALUES(2,1,'aspirin',12,19);
INSERT INTO "drugs" VALUES(3,0,'sertraline',0,10);
INSERT INTO "drugs" VALUES(3,1,'aspirin',12,19);
INSERT INTO "drugs" VALUES(4,0,'sertraline',0,10);
INSERT INTO "drugs" VALUES(4,1,'aspirin',12,19);
INSERT INTO "drugs" VALUES(6,0,'sertraline',0,10);
INSERT INTO "drugs" VALUES(6,1,'aspirin',12,19);
INSERT INTO "drugs" VALUES(7,0,'sertraline',0,10);
INSERT INTO "drugs" VALUES(7,1,'aspirin',12,19);
INSERT INTO "drugs" VALUES(8,0,'sertraline',0,10);
INSERT INTO "drugs" VALUES(8,1,'aspirin',12,19);
INSERT INTO "drugs" VALUES(9,0,'sertraline',NULL,NULL);
INSERT INTO "drugs" VALUES(9,1,'aspirin',NULL,NULL);
INSERT INTO "drugs" VALUES(10,0,'sertraline',0,10);
INSERT INTO "drugs" VALUES(10,1,'aspirin',12,19);
INSERT INTO "drugs" VALUES(11,0,'oxycodone',0,10);
INSERT INTO "drugs" VALUES(11,1,'acetaminophen',0,10);
CREATE TABLE outbox (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	rule TEXT NOT NULL, 
	type TEXT NOT NULL, 
	post_key BLOB, 
	pair JSON, 
	created_at DATETIME NOT NULL, 
	state TEXT DEFAULT 'waiting' NOT NULL, 
	attempts INTEGER DEFAULT '0' NOT NULL, 
	due_at DATETIME NOT NULL, 
	CONSTRAINT uq_outbox_id_channel UNIQUE (id, channel)
);
CREATE TABLE posts (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	"key" BLOB NOT NULL, 
	version BIGINT NOT NULL, 
	source TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	day DATE NOT NULL, 
	received_at DATETIME NOT NULL, 
	text_hash BLOB NOT NULL, 
	id TEXT, 
	text TEXT, 
	author_hash BLOB, 
	url TEXT, 
	lang TEXT, 
	posted_at DATETIME, 
	edited_at DATETIME, 
	drug TEXT, 
	condition TEXT, 
	rating DOUBLE, 
	adr BOOLEAN NOT NULL, 
	score DOUBLE NOT NULL, 
	serious BOOLEAN NOT NULL, 
	unlisted BOOLEAN NOT NULL, 
	marks TEXT NOT NULL, 
	sentiment TEXT, 
	model TEXT NOT NULL, 
	meddra JSON, status TEXT DEFAULT 'open' NOT NULL, quiet BOOLEAN DEFAULT 0 NOT NULL, author_seal BLOB, 
	CONSTRAINT uq_posts_key UNIQUE ("key")
);
INSERT INTO "posts" VALUES(1,X'52E54897B1E4141DCC41FE264625510E',0,'default','tweet','2026-03-01','2027-01-07 00:34:59.180658',X'1B2E55F03C82893227F94C6861912143','confirmed','sertraline, aspirin: nausea and headache (confirmed)',NULL,NULL,NULL,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,NULL,1,0.9,0,0,'',NULL,'m',NULL,'confirmed',1,NULL);
INSERT INTO "posts" VALUES(2,X'7842821A070F35D3D1D45AA18F00F816',0,'default','tweet','2026-03-01','2027-01-07 00:34:59.180658',X'10C37BE3844CDD91686CD9480C09F36D','rejected','sertraline, aspirin: nausea and headache (rejected)',NULL,NULL,NULL,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,NULL,1,0.9,0,0,'',NULL,'m',NULL,'rejected',1,NULL);
INSERT INTO "posts" VALUES(3,X'96EFF98C1995DC02B8B79A6E087265D0',0,'default','tweet','2026-03-01','2027-01-07 00:34:59.180658',X'ECF77AE6FC9045697E0ABCCBF9C64127','recoded','sertraline, aspirin: nausea and headache (recoded)',NULL,NULL,NULL,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,NULL,1,0.9,0,0,'',NULL,'m',NULL,'recoded',1,NULL);
INSERT INTO "posts" VALUES(4,X'71172FD2C76539918267A2AB8B4FF05C',0,'default','tweet','2026-03-01','2027-01-07 00:34:59.180658',X'06F07F793AAA124847F002BC0793FB59','reopened','sertraline, aspirin: nausea and headache (reopened)',NULL,NULL,NULL,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,NULL,1,0.9,0,0,'',NULL,'m',NULL,'open',1,NULL);
INSERT INTO "posts" VALUES(6,X'3A7B91ED0BE5549BE986BC0C4AA643E8',0,'default','tweet','2026-03-01','2027-01-07 00:34:59.180658',X'ECF77AE6FC9045697E0ABCCBF9C64127','copy','sertraline, aspirin: nausea and headache (recoded)',NULL,NULL,NULL,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,NULL,1,0.9,0,0,'',NULL,'m',NULL,'recoded',1,NULL);
INSERT INTO "posts" VALUES(7,X'2FA805A70E4FA776CDB9C10015849A89',0,'default','tweet','2026-03-01','2027-01-07 00:34:59.180658',X'08A9B0C1184ED61116B5523A84F50AF5','orphan','sertraline, aspirin: nausea and headache (erased)',NULL,NULL,NULL,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,NULL,1,0.9,0,0,'',NULL,'m',NULL,'recoded',1,NULL);
INSERT INTO "posts" VALUES(8,X'2A2A69523DE5363298F0986AD7A19B41',0,'default','tweet','2027-01-07','2027-01-07 00:34:59.180658',X'6FB03EE23796129C14172B6EED89E509','undated','sertraline, aspirin: nausea and headache (undated)',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,0.9,1,0,'',NULL,'m',NULL,'open',0,NULL);
INSERT INTO "posts" VALUES(9,X'517E24DA769E9ED23373C877CAF4EC96',0,'x','tweet','2026-03-01','2027-01-07 00:00:00.000000',X'B67747B75832CA3BB52172019E5070A1',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,0.9,0,0,'',NULL,'m',NULL,'open',1,NULL);
INSERT INTO "posts" VALUES(10,X'C6FFB7D1F33AB543E4C25F90315A9B5D',0,'default','tweet','2026-03-01','2027-01-07 00:34:59.180658',X'78455A5880C09E508ECEA8E160B61BFB','exposure','sertraline, aspirin: nausea and headache (exposure)',NULL,NULL,NULL,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,NULL,0,0.9,0,0,'',NULL,'m',NULL,'recoded',1,NULL);
INSERT INTO "posts" VALUES(11,X'16C7BBCD0EE7C2245992DE1BD79638C5',0,'default','tweet','2026-03-01','2027-01-07 00:34:59.180658',X'3B5E1615C444A24501999C9573345B1B','combination','sertraline, aspirin: nausea and headache (combination)',NULL,NULL,NULL,'2026-03-01 12:00:00.000000',NULL,NULL,NULL,NULL,1,0.9,0,0,'',NULL,'m',NULL,'open',1,NULL);
CREATE TABLE reactions (
	post INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	term TEXT, 
	start INTEGER, 
	"end" INTEGER, 
	drug TEXT, 
	listed BOOLEAN, 
	CONSTRAINT pk_reactions PRIMARY KEY (post, position), 
	CONSTRAINT fk_reactions_post FOREIGN KEY(post) REFERENCES posts (seq) ON DELETE CASCADE
)
 WITHOUT ROWID

;
INSERT INTO "reactions" VALUES(1,0,'nausea',21,27,'sertraline',NULL);
INSERT INTO "reactions" VALUES(1,1,'headache',32,40,'sertraline',NULL);
INSERT INTO "reactions" VALUES(2,0,'nausea',21,27,'sertraline',NULL);
INSERT INTO "reactions" VALUES(2,1,'headache',32,40,'sertraline',NULL);
INSERT INTO "reactions" VALUES(3,0,'vomiting',21,27,'sertraline',NULL);
INSERT INTO "reactions" VALUES(3,1,NULL,32,40,'sertraline',NULL);
INSERT INTO "reactions" VALUES(3,2,'rash',NULL,NULL,'aspirin',NULL);
INSERT INTO "reactions" VALUES(4,0,'nausea',21,27,'sertraline',NULL);
INSERT INTO "reactions" VALUES(4,1,'headache',32,40,'sertraline',NULL);
INSERT INTO "reactions" VALUES(6,0,'vomiting',21,27,'sertraline',NULL);
INSERT INTO "reactions" VALUES(6,1,NULL,32,40,'sertraline',NULL);
INSERT INTO "reactions" VALUES(6,2,'rash',NULL,NULL,'aspirin',NULL);
INSERT INTO "reactions" VALUES(7,0,'tremor',21,27,'sertraline',NULL);
INSERT INTO "reactions" VALUES(7,1,'headache',32,40,'sertraline',NULL);
INSERT INTO "reactions" VALUES(8,0,'nausea',21,27,'sertraline',NULL);
INSERT INTO "reactions" VALUES(8,1,'headache',32,40,'sertraline',NULL);
INSERT INTO "reactions" VALUES(9,0,'nausea',NULL,NULL,'sertraline',NULL);
INSERT INTO "reactions" VALUES(9,1,'headache',NULL,NULL,'sertraline',NULL);
INSERT INTO "reactions" VALUES(10,0,'tremor',NULL,NULL,'sertraline',NULL);
INSERT INTO "reactions" VALUES(11,0,'nausea',21,27,'oxycodone',NULL);
INSERT INTO "reactions" VALUES(11,1,'headache',32,40,'oxycodone',NULL);
CREATE TABLE report_blocks (
	number INTEGER NOT NULL, 
	ticket TEXT NOT NULL, 
	data BLOB, 
	PRIMARY KEY (number)
);
CREATE TABLE state (
	name TEXT NOT NULL, 
	value JSON NOT NULL, 
	CONSTRAINT pk_state PRIMARY KEY (name)
);
INSERT INTO "state" VALUES('hash_key','{"secret": null, "check": "90c8c2616383e7ee1aff2f2322bb6cb4"}');
INSERT INTO "state" VALUES('scrub_owed','"6e2e8cc6cb61a72e"');
CREATE TABLE tombstones (
	"key" BLOB NOT NULL, 
	version BIGINT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_tombstones PRIMARY KEY ("key")
)
 WITHOUT ROWID

;
INSERT INTO "tombstones" VALUES(X'E97B81F3A8189B649251B2BE9DE6672A',9223372036854775807,'2027-01-07 00:34:59.657878');
CREATE INDEX ix_dead_letters_author_hash ON dead_letters (author_hash);
CREATE INDEX ix_dead_letters_expires_at ON dead_letters (expires_at);
CREATE INDEX ix_dead_letters_post_key ON dead_letters (post_key);
CREATE INDEX ix_posts_author_hash ON posts (author_hash);
CREATE INDEX ix_posts_day ON posts (day);
CREATE INDEX ix_posts_text_hash ON posts (text_hash);
CREATE INDEX ix_tombstones_created_at ON tombstones (created_at);
CREATE INDEX ix_drugs_name_post ON drugs (name, post);
CREATE INDEX ix_reactions_drug_term_post ON reactions (drug, term, post);
CREATE INDEX ix_reactions_term_post ON reactions (term, post);
CREATE INDEX ix_posts_queue ON posts (status, serious, unlisted, score, seq, source, day) WHERE text IS NOT NULL;
CREATE INDEX ix_posts_marked ON posts (status, serious, unlisted, score, seq) WHERE marks <> '';
CREATE INDEX ix_posts_decided ON posts (text_hash) WHERE status <> 'open';
CREATE INDEX ix_decisions_text_hash ON decisions (text_hash);
CREATE INDEX ix_decisions_key ON decisions ("key");
CREATE INDEX ix_decision_notes_key ON decision_notes ("key");
CREATE TRIGGER no_update_decisions BEFORE update ON decisions BEGIN SELECT RAISE(ABORT, 'the trail of decisions is append-only'); END;
CREATE TRIGGER no_delete_decisions BEFORE delete ON decisions BEGIN SELECT RAISE(ABORT, 'the trail of decisions is append-only'); END;
CREATE TRIGGER no_update_decision_notes BEFORE update ON decision_notes BEGIN SELECT RAISE(ABORT, 'the trail of decisions is append-only'); END;
CREATE INDEX ix_outbox_channel_state_due_at_seq ON outbox (channel, state, due_at, seq);
CREATE INDEX ix_outbox_created_at ON outbox (created_at);
CREATE INDEX ix_alert_mutes_until ON alert_mutes (until);
CREATE TRIGGER drop_block_on_update AFTER update ON posts BEGIN DELETE FROM report_blocks WHERE number = old.seq / 4096; END;
CREATE TRIGGER drop_block_on_delete AFTER delete ON posts BEGIN DELETE FROM report_blocks WHERE number = old.seq / 4096; END;
CREATE INDEX ix_posts_sealed ON posts (author_seal, key) WHERE author_seal IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('posts',11);
INSERT INTO "sqlite_sequence" VALUES('decisions',8);
COMMIT;
