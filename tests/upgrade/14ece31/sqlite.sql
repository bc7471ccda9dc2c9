BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE attempts (
	run INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	host TEXT NOT NULL, 
	started_at DATETIME NOT NULL, 
	finished_at DATETIME, 
	error JSON, 
	wait FLOAT, 
	log TEXT NOT NULL, 
	rejected TEXT, 
	usage JSON, 
	PRIMARY KEY (run, number)
);
INSERT INTO "attempts" VALUES(1,1,'host','2024-03-01 01:00:05.740945','2024-03-01 01:00:05.826905',NULL,NULL,'logs/2024-03-01/sales.1.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(5,1,'host','2024-03-01 01:00:05.758424','2024-03-01 01:00:05.978868',NULL,NULL,'logs/2024-03-01/memory.5.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(3,1,'host','2024-03-01 01:00:05.776310','2024-03-01 01:00:05.876428',NULL,NULL,'logs/2024-03-01/journal.3.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(4,1,'host','2024-03-01 01:00:05.802892','2024-03-01 01:00:05.863175',NULL,NULL,'logs/2024-03-01/lessons.4.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(6,1,'host','2024-03-01 01:00:05.851209','2024-03-01 01:00:05.938925',NULL,NULL,'logs/2024-03-01/exports.6.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(7,1,'host','2024-03-01 01:00:05.884159','2024-03-01 01:00:05.898930',NULL,NULL,'logs/2024-03-01/prices.7.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(8,1,'host','2024-03-01 01:00:05.889913','2024-03-01 01:00:05.908034',NULL,NULL,'logs/2024-03-01/invoices.8.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(9,1,'host','2024-03-01 01:00:05.902580','2024-03-01 01:00:05.912375',NULL,NULL,'logs/2024-03-01/sync.9.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(2,1,'host','2024-03-01 01:00:05.918162','2024-03-01 01:00:05.944481',NULL,NULL,'logs/2024-03-01/totals.2.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(10,1,'host','2024-03-01 01:00:06.424926','2024-03-01 01:00:06.453266',NULL,NULL,'logs/2024-03-01/stock.10.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(14,1,'host','2024-03-02 01:00:05.842731','2024-03-02 01:00:06.122712',NULL,NULL,'logs/2024-03-02/lessons.14.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(13,1,'host','2024-03-02 01:00:05.862379','2024-03-02 01:00:05.985251',NULL,NULL,'logs/2024-03-02/journal.13.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(11,1,'host','2024-03-02 01:00:05.888753','2024-03-02 01:00:05.999110','{"kind": "transient", "reason": "unknown", "message": "exit status 1: the till is closed", "retry_after": null, "rule": "no rule matched"}',0.0,'logs/2024-03-02/sales.11.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(15,1,'host','2024-03-02 01:00:05.941557','2024-03-02 01:00:06.040355',NULL,NULL,'logs/2024-03-02/memory.15.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(16,1,'host','2024-03-02 01:00:05.994416','2024-03-02 01:00:06.151206',NULL,NULL,'logs/2024-03-02/exports.16.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(17,1,'host','2024-03-02 01:00:06.006512','2024-03-02 01:00:06.071549',NULL,NULL,'logs/2024-03-02/prices.17.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(18,1,'host','2024-03-02 01:00:06.049834','2024-03-02 01:00:06.058433',NULL,NULL,'logs/2024-03-02/invoices.18.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(19,1,'host','2024-03-02 01:00:06.063921','2024-03-02 01:00:06.080351',NULL,NULL,'logs/2024-03-02/sync.19.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(11,2,'host','2024-03-02 01:00:06.088526','2024-03-02 01:00:06.133314','{"kind": "transient", "reason": "unknown", "message": "exit status 1: the till is closed", "retry_after": null, "rule": "no rule matched"}',NULL,'logs/2024-03-02/sales.11.2.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(20,1,'host','2024-03-02 01:00:07.067024','2024-03-02 01:00:07.102567',NULL,NULL,'logs/2024-03-02/sales.20.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(21,1,'host','2024-03-02 01:00:07.116343','2024-03-02 01:00:07.136263',NULL,NULL,'logs/2024-03-02/totals.21.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(22,1,'host','2024-03-02 01:00:08.550856','2024-03-02 01:00:08.576655',NULL,NULL,'logs/2024-03-02/stock.22.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(26,1,'host','2024-03-03 01:00:05.098598','2024-03-03 01:00:05.269960',NULL,NULL,'logs/2024-03-03/lessons.26.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(25,1,'host','2024-03-03 01:00:05.111460','2024-03-03 01:00:05.207066',NULL,NULL,'logs/2024-03-03/journal.25.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(23,1,'host','2024-03-03 01:00:05.128122','2024-03-03 01:00:05.244021',NULL,NULL,'logs/2024-03-03/sales.23.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(27,1,'host','2024-03-03 01:00:05.171584','2024-03-03 01:00:05.225118',NULL,NULL,'logs/2024-03-03/memory.27.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(28,1,'host','2024-03-03 01:00:05.221320','2024-03-03 01:00:05.280631',NULL,NULL,'logs/2024-03-03/exports.28.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(29,1,'host','2024-03-03 01:00:05.238687','2024-03-03 01:00:05.297683',NULL,NULL,'logs/2024-03-03/prices.29.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(30,1,'host','2024-03-03 01:00:05.265116','2024-03-03 01:00:05.275548',NULL,NULL,'logs/2024-03-03/invoices.30.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(24,1,'host','2024-03-03 01:00:05.286648','2024-03-03 01:00:05.307452',NULL,NULL,'logs/2024-03-03/totals.24.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(32,1,'host','2024-03-03 01:00:05.738002','2024-03-03 01:00:07.182378',NULL,NULL,'logs/2024-03-03/shops.32.1.jsonl',NULL,'{"models": ["test-model"], "tokens_in": 100, "tokens_out": 20, "seconds": 0.076, "requests": 1}');
INSERT INTO "attempts" VALUES(33,1,'host','2024-03-03 01:00:07.584630','2024-03-03 01:00:08.294365',NULL,NULL,'logs/2024-03-03/audit.33.1.jsonl',NULL,'{"models": ["test-model"], "tokens_in": 100, "tokens_out": 20, "seconds": 0.065, "requests": 1}');
INSERT INTO "attempts" VALUES(34,1,'host','2024-03-04 01:00:05.220280','2024-03-04 01:00:05.312932',NULL,NULL,'logs/2024-03-04/sales.34.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(37,1,'host','2024-03-04 01:00:05.243428','2024-03-04 01:00:05.341731',NULL,NULL,'logs/2024-03-04/lessons.37.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(36,1,'host','2024-03-04 01:00:05.264851','2024-03-04 01:00:05.395748',NULL,NULL,'logs/2024-03-04/journal.36.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(38,1,'host','2024-03-04 01:00:05.300985','2024-03-04 01:00:05.479225',NULL,NULL,'logs/2024-03-04/memory.38.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(39,1,'host','2024-03-04 01:00:05.330074','2024-03-04 01:00:05.381977',NULL,NULL,'logs/2024-03-04/exports.39.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(40,1,'host','2024-03-04 01:00:05.359424','2024-03-04 01:00:05.452778',NULL,NULL,'logs/2024-03-04/prices.40.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(41,1,'host','2024-03-04 01:00:05.389773','2024-03-04 01:00:05.405538',NULL,NULL,'logs/2024-03-04/invoices.41.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(35,1,'host','2024-03-04 01:00:05.411226','2024-03-04 01:00:05.470261',NULL,NULL,'logs/2024-03-04/totals.35.1.jsonl',NULL,NULL);
INSERT INTO "attempts" VALUES(44,1,'host','2024-03-04 01:00:06.455935','2024-03-04 01:00:06.482932',NULL,NULL,'logs/2024-03-04/stock.44.1.jsonl',NULL,NULL);
CREATE TABLE cards (
	token TEXT NOT NULL, 
	chat BIGINT NOT NULL, 
	message BIGINT, 
	decision INTEGER, 
	actions JSON NOT NULL, 
	used BOOLEAN NOT NULL, 
	expires_at DATETIME, 
	PRIMARY KEY (token)
);
CREATE TABLE channels (
	"key" TEXT NOT NULL, 
	seen INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	retry_at DATETIME, 
	stated BOOLEAN NOT NULL, 
	error TEXT, 
	PRIMARY KEY ("key")
);
INSERT INTO "channels" VALUES('6b272538d5661c38',8,1,'2024-03-04 01:00:12.266195',0,'JSON: Failed to send JSON POST notification: Servers are overloaded., error=503.');
CREATE TABLE decisions (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	job TEXT NOT NULL, 
	run INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	why TEXT NOT NULL, 
	version INTEGER, 
	created_at DATETIME NOT NULL, 
	expires_at DATETIME, 
	outcome TEXT, 
	decided_by TEXT, 
	decided_at DATETIME
);
INSERT INTO "decisions" VALUES(1,'stock',10,'publish','stock needs approval to publish for 2024-03-01',9,'2024-03-01 01:00:06.454938',NULL,'approved','user 0 (command line)','2024-03-01 01:00:07.360742');
INSERT INTO "decisions" VALUES(2,'lessons',14,'publish','it may repeat an earlier lesson',14,'2024-03-02 01:00:06.124604',NULL,'approved','user 0 (command line)','2024-03-02 01:00:08.110401');
INSERT INTO "decisions" VALUES(3,'stock',22,'publish','stock needs approval to publish for 2024-03-02',17,'2024-03-02 01:00:08.578195',NULL,'rejected','user 0 (command line)','2024-03-02 01:00:09.390181');
INSERT INTO "decisions" VALUES(4,'lessons',37,'publish','it may repeat an earlier lesson',29,'2024-03-04 01:00:05.344307',NULL,NULL,NULL,NULL);
INSERT INTO "decisions" VALUES(5,'stock',44,'publish','stock needs approval to publish for 2024-03-04',35,'2024-03-04 01:00:06.484538',NULL,NULL,NULL,NULL);
INSERT INTO "decisions" VALUES(6,'cleanup',45,'proposal','user 0 (command line) proposes to run cleanup with {"days": "7"}: the disk is 95% full',NULL,'2024-03-04 01:00:07.037553',NULL,NULL,NULL,NULL);
CREATE TABLE deliveries (
	notice INTEGER NOT NULL, 
	channel TEXT NOT NULL, 
	tries INTEGER NOT NULL, 
	sent BOOLEAN NOT NULL, 
	parts JSON, 
	PRIMARY KEY (notice, channel)
);
INSERT INTO "deliveries" VALUES(1,'6b272538d5661c38',0,1,NULL);
INSERT INTO "deliveries" VALUES(2,'6b272538d5661c38',0,1,NULL);
INSERT INTO "deliveries" VALUES(3,'6b272538d5661c38',0,1,NULL);
INSERT INTO "deliveries" VALUES(4,'6b272538d5661c38',0,1,NULL);
INSERT INTO "deliveries" VALUES(5,'6b272538d5661c38',0,1,NULL);
INSERT INTO "deliveries" VALUES(6,'6b272538d5661c38',0,1,NULL);
INSERT INTO "deliveries" VALUES(7,'6b272538d5661c38',0,1,NULL);
INSERT INTO "deliveries" VALUES(8,'6b272538d5661c38',1,0,'[]');
CREATE TABLE destinations (
	job TEXT NOT NULL, 
	output TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	slot DATETIME NOT NULL, 
	sha256 TEXT NOT NULL, 
	signature TEXT, 
	since DATETIME NOT NULL, 
	PRIMARY KEY (job, output)
);
INSERT INTO "destinations" VALUES('sales','sales/2024-03-01.csv',1,'2024-03-01 01:00:00.000000','1fec8ba68f60e96f89092307e5d34f19244d48641a2baaa815896413ef4e6ec0','2540245:24:1798867309794667467:1798867309812683037','2024-03-01 01:00:05.825982');
INSERT INTO "destinations" VALUES('stock','stock.txt',9,'2024-03-01 01:00:06.384689','b640e840b19d378660b32fb51ae18d67dccb4a8596a29e7bd72c1b2ae5928f41','2540993:6:1798867311407059791:1798867311408430436','2024-03-01 01:00:07.412119');
INSERT INTO "destinations" VALUES('sales','sales/2024-03-02.csv',15,'2024-03-02 01:00:00.000000','c4a362eaaed9d1becb07f4c511440fcc299340e9185a392c94bfde69bde8681f','2539758:24:1798867313096683188:1798867313098839236','2024-03-02 01:00:07.102000');
INSERT INTO "destinations" VALUES('sales','sales/2024-03-03.csv',19,'2024-03-03 01:00:00.000000','3f67b90063ff14f60c5037c305e4db2f72e4cf1adf20fc010b607b7ac2fba7d6','2541803:24:1798867316191748134:1798867316200683332','2024-03-03 01:00:05.243350');
INSERT INTO "destinations" VALUES('lessons','lessons.md',22,'2024-03-03 01:00:00.000000','5fdb605874bf7fae1d584e6dafef49a0c6014a6084c6f05c3b5601acc9e2e55f','2541805:63:1798867316239039077:1798867316260932841','2024-03-03 01:00:05.269188');
INSERT INTO "destinations" VALUES('shops','shops.csv',26,'2024-03-03 01:00:05.691889','43500cc78f658782f3c41eeaa46b8a57446bca8be49ae518e2bbadaa6d3eb63c','2539685:30:1798867318175185787:1798867318176678014','2024-03-03 01:00:07.181697');
INSERT INTO "destinations" VALUES('audit','audit.jsonl',27,'2024-03-03 01:00:07.543152','8df4da2cf8db2487520a6317a596c9cdc4962858509c4c6598d009bdabdc1b6f','2540807:992:1798867319288128359:1798867319289102812','2024-03-03 01:00:08.293722');
INSERT INTO "destinations" VALUES('sales','sales/2024-03-04.csv',28,'2024-03-04 01:00:00.000000','2cfadf860d33463bc8e2ee39fb6e061182cac34dc68ed2b479ea5d25452738b1','2541330:24:1798867320286909619:1798867320288637096','2024-03-04 01:00:05.311045');
INSERT INTO "destinations" VALUES('exports','exports/',30,'2024-03-04 01:00:00.000000','f4c87d0d71dc1dfdd74192e0977df7cad4859f841e9950a8fdd3724c418cb721','32431a2043b9a6e486e98325c872a70f9382a94934841d804c1e42a536b8ea84','2024-03-04 01:00:05.381794');
INSERT INTO "destinations" VALUES('journal','journal.csv',31,'2024-03-04 01:00:00.000000','0f53a0c8a5ae59a8e5103db693a916d34ff6e732eb274f4ed38db2a8e0cae649','2541218:105:1798867320380609732:1798867320385535809','2024-03-04 01:00:05.394835');
INSERT INTO "destinations" VALUES('totals','totals.txt',33,'2024-03-04 01:00:00.000000','33fd75b16fd97297bf208f79a26554a04d9d8665bcefeb30eb1b0ed19afefa26','2541377:14:1798867320444508335:1798867320448217718','2024-03-04 01:00:05.470100');
INSERT INTO "destinations" VALUES('memory','MEMORY.md',34,'2024-03-04 01:00:00.000000','f74a77a6abddc6abc62395f66435daafe384de60fe244e71a7c68de046bd6b1b','2155203:53:1798867320442340102:1798867320442340102','2024-03-04 01:00:05.478681');
INSERT INTO "destinations" VALUES('prices','prices.txt',23,'2024-03-04 01:00:00.000000','1d3bff848bb9272918d76dc6b6c29d210141a2380d72415450921282715b4769','2541823:11:1798867321071682148:1798867321072626046','2024-03-04 01:00:06.073836');
CREATE TABLE history (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	job TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	event TEXT NOT NULL, 
	slot DATETIME NOT NULL, 
	output TEXT NOT NULL, 
	back_to INTEGER
);
INSERT INTO "history" VALUES(1,'sales',1,'published','2024-03-01 01:00:00.000000','sales/2024-03-01.csv',NULL);
INSERT INTO "history" VALUES(2,'lessons',3,'published','2024-03-01 01:00:00.000000','lessons.md',NULL);
INSERT INTO "history" VALUES(3,'journal',2,'published','2024-03-01 01:00:00.000000','journal.csv',NULL);
INSERT INTO "history" VALUES(4,'prices',4,'published','2024-03-01 01:00:00.000000','prices.txt',NULL);
INSERT INTO "history" VALUES(5,'exports',5,'published','2024-03-01 01:00:00.000000','exports/',NULL);
INSERT INTO "history" VALUES(6,'totals',6,'published','2024-03-01 01:00:00.000000','totals.txt',NULL);
INSERT INTO "history" VALUES(7,'memory',7,'found','2024-03-01 01:00:00.000000','MEMORY.md',NULL);
INSERT INTO "history" VALUES(8,'memory',8,'published','2024-03-01 01:00:00.000000','MEMORY.md',NULL);
INSERT INTO "history" VALUES(9,'stock',9,'published','2024-03-01 01:00:06.384689','stock.txt',NULL);
INSERT INTO "history" VALUES(10,'journal',10,'published','2024-03-02 01:00:00.000000','journal.csv',NULL);
INSERT INTO "history" VALUES(11,'memory',11,'published','2024-03-02 01:00:00.000000','MEMORY.md',NULL);
INSERT INTO "history" VALUES(12,'prices',12,'published','2024-03-02 01:00:00.000000','prices.txt',NULL);
INSERT INTO "history" VALUES(13,'exports',13,'published','2024-03-02 01:00:00.000000','exports/',NULL);
INSERT INTO "history" VALUES(14,'sales',15,'published','2024-03-02 01:00:00.000000','sales/2024-03-02.csv',NULL);
INSERT INTO "history" VALUES(15,'totals',16,'published','2024-03-02 01:00:00.000000','totals.txt',NULL);
INSERT INTO "history" VALUES(16,'lessons',14,'published','2024-03-02 01:00:00.000000','lessons.md',NULL);
INSERT INTO "history" VALUES(17,'journal',18,'found','2024-03-02 01:00:00.000000','journal.csv',NULL);
INSERT INTO "history" VALUES(18,'journal',20,'published','2024-03-03 01:00:00.000000','journal.csv',NULL);
INSERT INTO "history" VALUES(19,'memory',21,'published','2024-03-03 01:00:00.000000','MEMORY.md',NULL);
INSERT INTO "history" VALUES(20,'sales',19,'published','2024-03-03 01:00:00.000000','sales/2024-03-03.csv',NULL);
INSERT INTO "history" VALUES(21,'lessons',22,'published','2024-03-03 01:00:00.000000','lessons.md',NULL);
INSERT INTO "history" VALUES(22,'exports',24,'published','2024-03-03 01:00:00.000000','exports/',NULL);
INSERT INTO "history" VALUES(23,'prices',23,'published','2024-03-03 01:00:00.000000','prices.txt',NULL);
INSERT INTO "history" VALUES(24,'totals',25,'published','2024-03-03 01:00:00.000000','totals.txt',NULL);
INSERT INTO "history" VALUES(25,'shops',26,'published','2024-03-03 01:00:05.691889','shops.csv',NULL);
INSERT INTO "history" VALUES(26,'audit',27,'published','2024-03-03 01:00:07.543152','audit.jsonl',NULL);
INSERT INTO "history" VALUES(27,'sales',28,'published','2024-03-04 01:00:00.000000','sales/2024-03-04.csv',NULL);
INSERT INTO "history" VALUES(28,'exports',30,'published','2024-03-04 01:00:00.000000','exports/',NULL);
INSERT INTO "history" VALUES(29,'journal',31,'published','2024-03-04 01:00:00.000000','journal.csv',NULL);
INSERT INTO "history" VALUES(30,'prices',32,'published','2024-03-04 01:00:00.000000','prices.txt',NULL);
INSERT INTO "history" VALUES(31,'totals',33,'published','2024-03-04 01:00:00.000000','totals.txt',NULL);
INSERT INTO "history" VALUES(32,'memory',34,'published','2024-03-04 01:00:00.000000','MEMORY.md',NULL);
INSERT INTO "history" VALUES(33,'prices',23,'restored','2024-03-04 01:00:00.000000','prices.txt',23);
CREATE TABLE jobs (
	name TEXT NOT NULL, 
	schedule TEXT, 
	cursor DATETIME, 
	paused BOOLEAN NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "jobs" VALUES('sales','0 2 * * * Europe/Warsaw','2024-03-04 01:00:05.165316',0);
INSERT INTO "jobs" VALUES('journal','0 2 * * * Europe/Warsaw','2024-03-04 01:00:05.165316',0);
INSERT INTO "jobs" VALUES('lessons','0 2 * * * Europe/Warsaw','2024-03-04 01:00:05.165316',0);
INSERT INTO "jobs" VALUES('memory','0 2 * * * Europe/Warsaw','2024-03-04 01:00:05.165316',0);
INSERT INTO "jobs" VALUES('exports','0 2 * * * Europe/Warsaw','2024-03-04 01:00:05.165316',0);
INSERT INTO "jobs" VALUES('prices','0 2 * * * Europe/Warsaw','2024-03-04 01:00:05.165316',0);
INSERT INTO "jobs" VALUES('invoices','0 2 * * * Europe/Warsaw','2024-03-04 01:00:05.165316',0);
INSERT INTO "jobs" VALUES('sync','0 2 * * * Europe/Warsaw','2024-03-04 01:00:05.165316',1);
CREATE TABLE members (
	"key" TEXT NOT NULL, 
	worker BIGINT NOT NULL, 
	facts JSON NOT NULL, 
	steady_since FLOAT NOT NULL, 
	steady_until FLOAT NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE TABLE memos (
	job TEXT NOT NULL, 
	topic TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	value JSON NOT NULL, 
	written_at DATETIME NOT NULL, 
	PRIMARY KEY (job, topic, "key")
);
INSERT INTO "memos" VALUES('shops','sql_pins','cafe6ce30291117b1239609230b2593c','{"header": "-- Goal: the amount sold by each shop\n-- Model: test-model\n-- Generated: 2024-03-03T02:00:07+01:00\n-- Tokens: 100 in, 20 out\n-- Latency: 0.1 s in 1 request\n-- Reasoning: none given\n-- Attempt 1 (model): passed\n", "sql": "SELECT shop, sum(amount) AS sold FROM orders GROUP BY shop ORDER BY shop", "tables": ["orders"], "schema": "5ff9800b9592a3b9", "withdrawn": false}','2024-03-03 01:00:07.180178');
INSERT INTO "memos" VALUES('audit','judgements','ac2583279d8d55c194b3e42dd51e4e717c4b4c8b4bc6','{"reasoning": "About 3842873878.", "verdict": "pass", "score": 22, "confidence": 95, "notes": "", "model": "test-model"}','2024-03-03 01:00:08.169167');
INSERT INTO "memos" VALUES('audit','judgements','ac2583279d8d79cf1a3ae20b726611796d8cd9822867','{"reasoning": "About 1236626586.", "verdict": "pass", "score": 59, "confidence": 20, "notes": "", "model": "test-model"}','2024-03-03 01:00:08.169167');
INSERT INTO "memos" VALUES('audit','judgements','ac2583279d8d87ee72d4dc77af366290579b67f2ecc9','{"reasoning": "About 2522719866.", "verdict": "pass", "score": 42, "confidence": 30, "notes": "", "model": "test-model"}','2024-03-03 01:00:08.169167');
INSERT INTO "memos" VALUES('audit','judgements','ac2583279d8dcdc915d9370f740c7bac6988559bb2b2','{"reasoning": "About 1978300808.", "verdict": "fail", "score": 72, "confidence": 90, "notes": "", "model": "test-model"}','2024-03-03 01:00:08.169167');
INSERT INTO "memos" VALUES('audit','judge_waiting','87ee72d4dc77af366290579b67f2ecc9','{"item": {"text": "Well", "say_verdict": "pass", "say_confidence": "30"}, "date": "2024-03-03", "verdicts": ["pass", "fail"], "judge": "ac2583279d8d", "judgement": {"reasoning": "About 2522719866.", "verdict": "pass", "score": 42, "confidence": 30, "notes": ""}, "error": null}','2024-03-03 01:00:08.175664');
INSERT INTO "memos" VALUES('audit','judge_nights','2024-03-03','{"date": "2024-03-03", "judge": "ac2583279d8d", "available": 4, "items": 4, "judged": 2, "review": 2, "unjudged": 0, "verdicts": {"pass": 3, "fail": 1}, "mean_score": 48.8, "matches": null, "truth": null, "people": null}','2024-03-03 01:00:08.292079');
INSERT INTO "memos" VALUES('audit','judge_reviewed','79cf1a3ae20b726611796d8cd9822867','{"item": {"text": "Hmm", "say_verdict": "pass", "say_confidence": "20"}, "date": "2024-03-03", "verdicts": ["pass", "fail"], "judge": "ac2583279d8d", "judgement": {"reasoning": "About 1236626586.", "verdict": "pass", "score": 59, "confidence": 20, "notes": ""}, "error": null, "verdict": "fail", "notes": "It is curt.", "by": "operator", "at": "2024-03-03T01:00:08+00:00"}','2024-03-03 01:00:08.825126');
CREATE TABLE notices (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	audience TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	job TEXT, 
	run INTEGER, 
	decision INTEGER, 
	text TEXT NOT NULL, 
	created_at DATETIME NOT NULL
);
INSERT INTO "notices" VALUES(1,'people','held','stock',10,1,'stock needs approval to publish for 2024-03-01','2024-03-01 01:00:06.456575');
INSERT INTO "notices" VALUES(2,'people','held','lessons',14,2,'it may repeat an earlier lesson','2024-03-02 01:00:06.126204');
INSERT INTO "notices" VALUES(3,'people','failed','sales',11,NULL,'sales: failed after 2 attempts: exit status 1: the till is closed.
sales/2024-03-01.csv still holds the version of 2024-03-01. Rerun: lastgood run sales --date 2024-03-02','2024-03-02 01:00:06.136617');
INSERT INTO "notices" VALUES(4,'people','recovered','sales',20,NULL,'sales (2024-03-02): succeeded, published sales/2024-03-02.csv. It has recovered, after 1 failure since 2024-03-02 02:00.','2024-03-02 01:00:07.106490');
INSERT INTO "notices" VALUES(5,'people','held','stock',22,3,'stock needs approval to publish for 2024-03-02','2024-03-02 01:00:08.579823');
INSERT INTO "notices" VALUES(6,'people','held','lessons',37,4,'it may repeat an earlier lesson','2024-03-04 01:00:05.350424');
INSERT INTO "notices" VALUES(7,'people','held','stock',44,5,'stock needs approval to publish for 2024-03-04','2024-03-04 01:00:06.486238');
INSERT INTO "notices" VALUES(8,'people','held','cleanup',45,6,'user 0 (command line) proposes to run cleanup with {"days": "7"}: the disk is 95% full','2024-03-04 01:00:07.039548');
CREATE TABLE runs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	job TEXT NOT NULL, 
	slot DATETIME NOT NULL, 
	date DATE NOT NULL, 
	"trigger" TEXT NOT NULL, 
	status TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	started_at DATETIME, 
	finished_at DATETIME, 
	not_before DATETIME, 
	output TEXT, 
	version INTEGER, 
	published BOOLEAN NOT NULL, 
	error JSON, 
	note TEXT, 
	options JSON NOT NULL, 
	owner TEXT, 
	claim TEXT, 
	lock TEXT, 
	dirty BOOLEAN NOT NULL, 
	seen INTEGER, 
	cancel BOOLEAN NOT NULL
);
INSERT INTO "runs" VALUES(1,'sales','2024-03-01 01:00:00.000000','2024-03-01','schedule','succeeded',1,0,'2024-03-01 01:00:05.688421','2024-03-01 01:00:05.740945','2024-03-01 01:00:05.826905',NULL,'sales/2024-03-01.csv',1,1,NULL,NULL,'{}','2e552f9b75b3ebd2',NULL,NULL,0,0,0);
INSERT INTO "runs" VALUES(2,'totals','2024-03-01 01:00:00.000000','2024-03-01','schedule','succeeded',1,0,'2024-03-01 01:00:05.688508','2024-03-01 01:00:05.918162','2024-03-01 01:00:05.944481',NULL,'totals.txt',6,1,NULL,NULL,'{}','2e552f9b75b3ebd2',NULL,NULL,0,4,0);
INSERT INTO "runs" VALUES(3,'journal','2024-03-01 01:00:00.000000','2024-03-01','schedule','succeeded',1,0,'2024-03-01 01:00:05.688651','2024-03-01 01:00:05.776310','2024-03-01 01:00:05.876428',NULL,'journal.csv',2,1,NULL,NULL,'{}','2e552f9b75b3ebd2',NULL,NULL,0,0,0);
INSERT INTO "runs" VALUES(4,'lessons','2024-03-01 01:00:00.000000','2024-03-01','schedule','succeeded',1,0,'2024-03-01 01:00:05.688763','2024-03-01 01:00:05.802892','2024-03-01 01:00:05.863175',NULL,'lessons.md',3,1,NULL,NULL,'{}','2e552f9b75b3ebd2',NULL,NULL,0,1,0);
INSERT INTO "runs" VALUES(5,'memory','2024-03-01 01:00:00.000000','2024-03-01','schedule','succeeded',1,0,'2024-03-01 01:00:05.688856','2024-03-01 01:00:05.758424','2024-03-01 01:00:05.978868',NULL,'MEMORY.md',8,1,NULL,NULL,'{}','2e552f9b75b3ebd2',NULL,NULL,0,7,0);
INSERT INTO "runs" VALUES(6,'exports','2024-03-01 01:00:00.000000','2024-03-01','schedule','succeeded',1,0,'2024-03-01 01:00:05.688951','2024-03-01 01:00:05.851209','2024-03-01 01:00:05.938925',NULL,'exports/',5,1,NULL,NULL,'{}','2e552f9b75b3ebd2',NULL,NULL,0,3,0);
INSERT INTO "runs" VALUES(7,'prices','2024-03-01 01:00:00.000000','2024-03-01','schedule','succeeded',1,0,'2024-03-01 01:00:05.689037','2024-03-01 01:00:05.884159','2024-03-01 01:00:05.898930',NULL,'prices.txt',4,1,NULL,NULL,'{}','2e552f9b75b3ebd2',NULL,NULL,0,3,0);
INSERT INTO "runs" VALUES(8,'invoices','2024-03-01 01:00:00.000000','2024-03-01','schedule','succeeded',1,0,'2024-03-01 01:00:05.689127','2024-03-01 01:00:05.889913','2024-03-01 01:00:05.908034',NULL,NULL,NULL,0,NULL,NULL,'{}','2e552f9b75b3ebd2',NULL,NULL,0,NULL,0);
INSERT INTO "runs" VALUES(9,'sync','2024-03-01 01:00:00.000000','2024-03-01','schedule','succeeded',1,0,'2024-03-01 01:00:05.689285','2024-03-01 01:00:05.902580','2024-03-01 01:00:05.912375',NULL,NULL,NULL,0,NULL,NULL,'{}','2e552f9b75b3ebd2',NULL,NULL,0,NULL,0);
INSERT INTO "runs" VALUES(10,'stock','2024-03-01 01:00:06.384689','2024-03-01','manual','succeeded',1,0,'2024-03-01 01:00:06.386033','2024-03-01 01:00:06.424926','2024-03-01 01:00:07.412908',NULL,'stock.txt',9,1,NULL,NULL,'{"force": false, "pausable": false, "may_publish": true}','ea56026b5c9b8669',NULL,NULL,0,9,0);
INSERT INTO "runs" VALUES(11,'sales','2024-03-02 01:00:00.000000','2024-03-02','schedule','failed',2,2,'2024-03-02 01:00:05.776278','2024-03-02 01:00:05.888753','2024-03-02 01:00:06.133314',NULL,'sales/2024-03-02.csv',NULL,0,'{"kind": "transient", "reason": "unknown", "message": "exit status 1: the till is closed", "retry_after": null, "rule": "no rule matched"}','sales/2024-03-01.csv still holds the version of 2024-03-01. Rerun: lastgood run sales --date 2024-03-02','{"waited": 0, "wait": 0.0}','2647047315f9b829',NULL,NULL,0,9,0);
INSERT INTO "runs" VALUES(12,'totals','2024-03-02 01:00:00.000000','2024-03-02','schedule','skipped',0,0,'2024-03-02 01:00:05.776376',NULL,'2024-03-02 01:00:06.142509',NULL,'totals.txt',NULL,0,'{"kind": "fatal", "reason": "upstream", "message": "sales has not succeeded for this slot", "retry_after": null}',NULL,'{}','2647047315f9b829',NULL,NULL,0,NULL,0);
INSERT INTO "runs" VALUES(13,'journal','2024-03-02 01:00:00.000000','2024-03-02','schedule','succeeded',1,0,'2024-03-02 01:00:05.776463','2024-03-02 01:00:05.862379','2024-03-02 01:00:05.985251',NULL,'journal.csv',10,1,NULL,NULL,'{}','2647047315f9b829',NULL,NULL,0,9,0);
INSERT INTO "runs" VALUES(14,'lessons','2024-03-02 01:00:00.000000','2024-03-02','schedule','succeeded',1,0,'2024-03-02 01:00:05.776534','2024-03-02 01:00:05.842731','2024-03-02 01:00:08.160740',NULL,'lessons.md',14,1,NULL,NULL,'{"may_publish": true}','4dfe013652b5d925',NULL,NULL,0,14,0);
INSERT INTO "runs" VALUES(15,'memory','2024-03-02 01:00:00.000000','2024-03-02','schedule','succeeded',1,0,'2024-03-02 01:00:05.776596','2024-03-02 01:00:05.941557','2024-03-02 01:00:06.040355',NULL,'MEMORY.md',11,1,NULL,NULL,'{}','2647047315f9b829',NULL,NULL,0,9,0);
INSERT INTO "runs" VALUES(16,'exports','2024-03-02 01:00:00.000000','2024-03-02','schedule','succeeded',1,0,'2024-03-02 01:00:05.776666','2024-03-02 01:00:05.994416','2024-03-02 01:00:06.151206',NULL,'exports/',13,1,NULL,NULL,'{}','2647047315f9b829',NULL,NULL,0,10,0);
INSERT INTO "runs" VALUES(17,'prices','2024-03-02 01:00:00.000000','2024-03-02','schedule','succeeded',1,0,'2024-03-02 01:00:05.776822','2024-03-02 01:00:06.006512','2024-03-02 01:00:06.071549',NULL,'prices.txt',12,1,NULL,NULL,'{}','2647047315f9b829',NULL,NULL,0,10,0);
INSERT INTO "runs" VALUES(18,'invoices','2024-03-02 01:00:00.000000','2024-03-02','schedule','succeeded',1,0,'2024-03-02 01:00:05.776897','2024-03-02 01:00:06.049834','2024-03-02 01:00:06.058433',NULL,NULL,NULL,0,NULL,NULL,'{}','2647047315f9b829',NULL,NULL,0,NULL,0);
INSERT INTO "runs" VALUES(19,'sync','2024-03-02 01:00:00.000000','2024-03-02','schedule','succeeded',1,0,'2024-03-02 01:00:05.776982','2024-03-02 01:00:06.063921','2024-03-02 01:00:06.080351',NULL,NULL,NULL,0,NULL,NULL,'{}','2647047315f9b829',NULL,NULL,0,NULL,0);
INSERT INTO "runs" VALUES(20,'sales','2024-03-02 01:00:00.000000','2024-03-02','manual','succeeded',1,0,'2024-03-02 01:00:07.026425','2024-03-02 01:00:07.067024','2024-03-02 01:00:07.102567',NULL,'sales/2024-03-02.csv',15,1,NULL,NULL,'{"force": false, "pausable": true}','7aa2587e5fb9f372',NULL,NULL,0,14,0);
INSERT INTO "runs" VALUES(21,'totals','2024-03-02 01:00:00.000000','2024-03-02','manual','succeeded',1,0,'2024-03-02 01:00:07.027738','2024-03-02 01:00:07.116343','2024-03-02 01:00:07.136263',NULL,'totals.txt',16,1,NULL,NULL,'{"force": false, "pausable": true}','7aa2587e5fb9f372',NULL,NULL,0,15,0);
INSERT INTO "runs" VALUES(22,'stock','2024-03-02 01:00:08.510832','2024-03-02','manual','rejected',1,0,'2024-03-02 01:00:08.512262','2024-03-02 01:00:08.550856','2024-03-02 01:00:09.388784',NULL,'stock.txt',17,0,NULL,'rejected by user 0 (command line): stock needs approval to publish for 2024-03-02','{"force": false, "pausable": false}',NULL,NULL,NULL,0,17,0);
INSERT INTO "runs" VALUES(23,'sales','2024-03-03 01:00:00.000000','2024-03-03','schedule','succeeded',1,0,'2024-03-03 01:00:05.049149','2024-03-03 01:00:05.128122','2024-03-03 01:00:05.244021',NULL,'sales/2024-03-03.csv',19,1,NULL,NULL,'{}','53f79d6448dd6846',NULL,NULL,0,18,0);
INSERT INTO "runs" VALUES(24,'totals','2024-03-03 01:00:00.000000','2024-03-03','schedule','succeeded',1,0,'2024-03-03 01:00:05.049293','2024-03-03 01:00:05.286648','2024-03-03 01:00:05.307452',NULL,'totals.txt',25,1,NULL,NULL,'{}','53f79d6448dd6846',NULL,NULL,0,24,0);
INSERT INTO "runs" VALUES(25,'journal','2024-03-03 01:00:00.000000','2024-03-03','schedule','succeeded',1,0,'2024-03-03 01:00:05.049382','2024-03-03 01:00:05.111460','2024-03-03 01:00:05.207066',NULL,'journal.csv',20,1,NULL,NULL,'{}','53f79d6448dd6846',NULL,NULL,0,18,0);
INSERT INTO "runs" VALUES(26,'lessons','2024-03-03 01:00:00.000000','2024-03-03','schedule','succeeded',1,0,'2024-03-03 01:00:05.049452','2024-03-03 01:00:05.098598','2024-03-03 01:00:05.269960',NULL,'lessons.md',22,1,NULL,NULL,'{}','53f79d6448dd6846',NULL,NULL,0,17,0);
INSERT INTO "runs" VALUES(27,'memory','2024-03-03 01:00:00.000000','2024-03-03','schedule','succeeded',1,0,'2024-03-03 01:00:05.049513','2024-03-03 01:00:05.171584','2024-03-03 01:00:05.225118',NULL,'MEMORY.md',21,1,NULL,NULL,'{}','53f79d6448dd6846',NULL,NULL,0,18,0);
INSERT INTO "runs" VALUES(28,'exports','2024-03-03 01:00:00.000000','2024-03-03','schedule','succeeded',1,0,'2024-03-03 01:00:05.049580','2024-03-03 01:00:05.221320','2024-03-03 01:00:05.280631',NULL,'exports/',24,1,NULL,NULL,'{}','53f79d6448dd6846',NULL,NULL,0,21,0);
INSERT INTO "runs" VALUES(29,'prices','2024-03-03 01:00:00.000000','2024-03-03','schedule','succeeded',1,0,'2024-03-03 01:00:05.049638','2024-03-03 01:00:05.238687','2024-03-03 01:00:05.297683',NULL,'prices.txt',23,1,NULL,NULL,'{}','53f79d6448dd6846',NULL,NULL,0,22,0);
INSERT INTO "runs" VALUES(30,'invoices','2024-03-03 01:00:00.000000','2024-03-03','schedule','succeeded',1,0,'2024-03-03 01:00:05.049701','2024-03-03 01:00:05.265116','2024-03-03 01:00:05.275548',NULL,NULL,NULL,0,NULL,NULL,'{}','53f79d6448dd6846',NULL,NULL,0,NULL,0);
INSERT INTO "runs" VALUES(31,'sync','2024-03-03 01:00:00.000000','2024-03-03','schedule','skipped',0,0,'2024-03-03 01:00:05.049779',NULL,'2024-03-03 01:00:05.049776',NULL,NULL,NULL,0,NULL,'the job is paused','{}',NULL,NULL,NULL,0,NULL,0);
INSERT INTO "runs" VALUES(32,'shops','2024-03-03 01:00:05.691889','2024-03-03','manual','succeeded',1,0,'2024-03-03 01:00:05.693452','2024-03-03 01:00:05.738002','2024-03-03 01:00:07.182378',NULL,'shops.csv',26,1,NULL,NULL,'{"force": false, "pausable": false}','7a9aef766269aaab',NULL,NULL,0,25,0);
INSERT INTO "runs" VALUES(33,'audit','2024-03-03 01:00:07.543152','2024-03-03','manual','succeeded',1,0,'2024-03-03 01:00:07.544421','2024-03-03 01:00:07.584630','2024-03-03 01:00:08.294365',NULL,'audit.jsonl',27,1,NULL,NULL,'{"force": false, "pausable": false}','254db30bde15f0f1',NULL,NULL,0,26,0);
INSERT INTO "runs" VALUES(34,'sales','2024-03-04 01:00:00.000000','2024-03-04','schedule','succeeded',1,0,'2024-03-04 01:00:05.168210','2024-03-04 01:00:05.220280','2024-03-04 01:00:05.312932',NULL,'sales/2024-03-04.csv',28,1,NULL,NULL,'{}','22ffe4837f430af5',NULL,NULL,0,27,0);
INSERT INTO "runs" VALUES(35,'totals','2024-03-04 01:00:00.000000','2024-03-04','schedule','succeeded',1,0,'2024-03-04 01:00:05.168303','2024-03-04 01:00:05.411226','2024-03-04 01:00:05.470261',NULL,'totals.txt',33,1,NULL,NULL,'{}','22ffe4837f430af5',NULL,NULL,0,31,0);
INSERT INTO "runs" VALUES(36,'journal','2024-03-04 01:00:00.000000','2024-03-04','schedule','succeeded',1,0,'2024-03-04 01:00:05.168386','2024-03-04 01:00:05.264851','2024-03-04 01:00:05.395748',NULL,'journal.csv',31,1,NULL,NULL,'{}','22ffe4837f430af5',NULL,NULL,0,28,0);
INSERT INTO "runs" VALUES(37,'lessons','2024-03-04 01:00:00.000000','2024-03-04','schedule','held',1,0,'2024-03-04 01:00:05.168455','2024-03-04 01:00:05.243428',NULL,NULL,'lessons.md',29,0,NULL,'it may repeat an earlier lesson','{}',NULL,NULL,NULL,0,29,0);
INSERT INTO "runs" VALUES(38,'memory','2024-03-04 01:00:00.000000','2024-03-04','schedule','succeeded',1,0,'2024-03-04 01:00:05.168515','2024-03-04 01:00:05.300985','2024-03-04 01:00:05.479225',NULL,'MEMORY.md',34,1,NULL,NULL,'{}','22ffe4837f430af5',NULL,NULL,0,28,0);
INSERT INTO "runs" VALUES(39,'exports','2024-03-04 01:00:00.000000','2024-03-04','schedule','succeeded',1,0,'2024-03-04 01:00:05.168578','2024-03-04 01:00:05.330074','2024-03-04 01:00:05.381977',NULL,'exports/',30,1,NULL,NULL,'{}','22ffe4837f430af5',NULL,NULL,0,29,0);
INSERT INTO "runs" VALUES(40,'prices','2024-03-04 01:00:00.000000','2024-03-04','schedule','succeeded',1,0,'2024-03-04 01:00:05.168636','2024-03-04 01:00:05.359424','2024-03-04 01:00:05.452778',NULL,'prices.txt',32,1,NULL,NULL,'{}','22ffe4837f430af5',NULL,NULL,0,29,0);
INSERT INTO "runs" VALUES(41,'invoices','2024-03-04 01:00:00.000000','2024-03-04','schedule','succeeded',1,0,'2024-03-04 01:00:05.168696','2024-03-04 01:00:05.389773','2024-03-04 01:00:05.405538',NULL,NULL,NULL,0,NULL,NULL,'{}','22ffe4837f430af5',NULL,NULL,0,NULL,0);
INSERT INTO "runs" VALUES(42,'sync','2024-03-04 01:00:00.000000','2024-03-04','schedule','skipped',0,0,'2024-03-04 01:00:05.168769',NULL,'2024-03-04 01:00:05.168766',NULL,NULL,NULL,0,NULL,'the job is paused','{}',NULL,NULL,NULL,0,NULL,0);
INSERT INTO "runs" VALUES(43,'prices','2024-03-04 01:00:00.000000','2024-03-04','restore','succeeded',0,0,'2024-03-04 01:00:06.057808','2024-03-04 01:00:06.068912','2024-03-04 01:00:06.074629',NULL,'prices.txt',23,1,NULL,NULL,'{"by": "user 0 (command line)", "may_publish": true, "back_to": 23}','8b27211a3d4e5446',NULL,NULL,0,NULL,0);
INSERT INTO "runs" VALUES(44,'stock','2024-03-04 01:00:06.413351','2024-03-04','manual','held',1,0,'2024-03-04 01:00:06.414647','2024-03-04 01:00:06.455935',NULL,NULL,'stock.txt',35,0,NULL,'stock needs approval to publish for 2024-03-04','{"force": false, "pausable": false}',NULL,NULL,NULL,0,35,0);
INSERT INTO "runs" VALUES(45,'cleanup','2024-03-04 01:00:07.033515','2024-03-04','proposal','held',0,0,'2024-03-04 01:00:07.033834',NULL,NULL,NULL,NULL,NULL,0,NULL,'user 0 (command line) proposes to run cleanup with {"days": "7"}: the disk is 95% full','{"params": {"days": "7"}, "retries": 0}',NULL,NULL,NULL,0,NULL,0);
CREATE TABLE troubles (
	job TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	times INTEGER NOT NULL, 
	folded INTEGER NOT NULL, 
	since DATETIME NOT NULL, 
	slot DATETIME NOT NULL, 
	told JSON NOT NULL, 
	PRIMARY KEY (job, kind)
);
CREATE TABLE versions (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	job TEXT NOT NULL, 
	name TEXT NOT NULL, 
	sha256 TEXT NOT NULL, 
	size BIGINT NOT NULL, 
	records BIGINT, 
	origin TEXT NOT NULL, 
	valid BOOLEAN NOT NULL, 
	slot DATETIME NOT NULL, 
	output TEXT, 
	run INTEGER, 
	notes JSON NOT NULL, 
	created_at DATETIME NOT NULL
);
INSERT INTO "versions" VALUES(1,'sales','20240301T010005.770Z-1fec8ba68f60.csv','1fec8ba68f60e96f89092307e5d34f19244d48641a2baaa815896413ef4e6ec0',24,1,'run',1,'2024-03-01 01:00:00.000000','sales/2024-03-01.csv',1,'{"doubts": []}','2024-03-01 01:00:05.783808');
INSERT INTO "versions" VALUES(2,'journal','20240301T010005.823Z-de39bd6a7ef0.csv','de39bd6a7ef091c8e9f7d50097ea8c459b5bc88a60a9a4c00ed103b2e349b743',27,1,'run',1,'2024-03-01 01:00:00.000000','journal.csv',3,'{"base": null, "appended_at": 0, "doubts": []}','2024-03-01 01:00:05.838302');
INSERT INTO "versions" VALUES(3,'lessons','20240301T010005.839Z-35f57240e62c.md','35f57240e62c6c81d63558ffbb9072c5500e83d7293e26911d7274803c8c3ff7',21,NULL,'run',1,'2024-03-01 01:00:00.000000','lessons.md',4,'{"base": null, "appended_at": 0, "doubts": []}','2024-03-01 01:00:05.845703');
INSERT INTO "versions" VALUES(4,'prices','20240301T010005.892Z-19a32fc767a5.txt','19a32fc767a51b544def1a2431052cebe0c33466574f11a4a0704c5864b6f32b',11,NULL,'run',1,'2024-03-01 01:00:00.000000','prices.txt',7,'{"doubts": []}','2024-03-01 01:00:05.894008');
INSERT INTO "versions" VALUES(5,'exports','20240301T010005.870Z-7592356a242e','7592356a242ecefb12815800494f5f9b63e5479939d8ab57a2c2fafdaeb9d541',16,NULL,'run',1,'2024-03-01 01:00:00.000000','exports/',6,'{"doubts": []}','2024-03-01 01:00:05.930525');
INSERT INTO "versions" VALUES(6,'totals','20240301T010005.928Z-adde766af9b3.txt','adde766af9b399ac93ca2bbfa9d48f811dd05f4629fb889736df224ea8876ce8',14,NULL,'run',1,'2024-03-01 01:00:00.000000','totals.txt',2,'{"doubts": []}','2024-03-01 01:00:05.934690');
INSERT INTO "versions" VALUES(7,'memory','20240301T010005.767Z-d7870cdadd1a.md','d7870cdadd1ac3b46461cce0776275aeb54f15f19338e597fafd0f277b1f0070',9,NULL,'found',1,'2024-03-01 01:00:00.000000','MEMORY.md',NULL,'{}','2024-03-01 01:00:05.950562');
INSERT INTO "versions" VALUES(8,'memory','20240301T010005.969Z-f092495d6ac1.md','f092495d6ac10f877d01d8e9041a9080053457fa6bec9e0cfe04bf3d8af8884c',20,NULL,'run',1,'2024-03-01 01:00:00.000000','MEMORY.md',5,'{"base": null, "doubts": []}','2024-03-01 01:00:05.971768');
INSERT INTO "versions" VALUES(9,'stock','20240301T010006.443Z-b640e840b19d.txt','b640e840b19d378660b32fb51ae18d67dccb4a8596a29e7bd72c1b2ae5928f41',6,NULL,'run',1,'2024-03-01 01:00:06.384689','stock.txt',10,'{"doubts": []}','2024-03-01 01:00:06.447030');
INSERT INTO "versions" VALUES(10,'journal','20240302T010005.932Z-c6229fa0ab94.csv','c6229fa0ab94690f56686102804f560cfcd8d4df8cce9495a82524ff2eb05e75',45,2,'run',1,'2024-03-02 01:00:00.000000','journal.csv',13,'{"base": 2, "appended_at": 27, "doubts": []}','2024-03-02 01:00:05.962921');
INSERT INTO "versions" VALUES(11,'memory','20240302T010005.998Z-0b14ff9cb599.md','0b14ff9cb5994622997e5f0956506236e0e56b53f05883b239332b65e3f8e899',31,NULL,'run',1,'2024-03-02 01:00:00.000000','MEMORY.md',15,'{"base": 8, "doubts": []}','2024-03-02 01:00:06.012138');
INSERT INTO "versions" VALUES(12,'prices','20240302T010006.020Z-1ca0b0632ba1.txt','1ca0b0632ba10480af02215fa79fe2a6c7ec49cdfa8d642a756e3695e536533a',11,NULL,'run',1,'2024-03-02 01:00:00.000000','prices.txt',17,'{"doubts": []}','2024-03-02 01:00:06.031150');
INSERT INTO "versions" VALUES(13,'exports','20240302T010006.026Z-893eeefa985e','893eeefa985ea58e08914c97f40a19691608442b2223146e103f8f4a27bf51e4',16,NULL,'run',1,'2024-03-02 01:00:00.000000','exports/',16,'{"doubts": []}','2024-03-02 01:00:06.096216');
INSERT INTO "versions" VALUES(14,'lessons','20240302T010005.920Z-4fcb7f556817.md','4fcb7f556817225491faffb2c6ce298ed8573cd99a1881ed317e96022b6bacc9',42,NULL,'run',1,'2024-03-02 01:00:00.000000','lessons.md',14,'{"base": 3, "appended_at": 21, "doubts": ["it may repeat an earlier lesson"]}','2024-03-02 01:00:06.110387');
INSERT INTO "versions" VALUES(15,'sales','20240302T010007.088Z-c4a362eaaed9.csv','c4a362eaaed9d1becb07f4c511440fcc299340e9185a392c94bfde69bde8681f',24,1,'run',1,'2024-03-02 01:00:00.000000','sales/2024-03-02.csv',20,'{"doubts": []}','2024-03-02 01:00:07.091573');
INSERT INTO "versions" VALUES(16,'totals','20240302T010007.129Z-44a4213f048b.txt','44a4213f048bd48724acf8843874c4fcbee642f028c9410b6da4ec2676bd63d3',14,NULL,'run',1,'2024-03-02 01:00:00.000000','totals.txt',21,'{"doubts": []}','2024-03-02 01:00:07.130938');
INSERT INTO "versions" VALUES(17,'stock','20240302T010008.569Z-480c2336b410.txt','480c2336b410f1ad5f8bf1b28944490255804b65350c527787e74ebdd511e3a4',7,NULL,'run',1,'2024-03-02 01:00:08.510832','stock.txt',22,'{"doubts": []}','2024-03-02 01:00:08.571588');
INSERT INTO "versions" VALUES(18,'journal','20240303T010005.128Z-da6da1136c6d.csv','da6da1136c6d10def3ab2d5a99e3e3efc511985750bb56b162a2ac5c723675a7',70,3,'found',1,'2024-03-02 01:00:00.000000','journal.csv',NULL,'{}','2024-03-03 01:00:05.137554');
INSERT INTO "versions" VALUES(19,'sales','20240303T010005.173Z-3f67b90063ff.csv','3f67b90063ff14f60c5037c305e4db2f72e4cf1adf20fc010b607b7ac2fba7d6',24,1,'run',1,'2024-03-03 01:00:00.000000','sales/2024-03-03.csv',23,'{"doubts": []}','2024-03-03 01:00:05.179707');
INSERT INTO "versions" VALUES(20,'journal','20240303T010005.187Z-f47002b771ad.csv','f47002b771ad0baa066eff4d932e9df3e5e37a6e307320d08bf08950a91406fa',87,4,'run',1,'2024-03-03 01:00:00.000000','journal.csv',25,'{"base": 10, "appended_at": 70, "doubts": []}','2024-03-03 01:00:05.195268');
INSERT INTO "versions" VALUES(21,'memory','20240303T010005.209Z-0e0141c09602.md','0e0141c0960215b8252f45923c87a7e4d4d5d5d8533c7c714399cf2148489ec5',42,NULL,'run',1,'2024-03-03 01:00:00.000000','MEMORY.md',27,'{"base": 11, "doubts": []}','2024-03-03 01:00:05.213914');
INSERT INTO "versions" VALUES(22,'lessons','20240303T010005.164Z-5fdb605874bf.md','5fdb605874bf7fae1d584e6dafef49a0c6014a6084c6f05c3b5601acc9e2e55f',63,NULL,'run',1,'2024-03-03 01:00:00.000000','lessons.md',26,'{"base": 14, "appended_at": 42, "doubts": []}','2024-03-03 01:00:05.231095');
INSERT INTO "versions" VALUES(23,'prices','20240303T010005.247Z-1d3bff848bb9.txt','1d3bff848bb9272918d76dc6b6c29d210141a2380d72415450921282715b4769',11,NULL,'run',1,'2024-03-03 01:00:00.000000','prices.txt',29,'{"doubts": []}','2024-03-03 01:00:05.253981');
INSERT INTO "versions" VALUES(24,'exports','20240303T010005.250Z-9b9a75c119bf','9b9a75c119bfd4e99baedc3ae9d0de62463b27262c8e65ef2ddf41ef8b5db6d3',16,NULL,'run',1,'2024-03-03 01:00:00.000000','exports/',28,'{"doubts": []}','2024-03-03 01:00:05.257338');
INSERT INTO "versions" VALUES(25,'totals','20240303T010005.298Z-cf755364fc38.txt','cf755364fc38fcde9f08c675ca930c4180ff37c9851c510ffa8c1a81aafa5012',14,NULL,'run',1,'2024-03-03 01:00:00.000000','totals.txt',24,'{"doubts": []}','2024-03-03 01:00:05.301518');
INSERT INTO "versions" VALUES(26,'shops','20240303T010007.164Z-43500cc78f65.csv','43500cc78f658782f3c41eeaa46b8a57446bca8be49ae518e2bbadaa6d3eb63c',30,2,'run',1,'2024-03-03 01:00:05.691889','shops.csv',32,'{"memos": [["sql_pins", "cafe6ce30291117b1239609230b2593c", {"header": "-- Goal: the amount sold by each shop\n-- Model: test-model\n-- Generated: 2024-03-03T02:00:07+01:00\n-- Tokens: 100 in, 20 out\n-- Latency: 0.1 s in 1 request\n-- Reasoning: none given\n-- Attempt 1 (model): passed\n", "sql": "SELECT shop, sum(amount) AS sold FROM orders GROUP BY shop ORDER BY shop", "tables": ["orders"], "schema": "5ff9800b9592a3b9", "withdrawn": false}]], "doubts": []}','2024-03-03 01:00:07.168542');
INSERT INTO "versions" VALUES(27,'audit','20240303T010008.277Z-8df4da2cf8db.jsonl','8df4da2cf8db2487520a6317a596c9cdc4962858509c4c6598d009bdabdc1b6f',992,4,'run',1,'2024-03-03 01:00:07.543152','audit.jsonl',33,'{"judge": {"date": "2024-03-03", "judge": "ac2583279d8d", "available": 4, "items": 4, "judged": 2, "review": 2, "unjudged": 0, "verdicts": {"pass": 3, "fail": 1}, "mean_score": 48.8, "matches": null, "truth": null, "people": null}, "memos": [["judge_nights", "2024-03-03", {"date": "2024-03-03", "judge": "ac2583279d8d", "available": 4, "items": 4, "judged": 2, "review": 2, "unjudged": 0, "verdicts": {"pass": 3, "fail": 1}, "mean_score": 48.8, "matches": null, "truth": null, "people": null}]], "doubts": []}','2024-03-03 01:00:08.281490');
INSERT INTO "versions" VALUES(28,'sales','20240304T010005.265Z-2cfadf860d33.csv','2cfadf860d33463bc8e2ee39fb6e061182cac34dc68ed2b479ea5d25452738b1',24,1,'run',1,'2024-03-04 01:00:00.000000','sales/2024-03-04.csv',34,'{"doubts": []}','2024-03-04 01:00:05.274118');
INSERT INTO "versions" VALUES(29,'lessons','20240304T010005.289Z-50fd45dd1981.md','50fd45dd1981a6e48673a64f49a6efb187d3c4ad5db60fc984420a0e41232c5c',84,NULL,'run',1,'2024-03-04 01:00:00.000000','lessons.md',37,'{"base": 22, "appended_at": 63, "doubts": ["it may repeat an earlier lesson"]}','2024-03-04 01:00:05.321130');
INSERT INTO "versions" VALUES(30,'exports','20240304T010005.358Z-f4c87d0d71dc','f4c87d0d71dc1dfdd74192e0977df7cad4859f841e9950a8fdd3724c418cb721',16,NULL,'run',1,'2024-03-04 01:00:00.000000','exports/',39,'{"doubts": []}','2024-03-04 01:00:05.364162');
INSERT INTO "versions" VALUES(31,'journal','20240304T010005.339Z-0f53a0c8a5ae.csv','0f53a0c8a5ae59a8e5103db693a916d34ff6e732eb274f4ed38db2a8e0cae649',105,5,'run',1,'2024-03-04 01:00:00.000000','journal.csv',36,'{"base": 20, "appended_at": 87, "doubts": []}','2024-03-04 01:00:05.371301');
INSERT INTO "versions" VALUES(32,'prices','20240304T010005.371Z-ff0e153a3f55.txt','ff0e153a3f555e51f14842a069ead7d36158c797231ef1c4174d3f8ab3c91790',11,NULL,'run',1,'2024-03-04 01:00:00.000000','prices.txt',40,'{"doubts": []}','2024-03-04 01:00:05.429534');
INSERT INTO "versions" VALUES(33,'totals','20240304T010005.426Z-33fd75b16fd9.txt','33fd75b16fd97297bf208f79a26554a04d9d8665bcefeb30eb1b0ed19afefa26',14,NULL,'run',1,'2024-03-04 01:00:00.000000','totals.txt',35,'{"doubts": []}','2024-03-04 01:00:05.437652');
INSERT INTO "versions" VALUES(34,'memory','20240304T010005.450Z-f74a77a6abdd.md','f74a77a6abddc6abc62395f66435daafe384de60fe244e71a7c68de046bd6b1b',53,NULL,'run',1,'2024-03-04 01:00:00.000000','MEMORY.md',38,'{"base": 21, "doubts": []}','2024-03-04 01:00:05.461026');
INSERT INTO "versions" VALUES(35,'stock','20240304T010006.474Z-623ce79a89d0.txt','623ce79a89d04cf86243b0755848db665fe7d8e814b7b463498238de756e3569',7,NULL,'run',1,'2024-03-04 01:00:06.413351','stock.txt',44,'{"doubts": []}','2024-03-04 01:00:06.477315');
CREATE UNIQUE INDEX one_attempt_a_job ON runs (job) WHERE status = 'running';
CREATE UNIQUE INDEX one_run_a_slot ON runs (job, slot) WHERE "trigger" = 'schedule';
CREATE UNIQUE INDEX one_holder_a_lock ON runs (lock) WHERE status = 'running';
CREATE INDEX runs_by_job_and_id ON runs (job, id);
CREATE INDEX eventful_runs ON runs (job, slot) WHERE (status != 'succeeded' OR attempts > 1);
CREATE INDEX runs_by_job ON runs (job, slot, id);
CREATE INDEX runs_by_status ON runs (status, job);
CREATE INDEX runs_by_outcome ON runs (job, status, slot, "trigger");
CREATE INDEX failed_attempts ON attempts (finished_at) WHERE error IS NOT NULL;
CREATE UNIQUE INDEX versions_by_name ON versions (job, name);
CREATE INDEX history_by_job ON history (job, slot, id);
CREATE INDEX destinations_by_slot ON destinations (job, slot);
CREATE INDEX decisions_by_outcome ON decisions (outcome, job);
CREATE INDEX decisions_by_run ON decisions (run);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',45);
INSERT INTO "sqlite_sequence" VALUES('versions',35);
INSERT INTO "sqlite_sequence" VALUES('history',33);
INSERT INTO "sqlite_sequence" VALUES('decisions',6);
INSERT INTO "sqlite_sequence" VALUES('notices',8);
COMMIT;
