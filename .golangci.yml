version: "2"

run:
  build-tags: [integration, soak, cluster]
  allow-parallel-runners: true

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, unconvert, unparam]
  # scripts/lint.sh runs go vet itself.
  disable: [govet]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go$
        linters: [unparam]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # The layers of docs/architecture.md: a package imports only its parent and the
    # rows below its own. Tests may import anything. In a list, a final $ means the
    # package alone, without those under it.
    depguard:
      rules:
        commands:
          files: ["!$test"]
          deny:
            - {pkg: drydock/cmd, desc: nothing imports a command}
        test-helpers:
          files: ["!$test", "!${config-path}/e2e/**"]
          deny:
            - {pkg: drydock/internal/llmtest, desc: it is for tests only}
        campaign-row:
          files: ["${config-path}/internal/{campaign,report,config,predictions,progress}/**", "!$test"]
          deny:
            - {pkg: drydock/internal/campaign, desc: &layer "a package imports only its parent and the rows below it"}
            - {pkg: drydock/internal/report, desc: *layer}
            - {pkg: drydock/internal/config, desc: *layer}
            - {pkg: drydock/internal/predictions, desc: *layer}
            - {pkg: drydock/internal/progress, desc: *layer}
        strategies:
          files: ["${config-path}/agents/*.go", "${config-path}/agents/{relrepair,mutate}/**", "!$test"]
          list-mode: lax
          allow: [drydock/agents$, drydock/agents/llm$, drydock/bench$, drydock/sandbox/judge$,
                  drydock/internal/code, drydock/internal/patch, drydock/internal/tree,
                  drydock/internal/store, drydock/internal/clean]
          deny:
            - {pkg: drydock/, desc: "a strategy sees a bug, a model and a judge, and nothing of engines or datasets"}
            - {pkg: github.com/docker/docker, desc: a strategy never sees Docker}
        images:
          files: ["${config-path}/images/**", "!$test"]
          list-mode: lax
          allow: [drydock/images, drydock/sandbox, drydock/bench, drydock/agents/llm,
                  drydock/internal/code, drydock/internal/patch, drydock/internal/gitcache, drydock/internal/runs, drydock/dockerfiles,
                  drydock/internal/tree, drydock/internal/store, drydock/internal/clean]
          deny: &others
            - {pkg: drydock/, desc: *layer}
        judge:
          files: ["${config-path}/sandbox/judge/**", "!$test"]
          list-mode: lax
          allow: [drydock/sandbox, drydock/bench, drydock/agents/llm,
                  drydock/internal/code, drydock/internal/patch, drydock/internal/gitcache, drydock/internal/runs, drydock/dockerfiles,
                  drydock/internal/tree, drydock/internal/store, drydock/internal/clean]
          deny: *others
        sandbox:
          files: ["${config-path}/sandbox/*.go", "${config-path}/sandbox/docker/**", "!$test"]
          list-mode: lax
          allow: [drydock/sandbox$,
                  drydock/internal/code, drydock/internal/patch, drydock/internal/gitcache, drydock/internal/runs, drydock/dockerfiles,
                  drydock/internal/tree, drydock/internal/store, drydock/internal/clean]
          deny: *others
        llm:
          files: ["${config-path}/agents/llm/**", "!$test"]
          list-mode: lax
          allow: &leaves [drydock/internal/tree, drydock/internal/store, drydock/internal/clean]
          deny: *others
        bench:
          files: ["${config-path}/bench/**", "!$test"]
          list-mode: lax
          allow: [drydock/bench,
                  drydock/internal/code, drydock/internal/patch, drydock/internal/gitcache, drydock/internal/runs, drydock/dockerfiles,
                  drydock/internal/tree, drydock/internal/store, drydock/internal/clean]
          deny: *others
        foundations:
          files: ["${config-path}/internal/{code,patch,gitcache,runs}/**", "${config-path}/dockerfiles/**", "!$test"]
          list-mode: lax
          allow: *leaves
          deny: *others
        leaves:
          files: ["${config-path}/internal/{tree,store,clean}/**", "!$test"]
          deny: *others
        tree-sitter:
          files: ["!${config-path}/internal/code/**"]
          deny:
            - {pkg: github.com/smacker/go-tree-sitter, desc: it stays behind internal/code}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
