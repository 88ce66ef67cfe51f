#!/usr/bin/env bash
# Outside readers of what sealgate writes for CI, and the programs that run its hook and lint its workflows.
# shellcheck source=tests/setup/common.bash
source "$(dirname "$0")/common.bash"

python_tools ci pre-commit==4.7.0 junitparser==5.0.3 'securesystemslib[crypto]==1.6.0' in-toto-attestation==0.9.3 \
  check-jsonschema==0.40.0 cmarkgfm==2025.10.22
conda_tools actionlint actionlint=1.7.12
need man man-db
