# .github/workflows/sealgate.yml
name: sealgate

# Not pull_request_target: with pull_request, a fork's run gets no secrets and a read-only token.
on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/sealgate@v0.1.0
        id: sealgate
        with:
          allow: command
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.sealgate.outputs.reports != '' }}
        with:
          name: sealgate
          path: ${{ steps.sealgate.outputs.reports }}
