- id: sealgate
  name: sealgate
  description: Verify the repository against its sealgate.toml
  entry: sealgate verify
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
