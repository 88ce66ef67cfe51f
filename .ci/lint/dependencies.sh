#!/usr/bin/env bash
# Audits the dependencies' licences and sources. `cargo deny check advisories` needs the internet.
# shellcheck source=tests/setup/common.bash
source "$(dirname "$0")/../../tests/setup/common.bash"
cd "$repository"

conda_tools cargo-deny cargo-deny=0.19
"$tools/cargo-deny/bin/cargo-deny" --workspace --locked check --config .ci/deny.toml --hide-inclusion-graph licenses bans sources
