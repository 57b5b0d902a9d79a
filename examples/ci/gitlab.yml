# For .gitlab-ci.yml, in a repository that has cuq as a submodule at tools/cuq.
variables:
  GIT_SUBMODULE_STRATEGY: normal
  CUQ_CACHE: $CI_PROJECT_DIR/.cuq-cache

build-cuq:
  stage: build
  image: golang:1.26
  script:
    - CGO_ENABLED=0 go build -C tools/cuq -trimpath -buildvcs=false -o "$CI_PROJECT_DIR/cuq" ./cmd/cuq
  artifacts:
    paths: [cuq]

shard:
  stage: test
  image: rust:1.95-bookworm
  needs: [build-cuq]
  parallel: 3
  cache:
    key: cuq-$CI_NODE_INDEX
    paths: [.cuq-cache]
    when: always
  script:
    - apt-get update -qq && apt-get install -y -qq --no-install-recommends coq z3
    - rustup component add rust-src
    - ./cuq verify kernels --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --report "shard-$CI_NODE_INDEX.json"
  # The merge is the gate.
  allow_failure: true
  artifacts:
    when: always
    paths: [shard-*.json]

merge:
  stage: test
  image: debian:bookworm-slim
  needs: [build-cuq, shard]
  script:
    - ./cuq merge shard-*.json --report cuq.xml --report cuq.html
  artifacts:
    when: always
    paths: [cuq.html]
    reports:
      junit: cuq.xml
