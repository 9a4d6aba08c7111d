"""The package managers that corepack and pnpm downloaded, Yarn's cache, and Node's settings."""

from .grant import Grant, place

SETTINGS = ("NODE_ENV", "NODE_OPTIONS", "NODE_NO_WARNINGS", "COREPACK_ENABLE_STRICT")
# pnpm would otherwise fetch its own pinned version, or install again because its store is absent.
PNPM_SETTINGS = "manage-package-manager-versions=false\nverify-deps-before-run=false\n"


def add_node(grant: Grant) -> None:
    """Grant the package managers' own caches. The packages are in `node_modules`, so no store."""
    grant.keep(SETTINGS)
    grant.stay_offline(COREPACK_ENABLE_NETWORK="0")
    offline = "offline=true\n" if grant.is_offline else ""
    grant.home_files[".npmrc"] = f"update-notifier=false\n{offline}"
    grant.home_files[".config/pnpm/rc"] = PNPM_SETTINGS

    corepack = place("COREPACK_HOME", place("XDG_CACHE_HOME", ".cache") / "node/corepack")
    grant.mount(corepack)
    if grant.shows(corepack):
        grant.env |= {"COREPACK_HOME": str(corepack), "COREPACK_ENABLE_AUTO_PIN": "0"}

    # There, `pnpm` is a script that starts one of these.
    pnpm = place("PNPM_HOME", place("XDG_DATA_HOME", ".local/share") / "pnpm")
    if any(program.parent == pnpm for program in grant.programs.values()):
        grant.mount(
            pnpm / ".tools", *pnpm.glob("global/*/.pnpm"), *pnpm.glob("global/*/node_modules")
        )

    # Plug'n'Play loads the packages straight from the cache.
    usual = place("XDG_DATA_HOME", ".yarn/berry")
    yarn = place("YARN_GLOBAL_FOLDER", usual if usual.name == "berry" else usual / "yarn/berry")
    if (grant.root / ".pnp.cjs").exists() or (grant.project / ".pnp.cjs").exists():
        grant.mount(yarn / "cache")
        if grant.shows(yarn / "cache"):
            grant.env["YARN_GLOBAL_FOLDER"] = str(yarn)
