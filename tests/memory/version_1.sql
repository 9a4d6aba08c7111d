-- The local store in format 1, after one run. Every later release must open it.
PRAGMA journal_mode = WAL;
CREATE TABLE format (version INTEGER NOT NULL);
CREATE TABLE facts (project TEXT NOT NULL, id TEXT NOT NULL, time BIGINT NOT NULL,
        seen INTEGER NOT NULL, body TEXT NOT NULL, PRIMARY KEY (project, id));
CREATE TABLE undone (project TEXT NOT NULL, mark TEXT NOT NULL, PRIMARY KEY (project, mark));
CREATE TABLE episodes (number INTEGER PRIMARY KEY, project TEXT NOT NULL, id TEXT NOT NULL,
        time BIGINT NOT NULL, signature TEXT NOT NULL, words TEXT NOT NULL, body TEXT NOT NULL,
        UNIQUE (project, id));
CREATE TABLE working (id TEXT PRIMARY KEY, project TEXT NOT NULL, time BIGINT NOT NULL,
        body TEXT NOT NULL);
CREATE VIRTUAL TABLE search USING fts5(words, content=episodes, content_rowid=number,
        tokenize='porter unicode61');
CREATE TRIGGER indexed AFTER INSERT ON episodes BEGIN
        INSERT INTO search (rowid, words) VALUES (new.number, new.words); END;
CREATE TRIGGER unindexed AFTER DELETE ON episodes BEGIN
        INSERT INTO search (search, rowid, words) VALUES ('delete', old.number, old.words); END;
INSERT INTO format VALUES (1);
INSERT INTO episodes VALUES (1, '/home/user/project', '20261225-154548-a2c765', 1798213554, 'ab18ac7fe66ebd9e7a99ec4d', 'stats mean divided many stats', '{"run":"20261225-154548-a2c765","time":1798213554,"command":"fix","model":"chat:scripted","status":"fixed","request":"","asked":"","summary":"It divided by one too many.","signature":["ab18ac7fe66ebd9e7a99ec4d"],"failures":["test_stats.py::test_mean: assert 2.0 == 3"],"failing_files":["test_stats.py"],"test_command":"python -m pytest","flaky":[],"changed":["stats.py"],"diff":"stats.py:\n-    return sum(values) / (len(values) + 1)\n+    return sum(values) / len(values)","edits":[{"path":"stats.py","action":"change","replacements":[{"above":["def mean(values):\n"],"old":["    return sum(values) / (len(values) + 1)\n"],"new":["    return sum(values) / len(values)\n"],"below":[]}],"executable":null,"bom":null}],"marks":["7cb793ee5899c8251767b3bd"],"applied":true,"rejected":[{"reason":"Still failing: test_stats.py::test_mean.","diff":"stats.py:\n-    return sum(values) / (len(values) + 1)\n+    return sum(values) / (len(values) + 2)","marks":["1774fc5bb14f51c3cff92adc"]}]}');
INSERT INTO facts VALUES ('/home/user/project', 'fact-aacbd2a4e5', 1798213554, 1, '{"kind":"together","subject":["stats.py","test_stats.py"]}');
INSERT INTO facts VALUES ('/home/user/project', 'fact-888f2038b7', 1798213554, 1, '{"kind":"test_command","subject":["python -m pytest"]}');
INSERT INTO working VALUES ('20261225-154548-a2c765', '/home/user/project', 1798213553, '{"todos":[],"attempts":[{"reason":"Still failing: test_stats.py::test_mean.","diff":"stats.py:\n-    return sum(values) / (len(values) + 1)\n+    return sum(values) / (len(values) + 2)","marks":["1774fc5bb14f51c3cff92adc"]}]}');
