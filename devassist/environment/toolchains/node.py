"""The package managers that corepack, pnpm and yarn downloaded, and Node's settings."""

from .grant import Grant, place

SETTINGS = ("NODE_ENV", "NODE_OPTIONS", "NODE_NO_WARNINGS", "COREPACK_ENABLE_STRICT")


def add_node(grant: Grant) -> None:
    """Grant corepack's cache. The packages are in `node_modules`, so no store is needed."""
    grant.keep(SETTINGS)
    grant.stay_offline(COREPACK_ENABLE_NETWORK="0")
    offline = "offline=true\n" if grant.is_offline else ""
    grant.home_files[".npmrc"] = f"update-notifier=false\n{offline}"
    corepack = place("COREPACK_HOME", place("XDG_CACHE_HOME", ".cache") / "node/corepack")
    grant.mount(corepack)
    if grant.shows(corepack):
        grant.env |= {"COREPACK_HOME": str(corepack), "COREPACK_ENABLE_AUTO_PIN": "0"}
