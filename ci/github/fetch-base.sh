#!/usr/bin/env bash
# Fetches the base branch, and the history that a shallow checkout lacks for a merge base.
set -euo pipefail
cd -- "$INPUT_ROOT"

branch=${INPUT_BASE:-${GITHUB_BASE_REF:-${QUEUE_BASE:-${DEFAULT_BRANCH:-}}}}
branch=${branch#refs/heads/}
if ! git check-ref-format "refs/heads/$branch"; then
  echo "::error title=sealgate::This event names no base branch. Set the input base."
  exit 2
fi

# A checkout that kept its credentials already sends this header, and the server refuses two.
header=http.$GITHUB_SERVER_URL/.extraheader
if [ -n "$INPUT_TOKEN" ] && ! git config --get "$header" >/dev/null; then
  login=$(printf 'x-access-token:%s' "$INPUT_TOKEN" | base64 | tr -d '\n')
  export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=$header GIT_CONFIG_VALUE_0="Authorization: basic $login"
fi

fetch=(git fetch --quiet --no-tags --no-recurse-submodules)
tip=refs/remotes/origin/$branch
if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
  "${fetch[@]}" --unshallow origin "+refs/heads/$branch:$tip"
else
  "${fetch[@]}" origin "+refs/heads/$branch:$tip"
fi

# After a push to the base branch itself, the merge base is the pushed commit, and nothing would seem to have changed.
baseline=$tip
if [ "$GITHUB_EVENT_NAME" = push ] && [ "$GITHUB_REF" = "refs/heads/$branch" ] && [[ ${BEFORE_PUSH:-} =~ [1-9a-f] ]]; then
  git cat-file -e "$BEFORE_PUSH" 2>/dev/null || "${fetch[@]}" origin "$BEFORE_PUSH"
  baseline=$BEFORE_PUSH
fi

printf 'branch=%s\nbaseline=%s\n' "$tip" "$baseline" >>"$GITHUB_OUTPUT"
