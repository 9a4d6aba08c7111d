// Joins `node --test`: each file's process reports its tests, and their parent the files that fail.
'use strict';

const { createHook } = require('node:async_hooks');
const { ChildProcess } = require('node:child_process');
const { readFileSync } = require('node:fs');
const path = require('node:path');
const { Readable } = require('node:stream');
const { inspect } = require('node:util');
const report = require('./report.cjs');

/** Hear the events that reporters get. A reporter of our own could not tell their files apart. */
function listen(listener) {
  const { emit } = Readable.prototype;
  Readable.prototype.emit = function (type, data) {
    if (this.constructor.name === 'TestsStream') {
      delete Readable.prototype.emit;
      this.emit = function (type, data) {
        if (String(type).startsWith('test:')) listener(type, data);
        return emit.apply(this, arguments);
      };
      return this.emit(...arguments);
    }
    return emit.apply(this, arguments);
  };
}

function textOf(error) {
  const cause =
    error?.code === 'ERR_TEST_FAILURE' && error.cause !== undefined ? error.cause : error;
  if (typeof cause?.stack !== 'string') return typeof cause === 'string' ? cause : inspect(cause);
  return cause.stack.includes(cause.message) ? cause.stack : `${cause.message}\n${cause.stack}`;
}

function joinParent() {
  const options = `${process.execArgv.join(' ')} ${process.env.NODE_OPTIONS}`;
  // Without a process for each file, or the events of Node 18.17, only the exit code is known.
  const [major, minor] = process.versions.node.split('.').map(Number);
  if (/test-isolation[= ]none/.test(options) || major * 100 + minor < 1817)
    return report.leaveEnvironment();
  report.begin('node');
  process.env.DEVASSIST_NODE_TEST = '1';
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (how) {
    if (!how.envPairs?.some((pair) => pair.startsWith('NODE_TEST_CONTEXT=')))
      return spawn.call(this, how);
    if (!report.mustLoad(path.resolve(how.args.at(-1))))
      return spawn.call(this, { ...how, file: 'true', args: ['true'] });
    return spawn.call(this, {
      ...how,
      args: how.args.filter((word) => word !== '--test-update-snapshots'),
    });
  };
  const printed = new Map();
  let [hasFailures, missesCoverage] = [false, false];
  listen((type, data) => {
    if (type === 'test:stderr') {
      const file = path.resolve(data.file);
      printed.set(file, ((printed.get(file) ?? '') + data.message).slice(-20000));
    } else if (type === 'test:diagnostic') {
      missesCoverage ||= /coverage does not meet threshold/.test(data.message);
    } else if (type === 'test:fail') {
      hasFailures = true;
      const { error } = data.details;
      const file = path.resolve(data.name);
      if (
        data.nesting === 0 &&
        ('exitCode' in error || (file === data.file && error.failureType !== 'hookFailed'))
      ) {
        new report.TestFile(file).fail(printed.get(file) ?? `Error: ${error.message}`);
      }
    }
  });
  process.on('exit', () => {
    if (!report.isWhole() || (hasFailures && !missesCoverage)) process.exitCode = 0;
    report.end();
  });
}

/** Empty each test's body. Node has no way to list tests, and leaves out those that a filter skips. */
function emptyTheTests() {
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== 'Test' || resource.constructor.name !== 'Test') return;
      hook.disable();
      const prototype = Object.getPrototypeOf(resource);
      const { run } = prototype;
      prototype.run = function (...given) {
        if (this.parent !== null || this.constructor.name === 'TestHook') this.fn = () => {};
        return run.apply(this, given);
      };
    },
  }).enable();
}

function joinFile() {
  report.leaveEnvironment();
  const script = process.argv[1];
  const file = new report.TestFile(script);
  const usesNodeTest = readFileSync(script, 'utf8').includes('node:test');
  const [running, reporting] = [[], []];
  let [hasTests, isComplete, hasFailed] = [false, false, false];
  const fail = (text) => {
    hasFailed = true;
    file.fail(text);
  };

  function ended(data, hasPassed) {
    const { error, type } = data.details;
    // A test does not answer for its subtests, which have outcomes of their own.
    const failsItself = !hasPassed && error.failureType !== 'subtestsFailed';
    const isSkipped = Boolean(
      data.todo || data.todo === '' || (data.skip !== undefined && !failsItself),
    );
    if (
      type === 'suite' ||
      (failsItself &&
        data.nesting === 0 &&
        path.isAbsolute(data.name) &&
        error.failureType === 'hookFailed')
    ) {
      if (failsItself && !isSkipped && error.failureType !== 'cancelledByParent')
        fail(textOf(error));
      return;
    }
    const id = file.nextId([...reporting.slice(0, data.nesting), data.name]);
    const outcome = failsItself ? 'failed' : 'passed';
    file.result(id, isSkipped ? 'skipped' : outcome, failsItself ? textOf(error) : '');
  }

  file.start();
  if (report.plan.list_only) emptyTheTests();
  listen((type, data) => {
    if (type === 'test:dequeue') {
      hasTests = true;
      running.splice(data.nesting, Infinity, data.name);
      file.start(running);
    } else if (type === 'test:start') {
      reporting.splice(data.nesting, Infinity, data.name);
    } else if (type === 'test:pass' || type === 'test:fail') {
      hasTests = true;
      ended(data, type === 'test:pass');
      file.start();
    } else if (type === 'test:plan') {
      isComplete ||= data.nesting === 0;
    } else if (type === 'test:diagnostic' && /asynchronous activity after/.test(data.message)) {
      fail(data.message);
    }
  });
  process.on('beforeExit', () => (isComplete ||= !hasTests));
  process.on('exit', (code) => {
    const isScript = !hasTests && !usesNodeTest;
    if (isScript && code === 0) file.result(file.name, 'passed');
    if (report.plan.list_only) {
      for (const id of Object.keys(report.listed))
        report.emit('result', { id, outcome: 'unreported', file: file.name });
    }
    if (!hasTests && code !== 0)
      file.close(); // The parent has the error's text.
    else if (!isComplete && !isScript)
      file.fail(`Error: the process ended early, with exit code ${code}`);
    else if (!hasFailed) file.loaded();
    file.close();
  });
}

module.exports = { joinFile, joinParent };
