// Loaded as each Node starts. It joins vitest, jest, mocha or `node --test` if the process is one.
'use strict';

const { ChildProcess } = require('node:child_process');
const { existsSync, readFileSync, writeSync } = require('node:fs');
const Module = require('node:module');
const path = require('node:path');

const CHECKER = /^(eslint|oxlint|xo|standard|tsd|prettier)$/;

/** Whether the process only judges the project, and makes nothing that tests could need. */
function onlyChecks(program, words) {
  const writes = words.some((word) => /^(--fix|--write|-w$)/.test(word));
  const prints =
    program === 'prettier' && !words.some((word) => /^(-[cl]$|--check|--list)/.test(word));
  return CHECKER.test(program) && !writes && !prints;
}

/** Yarn puts its own `node` first, past which a script that sets NODE_OPTIONS would lose us. */
function keepWrapperFirst() {
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    const wrappers = process.env.DEVASSIST_WRAPPERS;
    options.envPairs = options.envPairs?.map((pair) =>
      pair.startsWith('PATH=') && pair.includes(wrappers)
        ? `PATH=${wrappers}:${pair.slice(5)}`
        : pair,
    );
    return spawn.call(this, options);
  };
}

/** Say so if the test script needs a package, and none is installed. That is no bug to fix. */
function blameMissingInstall(manager) {
  let manifest;
  try {
    manifest = JSON.parse(readFileSync('package.json', 'utf8'));
  } catch {
    return; // The package manager has said what is wrong with it.
  }
  const places = Module._nodeModulePaths(process.cwd()).filter((place) =>
    place.startsWith(process.env.DEVASSIST_PROJECT),
  );
  if (places.some((place) => existsSync(place) || existsSync(`${place}/../.pnp.cjs`))) return;
  const programs = String(manifest?.scripts?.test)
    .split(/[&|;]+/)
    .map((step) => step.trim().split(' ')[0]);
  const isOnPath = (name) =>
    process.env.PATH.split(':').some((folder) => existsSync(path.join(folder, name)));
  const absent = programs.find(
    (name) => name in { ...manifest?.devDependencies } && !isOnPath(name),
  );
  if (!absent) return;
  writeSync(
    2,
    `error: ${absent} is not installed; run \`${manager} install\` in ${process.cwd()}\n`,
  );
  process.exitCode = 127;
}

/** Jest is known by its modules, since tools such as react-scripts start it in their own process. */
function awaitJest() {
  const load = Module._load;
  Module._load = function (request) {
    const exported = load.apply(this, arguments);
    const isOfJest =
      request === 'jest-config' || request === '@jest/core' || request === '@jest/reporters';
    return isOfJest ? require('./jest.cjs').adapt(request, exported) : exported;
  };
}

function join() {
  const [, script = '', ...words] = process.argv;
  const report = require('./report.cjs');
  if (process.env.DEVASSIST_NODE_TEST) return require('./node_test.cjs').joinFile();
  if (process.execArgv.includes('--test')) return require('./node_test.cjs').joinParent();
  // An installed program is started by its link in `.bin`, or by a file of its package.
  const program = script.match(/.*node_modules\/(?:\.bin\/)?([^/]+)/)?.[1] ?? path.basename(script);
  if (program === 'vitest') return require('./vitest.cjs').join();
  if (/^_?mocha$/.test(program) && !script.includes('/lib/nodejs/'))
    return require('./mocha.cjs').join(script);
  if (!report.isWhole()) {
    // The run of all the tests answers for these.
    if (onlyChecks(program, words)) process.exit(0);
    if (program === 'c8' || program === 'nyc') process.on('exit', () => (process.exitCode = 0));
  }
  const manager = path.basename(script).match(/^(npm|pnpm|yarn)\b/)?.[1];
  if (manager) process.on('exit', (code) => code && blameMissingInstall(manager));
  if (manager === 'yarn') keepWrapperFirst();
  if (manager === 'pnpm') {
    // Either would have pnpm download something before it runs a script.
    process.env.npm_config_manage_package_manager_versions = 'false';
    process.env.npm_config_verify_deps_before_run = 'false';
  }
  Object.assign(process.env, report.UNCACHED);
  awaitJest();
}

if (process.env.DEVASSIST_PLAN && require('node:worker_threads').isMainThread) join();
