"""Go's module cache, build cache and settings."""

import os
import sys
from pathlib import Path

from .grant import Grant, place, text_at
from .programs import add_installation

SETTINGS = (
    *("GOFLAGS", "GOTOOLCHAIN", "GOEXPERIMENT", "GODEBUG", "GO111MODULE", "GOFIPS140", "GOWORK"),
    *("GOOS", "GOARCH", "GOAMD64", "GOARM*", "GO386", "GORACE", "GOTRACEBACK", "CGO_*"),
    *("GOPRIVATE", "GONOSUMDB", "GOSUMDB", "CC", "CXX"),
)


def add_go(grant: Grant) -> None:
    """Grant the modules, which include downloaded toolchains, and a layer on the build cache."""
    is_mac = sys.platform == "darwin"
    config = place("XDG_CONFIG_HOME", "Library/Application Support" if is_mac else ".config")
    lines = text_at(place("GOENV", config / "go/env")).splitlines()
    saved = dict(line.split("=", 1) for line in lines if "=" in line)  # By `go env -w`.
    settings = {name: value for name, value in (*saved.items(), *os.environ.items()) if value}
    grant.keep(SETTINGS, settings)
    grant.stay_offline(GOPROXY="off")
    if "GOROOT" in settings and grant.is_users_own(go := Path(settings["GOROOT"], "bin/go")):
        add_installation(grant, go)
        grant.env["GOROOT"] = str(go.resolve().parent.parent)

    gopath = Path(settings.get("GOPATH", "").split(os.pathsep)[0] or Path.home() / "go")
    modules = Path(settings.get("GOMODCACHE", gopath / "pkg/mod"))
    grant.mount(modules, gopath / "pkg/sumdb")  # A downloaded toolchain is checked at each start.
    if grant.shows(modules):
        grant.env |= {"GOMODCACHE": str(modules), "GOPATH": str(gopath)}
        grant.hide(modules / "cache/vcs")  # Clones, whose remotes may hold passwords.
    caches = place("XDG_CACHE_HOME", "Library/Caches" if is_mac else ".cache")
    if grant.layer(builds := Path(settings.get("GOCACHE", caches / "go-build"))):
        grant.env["GOCACHE"] = str(builds)
