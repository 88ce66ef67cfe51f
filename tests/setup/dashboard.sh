#!/usr/bin/env bash
# A real browser, and the library that drives it.
# shellcheck source=tests/setup/common.bash
source "$(dirname "$0")/common.bash"

need chromium chromium
node_tools playwright playwright-core@1.66.1
