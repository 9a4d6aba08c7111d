// Joins vitest as one more reporter. It reads the task tree, which versions 1 to 4 share.
'use strict';

const { realpathSync } = require('node:fs');
const { createRequire } = require('node:module');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const report = require('./report.cjs');

const RUNS_NO_TESTS = /^(list|bench|init|-h|--help|-v|--version)$/;
const OBSOLETE = 'Obsolete snapshots found';
let hasOwnReporters = false;

function join() {
  const words = process.argv.slice(2);
  if (RUNS_NO_TESTS.test(words[0])) return;
  report.begin('vitest');
  report.leaveEnvironment();
  hasOwnReporters = words.some((word) => /^--reporters?(=|$)/.test(word));
  // Vite may refuse to load a file outside the project, but leaves a data URL to Node.
  globalThis[Symbol.for('devassist.reporter')] = Reporter;
  const ours = [
    `--reporter=data:text/javascript,export default globalThis[Symbol.for('devassist.reporter')]`,
  ];
  if (!words.includes('--run')) ours.push('--run');
  process.argv.splice(words.includes('--') ? process.argv.indexOf('--') : Infinity, 0, ...ours);
}

/** The reporters of the project's settings, which a reporter on the command line displaces. */
async function displacedReporters(vitest) {
  const manifest = createRequire(realpathSync(process.argv[1])).resolve('vitest/package.json');
  const { ReportersMap } = await import(pathToFileURL(path.join(manifest, '../dist/reporters.js')));
  const given = [(vitest.vite ?? vitest.server).config.test?.reporters ?? []].flat();
  const made = (given.length ? given : ['default']).map(async (entry) => {
    const [name, options = {}] = [entry].flat();
    if (typeof name !== 'string') return name;
    if (name in ReportersMap) return new ReportersMap[name](options);
    const id =
      name === 'html'
        ? '@vitest/ui/reporter'
        : name.replace(/^\.\.?\/.*/, (file) => path.resolve(vitest.config.root, file));
    const { runner } = vitest;
    return new (await (runner.executeId ? runner.executeId(id) : runner.import(id))).default(
      options,
    );
  });
  return Promise.all(made);
}

function textOf(errors) {
  const texts = errors.map((error) => {
    const frames = error.stacks?.map(
      (at) => `    at ${at.method || '<top>'} (${at.file}:${at.line}:${at.column})`,
    );
    const place =
      error.id && error.loc ? [`    at ${error.id}:${error.loc.line}:${error.loc.column}`] : [];
    const stack = frames?.length ? frames : (error.stack?.match(/^\s+at .*/gm) ?? []);
    const parts = [
      `${error.name ?? 'Error'}: ${error.message}`,
      ...place,
      ...stack,
      error.diff,
      error.frame,
    ];
    return parts.filter(Boolean).join('\n');
  });
  return texts.join('\n\n');
}

class Reporter {
  #vitest;
  #files = new Map();
  #ids = new Map();
  #outcomes = new Map();
  #mindsObsoleteSnapshots;
  #hasEnded = false;

  async onInit(vitest) {
    this.#vitest = vitest;
    this.#mindsObsoleteSnapshots = vitest.config.snapshotOptions.updateSnapshot === 'none';
    for (const { config } of [vitest, ...vitest.projects]) {
      config.bail = 0;
      config.snapshotOptions.updateSnapshot = 'none';
      if (report.plan.list_only) config.testNamePattern = /(?!)/;
    }
    if (!report.isWhole()) this.#select();
    const others = hasOwnReporters ? [] : await displacedReporters(vitest);
    vitest.reporters.push(...others);
    await Promise.all(others.map((reporter) => reporter.onInit?.(vitest)));
  }

