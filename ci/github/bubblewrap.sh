#!/usr/bin/env bash
# Installs bubblewrap and lets it start. If it still cannot, sealgate reports commands as blocked, with the fix.
set -euo pipefail

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo -n)

if ! command -v bwrap >/dev/null && command -v apt-get >/dev/null; then
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends bubblewrap
fi

starts() { bwrap --unshare-all --ro-bind / / true; }
starts 2>/dev/null && exit

# Since 24.04, Ubuntu's AppArmor takes all capabilities from an unprivileged user namespace. The setting holds for the
# whole machine, so it is lifted only on one that is thrown away after the job.
if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ]; then
  "${as_root[@]}" sysctl -q -w kernel.apparmor_restrict_unprivileged_userns=0 || true
fi
starts || echo "::warning title=sealgate::bubblewrap cannot start on this runner. Run sealgate doctor on it for the fix."
