# .gitlab-ci.yml
sealgate:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    SEALGATE_REPOSITORY: https://github.com/OWNER/sealgate
  before_script:
    # From outside the checkout, so that the change's cargo configuration has no say.
    - (cd / && cargo install --locked --git "$SEALGATE_REPOSITORY" --tag v0.1.0 sealgate)
  script:
    # In a fork's pipeline, origin is the fork, so the base comes from the target project.
    - target="${CI_REPOSITORY_URL%"$CI_PROJECT_PATH.git"}$CI_MERGE_REQUEST_PROJECT_PATH.git"
    - git fetch --no-tags "$target" "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/remotes/target/base"
    - sealgate verify --base target/base --packet-from target/base --report junit=sealgate.xml
  artifacts:
    when: always
    reports:
      junit: sealgate.xml