  #select() {
    const vitest = this.#vitest;
    const { runFiles } = vitest;
    vitest.config.shard = undefined;
    vitest.reportCoverage = async () => {};
    vitest.runFiles = (specs, ...rest) => {
      const wanted = specs.filter((spec) => report.mustLoad(spec.moduleId ?? spec[1]));
      if (wanted.length) return runFiles.call(vitest, wanted, ...rest);
      report.end();
      process.exit(0);
    };
  }

  #fileOf(task) {
    if (!this.#files.has(task.id)) {
      this.#files.set(task.id, new report.TestFile(task.filepath));
      this.#files.get(task.id).start();
    }
    return this.#files.get(task.id);
  }

  onTestModuleQueued(module) {
    this.#fileOf(module.task);
  }

  onCollected(files = []) {
    for (const task of files) this.#fileOf(task);
  }

  onTestModuleEnd(module) {
    this.#read(module.task);
  }

  onTaskUpdate(packs) {
    report.stillRunning();
    for (const [id, result] of packs) {
      const task = this.#vitest.state.idMap.get(id);
      const isOver = result?.state && !['run', 'queued'].includes(result.state);
      if (task?.filepath && isOver && !task.meta?.typecheck) this.#read(task);
    }
  }

  onTestRunEnd(_, errors) {
    this.onFinished(undefined, errors);
  }

  onFinished(_, errors = []) {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    const vitest = this.#vitest;
    const files = vitest.state.getFiles();
    for (const task of files) this.#read(task);
    const isUnexplained = errors.length > 0 && !vitest.config.dangerouslyIgnoreUnhandledErrors;
    // Coverage is judged later, and sets the exit code anew.
    if (
      !isUnexplained &&
      (!report.isWhole() || files.some((task) => task.result?.state === 'fail'))
    ) {
      process.exitCode = 0;
    }
    report.end(
      [vitest, ...vitest.projects].map(({ config, vite, server }) => [
        (vite ?? server).config.configFile,
        config.setupFiles,
        config.globalSetup,
      ]),
    );
  }

  #errorsOf(task) {
    const errors = task.result?.state === 'fail' ? (task.result.errors ?? []) : [];
    return errors.filter(
      (error) => this.#mindsObsoleteSnapshots || !error.message?.startsWith(OBSOLETE),
    );
  }

  /** Report what is new of a file that has ended. */
  #read(fileTask) {
    const file = this.#fileOf(fileTask);
    const project = this.#vitest.projects.length > 1 && fileTask.projectName;
    const unclaimed = new Set();
    const visit = (task, titles, inherited) => {
      const own = this.#errorsOf(task);
      if (task.tasks) {
        for (const error of own) unclaimed.add(error);
        for (const child of task.tasks)
          visit(child, [...titles, child.name], [...inherited, ...own]);
        return;
      }
      if (!this.#ids.has(task.id))
        this.#ids.set(task.id, file.nextId(project ? [project, ...titles] : titles));
      const state = task.result?.state;
      const isHeldUp = state !== 'pass' && state !== 'fail' && inherited.length > 0;
      if (isHeldUp) for (const error of inherited) unclaimed.delete(error);
      let outcome = 'unreported';
      if (state === 'fail' || isHeldUp) outcome = 'failed';
      else if (state === 'pass') outcome = task.fails ? 'skipped' : 'passed';
      else if ([state, task.mode].some((each) => each === 'skip' || each === 'todo'))
        outcome = 'skipped';
      if (this.#outcomes.get(task.id) === outcome) return;
      this.#outcomes.set(task.id, outcome);
      const fields = {
        is_expected_failure: Boolean(task.fails) && (state === 'pass' || state === 'fail'),
      };
      file.result(this.#ids.get(task.id), outcome, textOf(isHeldUp ? inherited : own), fields);
    };
    visit(fileTask, [], []);
    const isCutShort =
      fileTask.mode !== 'skip' && ['run', 'queued', undefined].includes(fileTask.result?.state);
    if (unclaimed.size) file.fail(textOf([...unclaimed]));
    else if (isCutShort && !fileTask.meta?.typecheck)
      file.fail('Error: the file did not run to its end');
    else file.loaded();
  }
}

module.exports = { join };
