// Joins jest through the modules that its command line uses. This file is also its reporter.
'use strict';

const report = require('./report.cjs');

const adapted = new WeakMap();
let support;
let hasReporterFailed = false;

/** A module with some of its exports replaced. Jest's own are read-only. */
const withExports = (exported, changes) =>
  new Proxy({}, { get: (_, name) => (Object.hasOwn(changes, name) ? changes : exported)[name] });

function ourSettings(given) {
  const settings = { ...given, bail: 0, updateSnapshot: 'none', watch: false, watchAll: false };
  settings.reporters = [...(given.reporters ?? [['default', {}]]), [__filename, {}]];
  if (given.watch) settings.onlyChanged = false;
  if (report.plan.list_only) settings.testNamePattern = '(?!)';
  if (!report.isWhole())
    Object.assign(settings, { collectCoverage: false, passWithNoTests: true, shard: undefined });
  return Object.freeze(settings);
}

const ADAPTERS = {
  'jest-config': (exported) =>
    withExports(exported, {
      async readConfigs(...given) {
        const read = await exported.readConfigs(...given);
        if (!support) return read;
        for (const config of [read.globalConfig, ...read.configs]) {
          support.push([
            config.setupFiles,
            config.setupFilesAfterEnv,
            config.globalSetup,
            config.globalTeardown,
          ]);
        }
        return { ...read, globalConfig: ourSettings(read.globalConfig) };
      },
    }),

  '@jest/core': (exported) =>
    withExports(exported, {
      async runCLI(argv, ...rest) {
        if (support || argv.listTests || argv.showConfig || argv.clearCache)
          return exported.runCLI(argv, ...rest);
        report.begin('jest');
        report.leaveEnvironment();
        support = [argv.config && require('node:path').resolve(argv.config)];
        if (!report.isWhole()) select(exported.SearchSource.prototype);
        const ended = await exported.runCLI(argv, ...rest);
        const { results } = ended;
        const mindsObsoleteSnapshots = report.isWhole() && !argv.updateSnapshot;
        if (
          !mindsObsoleteSnapshots ||
          results.numFailedTests ||
          results.numRuntimeErrorTestSuites
        ) {
          const { unchecked, filesRemoved } = results.snapshot;
          results.success = !(
            hasReporterFailed ||
            (mindsObsoleteSnapshots && (unchecked || filesRemoved))
          );
        }
        report.end(support);
        return ended;
      },
    }),

  // A coverage threshold is a reporter's error, which the results do not tell from a failed test.
  '@jest/reporters': (exported) => {
    const { prototype } = exported.BaseReporter;
    const { _setError } = prototype;
    prototype._setError = function (error) {
      hasReporterFailed = true;
      return _setError.call(this, error);
    };
    return exported;
  },
};

function select(searchSource) {
  const { getTestPaths } = searchSource;
  searchSource.getTestPaths = async function (...given) {
    const found = await getTestPaths.apply(this, given);
    return { ...found, tests: found.tests.filter((test) => report.mustLoad(test.path)) };
  };
}

class Reporter {
  #files = new Map();

  /** What the process gets when it loads one of jest's modules. */
  static adapt(request, exported) {
    if (!adapted.has(exported)) adapted.set(exported, ADAPTERS[request](exported));
    return adapted.get(exported);
  }

  onTestFileStart(test) {
    const file = new report.TestFile(test.path);
    this.#files.set(test, file);
    file.start();
  }

  onTestCaseResult() {
    report.stillRunning();
  }

  onTestFileResult(test, result) {
    const file = this.#files.get(test) ?? new report.TestFile(test.path);
    const project = test.context.config.displayName?.name;
    for (const each of result.testResults) {
      const id = file.nextId([...(project ? [project] : []), ...each.ancestorTitles, each.title]);
      const hasRun = each.status === 'passed' || each.status === 'failed';
      const isMarked = Boolean(each.failing) && hasRun;
      const outcome = !hasRun || (isMarked && each.status === 'passed') ? 'skipped' : each.status;
      file.result(id, outcome, each.failureMessages.join('\n\n'), {
        is_expected_failure: isMarked,
      });
    }
    if (result.testExecError) file.fail(textOf(result));
    else file.loaded();
  }

  // Jest 27 calls these on every reporter.
  onRunStart() {}
  onRunComplete() {}
}

/** Jest's account of a file's error, without its advice on setting up transforms. */
const textOf = ({ failureMessage, testExecError }) =>
  (failureMessage || testExecError.stack || String(testExecError.message))
    .replace(/.*Test suite failed to run.*\n/, '')
    .replace(/.*Jest encountered an unexpected token[^]*?Details:.*\n/, '');

module.exports = Reporter;
