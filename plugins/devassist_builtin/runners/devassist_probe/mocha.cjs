// Joins mocha by wrapping how it loads its files and runs them.
'use strict';

const { createRequire } = require('node:module');
const { realpathSync } = require('node:fs');

const report = require('./report.cjs');

const files = new Map();

function fileAt(path) {
  if (!files.has(path)) files.set(path, new report.TestFile(path));
  return files.get(path);
}

function textOf(error) {
  const stack = String(error?.stack ?? error);
  return stack.includes(error?.message ?? '') ? stack : `${error.message}\n${stack}`;
}

const suitesIn = (suite) => [suite, ...suite.suites.flatMap(suitesIn)];

/** Load every file, since any may hold hooks for all. One that fails does not stop the others. */
async function loadEach(mocha, load) {
  const paths = mocha.files;
  for (const path of paths) {
    mocha.files = [path];
    fileAt(path).start();
    try {
      await load();
      fileAt(path).loaded();
    } catch (error) {
      if (report.mustLoad(path)) fileAt(path).fail(textOf(error));
      else fileAt(path).close();
      // Mocha puts the next file's suites inside the one that was left open.
      for (const suite of suitesIn(mocha.suite)) {
        suite.tests = suite.tests.filter((test) => test.file !== path);
        if (suite.file !== path) continue;
        Object.assign(suite, { _beforeAll: [], _beforeEach: [], _afterEach: [], _afterAll: [] });
        suite.title = '';
      }
    }
  }
  mocha.files = paths;
}

/** Name the tests, and take out those that are not selected. */
function select(root) {
  const cases = new Map();
  for (const suite of suitesIn(root)) {
    suite.bail(false);
    suite.tests = suite.tests.filter((test) => {
      const file = fileAt(test.file ?? suite.file ?? process.cwd());
      const titles = test.titlePath().filter(Boolean);
      const id = file.nextId(titles);
      if (report.plan.list_only) file.result(id, 'unreported');
      else if (report.isWanted(id, file.name)) cases.set(test, { file, id });
      return cases.has(test);
    });
  }
  return cases;
}

/** Report a run. Its `explained` are the failures that were reported as some test's. */
function watch(runner) {
  const run = { explained: 0 };
  let cases = new Map();
  let strayError = '';
  const ended = new Set();
  const caseOf = (test) => cases.get(test.retriedTest?.() ?? test);
  function note(each, outcome, text) {
    if (!each) return;
    ended.add(each);
    each.file.result(each.id, outcome, text);
  }
  runner.on('start', () => (cases = select(runner.suite)));
  runner.on('test', (test) => {
    const each = caseOf(test);
    if (each && !ended.has(each)) report.emit('started', { id: each.id });
  });
  runner.on('pass', (test) => note(caseOf(test), 'passed'));
  runner.on('pending', (test) => note(caseOf(test), 'skipped'));
  runner.on('fail', (step, error) => {
    const isSetUp = step.type === 'hook' && step.title.startsWith('"before');
    const tests = isSetUp ? suitesIn(step.parent).flatMap((suite) => suite.tests) : [step];
    const failed = tests.map(caseOf).filter((each) => each && !(isSetUp && ended.has(each)));
    for (const each of failed) note(each, 'failed', textOf(error));
    if (failed.length) run.explained += 1;
    else strayError = textOf(error);
  });
  runner.on('end', () => {
    const left = [...cases.values()].filter((each) => !ended.has(each));
    for (const each of left) note(each, strayError ? 'failed' : 'skipped', strayError);
  });
  return run;
}

function join(script) {
  const exported = createRequire(realpathSync(script))('mocha');
  const { prototype } = exported.Mocha ?? exported.default ?? exported;
  const { loadFilesAsync, run } = prototype;
  if (!loadFilesAsync) return;
  // With `--parallel` this is never called, and only the exit code is read.
  prototype.loadFilesAsync = function (...given) {
    report.begin('mocha');
    report.leaveEnvironment();
    if (!report.isWhole()) this.options.failZero = false;
    this.run = (done) => {
      const Reporter = this._reporter;
      let watched;
      this._reporter = function (runner, options) {
        watched = watch(runner);
        return new Reporter(runner, options);
      };
      return run.call(this, (failures) => {
        report.end();
        done(Math.max(0, failures - watched.explained));
      });
    };
    return loadEach(this, () => loadFilesAsync.apply(this, given));
  };
}

module.exports = { join };
