-- A ledger as schema 0001 left it. It must keep opening, so it never changes.
BEGIN TRANSACTION;
CREATE TABLE elog_attempts (
	run INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	attempt INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	recovered BOOLEAN NOT NULL, 
	version TEXT NOT NULL, 
	started DATETIME NOT NULL, 
	seconds DOUBLE NOT NULL, 
	loads INTEGER NOT NULL, 
	problem TEXT, 
	worker TEXT, 
	PRIMARY KEY (run, number, attempt), 
	FOREIGN KEY(run) REFERENCES elog_runs (id) ON DELETE CASCADE
);
INSERT INTO "elog_attempts" VALUES(1,1,1,'success',0,'31e0a1afcd65e73b','2026-12-25 14:51:36.172912',9.540210299996942922e-02,1,NULL,'0');
INSERT INTO "elog_attempts" VALUES(1,2,1,'error',0,'31e0a1afcd65e73b','2026-12-25 14:51:36.173254',9.88675889998376078438e-02,1,'HTTP 404','0');
CREATE TABLE elog_ledger_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT elog_ledger_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "elog_ledger_version" VALUES('0001');
CREATE TABLE elog_pages (
	run INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	source TEXT NOT NULL, 
	url TEXT NOT NULL, 
	is_cut BOOLEAN NOT NULL, 
	content_type TEXT, 
	zlib_body BLOB NOT NULL, 
	PRIMARY KEY (run, number), 
	FOREIGN KEY(run) REFERENCES elog_runs (id) ON DELETE CASCADE
);
INSERT INTO "elog_pages" VALUES(1,2,'shop','http://127.0.0.1:8741/product/999',0,'text/html; charset=utf-8',X'789C5D52CB6E03210CBCEF57B83EB745B9568054B5E7AA52BEC005B2ACCAC28A259122F5E36BC83EDA9CEC313363B0910F3699729D1CF83206DDC91A2050EC15BA885A7A4756CB3294E0F4472A704AE768E107DE528E2EC3D1A7498ADBB10C43FC86EC82C2C1A488E0B33B29B454E8E591AD44F3EAE457B2D7DA89113B9840F3ACB0A48929C3D8C3601586D42784391B85A2E6CFF3A547A05014A20649ABCAA7D1AD7D04EA7F9722EE11E9D2FC4617CF6C4F0D70F169CAC99E4D9937F156D09F4B561DE08F6476948DDF040BD4C716EFC9D651D8CD6F48BFD770CFE449153265E3AE981FD3927B3E19C32BD8F92BD6AFB7A4F2A560E6327097790E230DB139547757D9D21FB6D1D7EDE1BE5DD61D74D74951552C166D615CAD3FE417ABF2B872');
CREATE TABLE elog_results (
	run INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (run, number), 
	FOREIGN KEY(run) REFERENCES elog_runs (id) ON DELETE CASCADE
);
INSERT INTO "elog_results" VALUES(1,1,'{"name": "Altura Kettle K101", "price": {"amount": 55.86, "currency": "USD"}, "_source": "http://127.0.0.1:8741/product/1", "_status": "success"}');
INSERT INTO "elog_results" VALUES(1,2,'{"name": null, "price": null, "_source": "http://127.0.0.1:8741/product/999", "_status": "error", "_problems": [{"code": "fetch", "field": null, "message": "HTTP 404"}]}');
CREATE TABLE elog_runs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	job TEXT NOT NULL, 
	state TEXT NOT NULL, 
	input_names JSON NOT NULL, 
	started DATETIME NOT NULL, 
	deadline DATETIME, 
	finished DATETIME, 
	runner TEXT, 
	seen DATETIME, 
	planned_workers INTEGER, 
	expected_end DATETIME, 
	note TEXT
);
INSERT INTO "elog_runs" VALUES(1,'prices','finished','["n"]','2026-12-25 14:51:31.228300',NULL,'2026-12-25 14:51:37.204695','host:13930:8573d35b','2026-12-25 14:51:35.870161',1,NULL,NULL);
CREATE TABLE elog_sources (
	run INTEGER NOT NULL, 
	source TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	version TEXT NOT NULL, 
	model JSON NOT NULL, 
	total INTEGER DEFAULT '0' NOT NULL, 
	success INTEGER DEFAULT '0' NOT NULL, 
	failure INTEGER DEFAULT '0' NOT NULL, 
	error INTEGER DEFAULT '0' NOT NULL, 
	recovered INTEGER DEFAULT '0' NOT NULL, 
	attempts INTEGER DEFAULT '0' NOT NULL, 
	retries INTEGER DEFAULT '0' NOT NULL, 
	loads INTEGER DEFAULT '0' NOT NULL, 
	seconds DOUBLE DEFAULT '0' NOT NULL, 
	PRIMARY KEY (run, source), 
	FOREIGN KEY(run) REFERENCES elog_runs (id) ON DELETE CASCADE
);
INSERT INTO "elog_sources" VALUES(1,'shop',0,'31e0a1afcd65e73b','{"fields": [{"key": "name", "pattern": "name", "cardinality": "", "type": "text", "refers_to": null, "fields": []}, {"key": "price", "pattern": "price", "cardinality": "", "type": "price", "refers_to": null, "fields": []}], "custom_types": []}',2,1,0,1,0,2,0,2,1.94269691999807037063e-01);
CREATE TABLE elog_stages (
	run INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	succeeded BOOLEAN NOT NULL, 
	message TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	PRIMARY KEY (run, name), 
	FOREIGN KEY(run) REFERENCES elog_runs (id) ON DELETE CASCADE
);
CREATE TABLE elog_tuples (
	run INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	source TEXT NOT NULL, 
	inputs TEXT NOT NULL, 
	state TEXT DEFAULT 'waiting' NOT NULL, 
	attempts INTEGER DEFAULT '0' NOT NULL, 
	retried INTEGER DEFAULT '0' NOT NULL, 
	not_before DOUBLE DEFAULT '0' NOT NULL, 
	PRIMARY KEY (run, number), 
	FOREIGN KEY(run) REFERENCES elog_runs (id) ON DELETE CASCADE
);
INSERT INTO "elog_tuples" VALUES(1,1,'shop','{"n": "1"}','success',1,0,0.0);
INSERT INTO "elog_tuples" VALUES(1,2,'shop','{"n": "999"}','error',1,0,0.0);
CREATE TABLE elog_workers (
	run INTEGER NOT NULL, 
	address TEXT NOT NULL, 
	name TEXT NOT NULL, 
	threads INTEGER NOT NULL, 
	busy INTEGER NOT NULL, 
	cpu DOUBLE NOT NULL, 
	memory BIGINT NOT NULL, 
	seen DATETIME NOT NULL, 
	PRIMARY KEY (run, address), 
	FOREIGN KEY(run) REFERENCES elog_runs (id) ON DELETE CASCADE
);
INSERT INTO "elog_workers" VALUES(1,'tls://127.0.0.1:39413','0',4,0,0.0,94138368,'2026-12-25 14:51:35.870161');
CREATE TABLE results_prices (
	_run INTEGER NOT NULL, 
	_tuple INTEGER NOT NULL, 
	_row INTEGER NOT NULL, 
	_job VARCHAR(60) NOT NULL, 
	_started DATETIME NOT NULL, 
	_source TEXT NOT NULL, 
	_status VARCHAR(10) NOT NULL, 
	input_n TEXT, 
	name TEXT, 
	price NUMERIC, 
	price_currency TEXT, 
	PRIMARY KEY (_run, _tuple, _row, _job, _started)
);
INSERT INTO "results_prices" VALUES(1,1,1,'prices','2026-12-25 14:51:31.228300','shop','success','1','Altura Kettle K101',55.86,'USD');
CREATE INDEX ix_elog_runs_job ON elog_runs (job);
CREATE INDEX elog_tuples_queue ON elog_tuples (run, state, source, not_before, number);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('elog_runs',1);
COMMIT;
