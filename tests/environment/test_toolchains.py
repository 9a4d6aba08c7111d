"""What a sandbox is given of the user's toolchains, and what it never is."""

import json
import os
import subprocess
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from devassist.environment.provision import provision_for
from devassist.environment.run_environment import RunEnvironment
from devassist.environment.sandbox_kind import SandboxKind
from devassist.environment.spec import sandbox_spec
from devassist.environment.stale_builds import StaleBuilds
from devassist.events.bus import Events
from devassist.project.patch import Change
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from devassist.settings.schema import Settings
from devassist_sandbox import container, namespace, plain
from support.machine import need_program
from support.projects import commit_all, lay_out, tree

KINDS = {
    name: SandboxKind(name=name, start=module.start)
    for name, module in {"docker": container, "namespace": namespace, "none": plain}.items()
}
CRATE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
MANIFESTS = {"Cargo.toml": "", "go.mod": "", "package.json": "{}", "pom.xml": ""}
PLACES = ("CARGO", "GO", "MAVEN", "JAVA", "COREPACK", "PNPM", "XDG", "LD_LIBRARY_PATH")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user with this machine's programs, and caches and settings of their own."""
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")))
    for name in [name for name in os.environ if name.startswith(PLACES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    (tmp_path / "user").mkdir()
    return tmp_path / "user"


def environment_of(project, **settings):
    settings = {"sandbox": os.environ["DEVASSIST_SANDBOX"], **settings}
    return RunEnvironment(project, project, Settings(**settings), KINDS, (), Events())


def provision_of(project, **options):
    settings = Settings(**options)
    found = scan(project, project, settings.exclude, (), print)
    return provision_for(sandbox_spec(project, project, settings, (), print), found, settings)


def programs(folder, scripts):
    for name, text in scripts.items():
        lay_out(folder, {name: f"#!/bin/sh\n{text}\n"})
        (folder / name).chmod(0o755)
    return folder


def put_first(monkeypatch, *folders):
    monkeypatch.setenv("PATH", ":".join([*map(str, folders), os.environ["PATH"]]))


def test_caches_are_shown_and_the_credentials_beside_them_are_not(
    tmp_path, home, monkeypatch, isolated_sandbox
):
    remote = '[remote "origin"]\nurl = https://me:canary@example.invalid/a\n'
    files = {
        ".cargo/registry/src/a/lib.rs": "a crate",
        ".cargo/git/db/a/config": remote,
        ".cargo/git/checkouts/a/1/.git/config": remote,
        ".cargo/credentials.toml": "canary",
        ".cargo/config.toml": '[build]\njobs = 1 # canary\n[registries.a]\ntoken = "canary"\n'
        '[env]\nA_KEY = { value = "canary" }\n[http]\nproxy = "me:canary@proxy"\n',
        "go/pkg/mod/a@v1/a.go": "a module",
        "go/pkg/mod/cache/vcs/1/config": remote,
        ".config/go/env": "GOFLAGS=-tags=mine\nGOPROXY=https://me:canary@example.invalid\n",
        ".m2/repository/a.pom": "an artifact",
        ".m2/settings.xml": '<settings xmlns="urn:a"><servers><server><password>canary</password>'
        "</server></servers><mirrors><mirror><id>ours</id><url>https://me:canary@a</url></mirror>"
        "</mirrors><profiles><profile><properties><login>canary</login></properties></profile>"
        "</profiles></settings>",
        ".cache/node/corepack/v1/pnpm.js": "a manager",
        ".npmrc": "canary",
        ".local/etc/npmrc": "canary",
        ".local/bin/notes": "canary",
        ".local/include/node/node.h": "",
        ".local/lib/node_modules/npm/npmrc": "canary",
        "libs/libmine.so.1": "a library",
        "libs/wallet": "canary",
    }
    lay_out(home, files)
    scripts = {"bin/node": "echo my node", "lib/node_modules/npm/bin/cli": "echo my npm"}
    (programs(home / ".local", scripts) / "bin/npm").symlink_to("../lib/node_modules/npm/bin/cli")
    put_first(monkeypatch, home / ".local/bin")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{home}/libs::.")
    monkeypatch.setenv("CARGO_REGISTRIES_A_TOKEN", "canary")
    project = lay_out(tmp_path / "p", MANIFESTS)
    with environment_of(project, sandbox=isolated_sandbox, python="/usr/bin/python3") as run:
        look = f"node; npm; env; find {home} ~ -type f -exec cat {{}} +; touch {home}/go/pkg/mod/x"
        output = run.workspace.run(look).output
    assert "canary" not in output and "Read-only" in output
    wanted = ["my node\nmy npm\n", "a crate", "a module", "an artifact", "a manager", "a library"]
    wanted += ["GOFLAGS=-tags=mine", f"LD_LIBRARY_PATH={home}/libs\n", '"jobs" = 1', "<id>ours"]
    assert [text for text in wanted if text not in output] == []


def test_a_home_is_not_taken_for_an_installation(tmp_path, home, monkeypatch):
    lay_out(home, {"src/runtime/README.md": "", "lib/cli.js": "", "bin/deploy": "canary"})
    put_first(monkeypatch, programs(home / "bin", {"node": ""}))
    mounts = provision_of(lay_out(tmp_path / "p", {"package.json": "{}"})).spec.mounts
    assert [path for path in mounts if path.is_relative_to(home)] == [home / "bin/node"]


def test_a_first_build_does_not_reach_the_users_target(tmp_path, home, monkeypatch, any_sandbox):
    project = lay_out(tmp_path / "p", {"Cargo.toml": ""})
    monkeypatch.setenv("CARGO_TARGET_DIR", str(project / "out/rust"))
    with environment_of(project, sandbox=any_sandbox) as run:
        build = 'mkdir -p "$CARGO_TARGET_DIR" && echo built | tee "$CARGO_TARGET_DIR/a.d"'
        assert (run.workspace.run(build).output, run.patch()) == ("built\n", ())
    assert not (project / "out").exists()


def test_a_python_project_is_given_nothing(project, home):
    lay_out(home, {"go/pkg/mod/a": "", ".cargo/registry/a": "", ".m2/repository/a": ""})
    lay_out(project, {"tests/fixtures/go.mod": ""})
    grant = provision_of(project, test="pytest -k 'go or cargo'").grant
    assert not any(path.is_relative_to(home) for path in grant.mounts)
    assert (grant.layers, grant.env, grant.programs) == ([], {}, {})


def test_the_projects_files_choose_no_mount(tmp_path, home, monkeypatch):
    files = {"target/.rustc_info.json": "", "src/runtime/proc.go": "", "registry/a": ""}
    private = programs(lay_out(tmp_path / "private", files), {"bin/go": "", "bin/node": ""})
    naming = {
        "rust-toolchain.toml": f'[toolchain]\npath = "{private}"\n',
        ".cargo/config.toml": f'[source.a]\ndirectory = "{private}"\n',
        "go.mod": f"module a\nreplace b => {private}\n",
        ".tool-versions": f"nodejs path:{private}\n",
    }
    project = lay_out(tmp_path / "p", MANIFESTS | naming)
    (project / "tools").symlink_to(private)
    (project / "target").symlink_to(private / "target")
    (home / "bin").mkdir()
    (home / "bin/node").symlink_to(project / "tools/bin/node")
    put_first(monkeypatch, project / "tools/bin", home / "bin", "tools/bin")
    monkeypatch.setenv("CARGO_HOME", str(project / "tools"))
    monkeypatch.setenv("GOMODCACHE", str(home))
    monkeypatch.chdir(project)
    mounts = [path.resolve() for path in provision_of(project).spec.mounts]
    assert home not in mounts and not any(path.is_relative_to(private) for path in mounts)


@pytest.mark.parametrize(
    ("pins", "version"),
    [
        ({}, "20.1.0"),
        ({".tool-versions": "python 3.9\nnodejs 22.3.0\n"}, "22.3.0"),
        ({".nvmrc": "v22\r\n"}, "22.10.0"),
        ({"package.json": '{"engines": {"node": "22"}}'}, "20.1.0"),
        ({"package.json": '{"volta": {"node": "22.3.0"}}'}, "22.3.0"),
    ],
)
def test_a_shim_is_followed_away_from_the_project(tmp_path, home, monkeypatch, pins, version):
    installs = home / ".asdf/installs/nodejs"
    programs(installs, {f"{each}/bin/node": "" for each in ("20.1.0", "22.3.0", "22.10.0")})
    manager = f'[ "$(pwd -P)" = / ] && echo {installs}/20.1.0/bin/$2'
    programs(home / ".asdf", {"shims/node": "", "bin/asdf": manager})
    put_first(monkeypatch, home / ".asdf/shims")
    project = lay_out(tmp_path / "p", {"package.json": "{}"} | pins)
    monkeypatch.chdir(project)
    assert provision_of(project).grant.programs["node"] == installs / version / "bin/node"


def test_cargos_settings_keep_their_meaning(tmp_path, home):
    text = '[profile.dev]\ndebug = false\n[target."cfg(unix)"]\nrustflags = ["--cfg", "é"]\n'
    config = lay_out(home, {".cargo/config.toml": text}) / ".cargo/config.toml"
    grant = provision_of(lay_out(tmp_path / "p", MANIFESTS)).grant
    assert tomllib.loads(grant.files[config]) == tomllib.loads(text)
    config.write_text("[broken")
    assert provision_of(tmp_path / "p").grant.files[config] == ""


@pytest.mark.slow
def test_dependencies_stay_built_and_a_stale_crate_does_not(tmp_path, home, isolated_sandbox):
    files = {
        "crates/dep/Cargo.toml": CRATE.format("dep"),
        "crates/dep/src/lib.rs": "",
        "crates/dep/.cargo-checksum.json": '{"files": {}}',
        ".cargo/config.toml": '[source.crates-io]\nreplace-with = "mine"\n'
        '[source.mine]\ndirectory = "crates"\n[registry]\ntoken = "canary"\n',
    }
    lay_out(home, files)
    main = 'fn main() {{ println!("{}"); }}'
    manifest = CRATE.format("shop") + '[dependencies]\ndep = "0.1"\n'
    project = lay_out(tmp_path / "p", {"Cargo.toml": manifest, "src/main.rs": main.format("stale")})
    subprocess.run([need_program("cargo"), "build", "--offline"], cwd=project, check=True)
    os.utime(lay_out(project, {"src/main.rs": main.format("fresh")}) / "src/main.rs", (1, 1))
    (project / "Cargo.lock").unlink()
    before = tree(project)
    with environment_of(project, sandbox=isolated_sandbox) as run:
        output = run.workspace.run("cargo run").output
        assert output.endswith("fresh\n") and "Compiling dep" not in output
        assert (run.patch(), run.uncarried()) == ((), [])
    assert tree(project) == before

    assert provision_of(project).spec.layers == (project / "target",)
    os.utime(next(project.glob("target/debug/.fingerprint/shop-*/dep-*")), (2**33, 2**33))
    assert provision_of(project).spec.layers == ()


def test_what_a_first_build_leaves_joins_no_patch(tmp_path):
    project = lay_out(tmp_path / "p", MANIFESTS)
    made = "target/debug/a.d Cargo.lock node_modules/.cache/a.json src/target/a.rs"
    with environment_of(project) as run:
        run.workspace.run(f"for f in {made}; do mkdir -p $(dirname $f); echo > $f; done")
        assert ([change.path for change in run.patch()], run.uncarried()) == (
            ["src/target/a.rs"],
            [],
        )
        assert run.workspace.edits.why_unwritable("target/classes/a.properties")


def test_a_large_machines_jvm_is_told_the_limit(tmp_path, home, monkeypatch):
    monkeypatch.setattr(os, "sysconf", lambda _: 2**20)
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Da=1")
    spec = provision_of(lay_out(tmp_path / "p", {"pom.xml": ""})).spec
    assert spec.env["JAVA_TOOL_OPTIONS"] == f"-XX:MaxRAM={spec.memory_bytes} -Da=1"


def test_mavens_classes_stay_out(tmp_path):
    files = {"pom.xml": "", ".gitignore": "target\n", "target/classes/Gone.class": ""}
    project = lay_out(tmp_path / "p", files)
    assert scan(project, project, (), (), print).withheld == ["target"]


@pytest.mark.slow
def test_a_workspace_package_is_built_again_when_it_is_edited(tmp_path):
    need_program("npm")
    build = "grep -q exports index.src && cp index.src dist/index.js"
    library = {"name": "lib", "main": "dist/index.js", "scripts": {"build": build}}
    files = {
        ".gitignore": "node_modules\ndist\n",
        "package.json": json.dumps({"workspaces": ["lib"], "dependencies": {"lib": "*"}}),
        "lib/package.json": json.dumps(library),
        "lib/index.src": "exports.a = 'first'",
        "lib/dist/index.js": "exports.a = 'first'",
    }
    project = commit_all(lay_out(tmp_path / "p", files))
    (project / "node_modules").mkdir()
    (project / "node_modules/lib").symlink_to("../lib")

    def loaded(workspace):
        command = "node -p 'require(\"lib\").a'"
        how = {"timeout": 60, "env": {}, "wrappers": {}, "watch": lambda _: b""}
        return workspace.run_tests(command, **how)[0].output

    with environment_of(project) as run:
        assert loaded(run.workspace) == "first\n"
        run.workspace.write_text("lib/index.src", "exports.a = 'second'")
        assert loaded(run.workspace) == "second\n"
        run.workspace.run(
            "rm node_modules/lib; echo \"exports.a = 'forged'\" > node_modules/lib.js"
        )
        with run.fresh(run.patch()) as proof:
            assert loaded(proof) == "second\n"
            proof.write_text("lib/index.src", "does not build")
            assert "Cannot find module" in loaded(proof)


@pytest.mark.parametrize(
    ("test", "script", "is_built"),
    [
        ("require('../dist/index.js')", "node --test", True),
        ("import a from 'shop'", "node --test", True),
        ('require("..")', "node --test", True),
        ("require('../src'); test('shop')", "node --test", False),
        ("require('../dist')", "npm run build && node --test", False),
    ],
)
def test_a_build_that_the_tests_load_follows_the_patch(tmp_path, test, script, is_built):
    manifest = {"name": "shop", "main": "dist/index.js", "scripts": {"build": "b", "test": script}}
    files = {".gitignore": "dist\n", "package.json": json.dumps(manifest), "test/a.js": test}
    project = commit_all(lay_out(tmp_path / "p", files | {"src/index.js": "", "dist/index.js": ""}))
    with closing(Snapshot(scan(project, project, (), (), print))) as snapshot:
        builds = StaleBuilds(snapshot)
        assert builds.script((), "stamp") == ""
        patch = (Change("src/index.js", snapshot.file("src/index.js"), None),)
        assert ("npm run build" in builds.script(patch, "stamp")) == is_built


def test_a_large_folder_of_libraries(tmp_path, project, monkeypatch):
    many = {f"lib{number}.so": "" for number in range(70)}
    folder = lay_out(tmp_path / "lib", many | {"private/key": "canary"})
    source = lay_out(tmp_path, {"a.c": "int answer(void) { return 42; }"}) / "a.c"
    subprocess.run([need_program("cc"), "-shared", "-o", folder / "liba.so", source], check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))
    with environment_of(project) as run:
        ask = "python -c 'import ctypes; print(ctypes.CDLL(\"liba.so\").answer())'"
        assert run.workspace.run(f"{ask}; ls {folder}/private").output == "42\n"
