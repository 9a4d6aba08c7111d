// The plan that the host left for this run, and the report that goes back, for runners in Node.
'use strict';

// Bound now, since tests may replace what is in these modules.
const { openSync, readFileSync, realpathSync, writeSync } = require('node:fs');
const path = require('node:path');
const { stringify } = JSON;

const MAX_DETAIL = 6000;
const PROJECT = realpathSync(process.env.DEVASSIST_PROJECT);
const OTHER_LANGUAGE = /\.(py|go|rs|java|kt)$/;
const COLOUR = /\x1b\[[0-9;]*m/g;
const LIBRARY_FRAME = /^\s+at .*(node_modules\/|node:|devassist_probe|\(<anonymous>\)).*\n?/gm;
/** Keeps a monorepo's task runner from replaying old output, and from dropping our variables. */
const UNCACHED = {
  TURBO_FORCE: 'true',
  TURBO_ENV_MODE: 'loose',
  NX_SKIP_NX_CACHE: 'true',
  NX_DAEMON: 'false',
};

const plan = JSON.parse(readFileSync(process.env.DEVASSIST_PLAN, 'utf8'));
const listed = {};
let descriptor;

function emit(event, fields) {
  descriptor ??= openSync(plan.report, 'a', 0o600);
  writeSync(descriptor, `${stringify({ event, ...fields })}\n`);
}

/** Show that a long file is not stuck. Any line is news to the host. */
const stillRunning = () => emit('progress');
const isWhole = () => !(plan.files || plan.pattern || plan.list_only);
const relative = (file) => path.relative(PROJECT, file);
const isOfTheProject = (name) => !/^(\.\.)?\/|(^|\/)node_modules\//.test(name);

/** Whether a file may hold a selected test. */
function mustLoad(file) {
  const name = relative(file);
  return (
    !plan.files ||
    plan.files.includes(name) ||
    Object.values(plan.tests).some((each) => !each || each === name)
  );
}

function isWanted(id, file) {
  if (plan.files && !plan.files.includes(file) && !(id in plan.tests)) return false;
  return [id, file].some((text) => new RegExp(plan.pattern).test(text));
}

/** Take the probe out of the environment, so that runners which the tests start do not report. */
function leaveEnvironment() {
  const { env } = process;
  const options = (env.NODE_OPTIONS ?? '').replace(
    /--require "[^"]*devassist_probe\/preload\.cjs" ?/g,
    '',
  );
  if (options) env.NODE_OPTIONS = options;
  else delete env.NODE_OPTIONS;
  env.PATH &&= env.PATH.split(':')
    .filter((folder) => folder !== env.DEVASSIST_WRAPPERS)
    .join(':');
  for (const name of ['DEVASSIST_STARTUP', 'DEVASSIST_NODE_TEST', ...Object.keys(UNCACHED)])
    delete env[name];
}

/** Become the runner that reports. The process ends here if the selection is another language's. */
function begin(name) {
  emit('runner', { name });
  if (
    plan.files &&
    [...plan.files, ...Object.values(plan.tests)].every((file) => OTHER_LANGUAGE.test(file))
  ) {
    end();
    process.exit(0);
  }
}

/** Say which files steered the run, and that the exit code tells only of what was not reported. */
function end(support = []) {
  const files = support.flat(2).filter((file) => typeof file === 'string' && path.isAbsolute(file));
  emit('collected', { tests: listed, support: files.map(relative).filter(isOfTheProject) });
  emit('failures_withheld');
}

/** A failure's fields, from its text with the stack. */
function described(text) {
  const plain = text.replace(COLOUR, '').replace(LIBRARY_FRAME, '');
  const detail = plain.replaceAll(`file://${PROJECT}/`, '').replaceAll(`${PROJECT}/`, '').trim();
  const frames = [...detail.matchAll(/^\s+at (?:.*? \(|async )?(.+?):\d+:\d+\)?(?: \{)?$/gm)];
  return {
    message: detail
      .split(/\n\s+at /)[0]
      .trim()
      .slice(0, 1000),
    detail:
      detail.length > MAX_DETAIL
        ? `${detail.slice(0, MAX_DETAIL / 2)}\n[...]\n${detail.slice(-MAX_DETAIL / 2)}`
        : detail,
    origin: frames.map((frame) => frame[1]).find(isOfTheProject) ?? '',
  };
}

/** One run of one test file. Until it is closed, the host blames it for a hang or a crash. */
class TestFile {
  #counts = new Map();
  #underWay;

  constructor(file) {
    this.name = relative(file);
  }

  #idOf(titles, count) {
    const name = titles
      .join('::')
      .replaceAll(`${PROJECT}/`, '')
      .replace(/\s*\n\s*/g, ' ');
    return `${this.name}::${name}${count > 1 ? `[${count}]` : ''}`;
  }

  /** The id of the file's next test with these titles. Namesakes are numbered. */
  nextId(titles) {
    const key = this.#idOf(titles, 1);
    this.#counts.set(key, (this.#counts.get(key) ?? 0) + 1);
    return this.#idOf(titles, this.#counts.get(key));
  }

  /** Note what runs now: the test with these titles, or else the file as a whole. */
  start(titles) {
    this.close();
    const id = titles
      ? this.#idOf(titles, (this.#counts.get(this.#idOf(titles, 1)) ?? 0) + 1)
      : this.name;
    // Only the file's own failure covers its tests.
    emit('started', titles ? { id } : { id, file: this.name });
    this.#underWay = id;
  }

  close() {
    if (this.#underWay) emit('loaded', { id: this.#underWay, passed: false });
    this.#underWay = undefined;
  }

  loaded() {
    this.close();
    emit('loaded', { id: this.name, passed: true });
  }

  result(id, outcome, text = '', fields = {}) {
    if (!isWanted(id, this.name)) return;
    listed[id] = this.name;
    if (plan.list_only) return;
    emit('result', { id, outcome, file: this.name, ...(text && described(text)), ...fields });
  }

  /** Report a failure that is no single test's, such as an error in loading. */
  fail(text) {
    this.close();
    const fields = described(text);
    // The host shows the last line of such a message.
    const lines = fields.message
      .split('\n')
      .filter((line) => line.trim() && !/^\s*>?\s*\d* \|/.test(line));
    const headline =
      lines.find((line) => /error\b|Cannot find/i.test(line) && !/^\s*throw /.test(line)) ??
      lines[0];
    const message = headline?.trim() ?? 'the file failed';
    emit('result', {
      id: this.name,
      outcome: 'failed',
      file: this.name,
      covers: this.name,
      ...fields,
      message,
    });
  }
}

module.exports = {
  TestFile,
  UNCACHED,
  begin,
  emit,
  end,
  isWanted,
  isWhole,
  leaveEnvironment,
  listed,
  mustLoad,
  plan,
  stillRunning,
};
