version: "2"

run:
  build-tags: [integration, soak, cluster, tuning]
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
            - {pkg: drydock/internal/llmtest, desc: &tests it is for tests only}
            - {pkg: drydock/internal/report/reporttest, desc: *tests}
            - {pkg: drydock/sandbox/sandboxtest, desc: *tests}
        campaign-row:
          files: ["${config-path}/internal/{campaign,report,config,predictions,progress,evaluation}/*.go", "!$test"]
          deny:
            - {pkg: drydock/internal/campaign, desc: &layer "a package imports only its parent and the rows below it"}
            - {pkg: drydock/internal/report, desc: *layer}
            - {pkg: drydock/internal/config, desc: *layer}
            - {pkg: drydock/internal/predictions, desc: *layer}
            - {pkg: drydock/internal/progress, desc: *layer}
            - {pkg: drydock/internal/evaluation, desc: *layer}
        strategies:
          files: ["${config-path}/agents/*.go", "${config-path}/agents/{relrepair,multifixer,mutate,external}/**", "!$test"]
          list-mode: lax
          allow: [drydock/agents$, drydock/agents/llm$, drydock/agents/prompt$, drydock/agents/localize$, drydock/bench$, drydock/sandbox/judge$,
                  drydock/internal/code, drydock/internal/patch, drydock/internal/retrieve, drydock/internal/scan,
                  drydock/internal/tree, drydock/internal/store, drydock/internal/clean]
          deny:
            - {pkg: drydock/, desc: "a strategy sees a bug, a model and a judge, and nothing of engines or datasets"}
            - {pkg: github.com/docker/docker, desc: a strategy never sees Docker}
        rankers:
          files: ["${config-path}/agents/localize/**", "!$test"]
          list-mode: lax
          allow: [drydock/agents/llm$, drydock/agents/prompt$, drydock/internal/snapshot, drydock/internal/gitcache, drydock/internal/scan,
                  drydock/internal/tree, drydock/internal/store, drydock/internal/clean]
          deny:
            - {pkg: drydock/, desc: "a ranker sees a report and a snapshot, and never the dataset's answer"}
        images:
          files: ["${config-path}/images/**", "!$test"]
          list-mode: lax
          allow: [drydock/images, drydock/sandbox, drydock/bench, drydock/dockerfiles, drydock/internal/patch,
                  drydock/internal/tree, drydock/internal/store, drydock/internal/clean]
          deny: &others
            - {pkg: drydock/, desc: *layer}
        judge:
          files: ["${config-path}/sandbox/judge/**", "!$test"]
          list-mode: lax
          allow: [drydock/sandbox$, drydock/bench$, drydock/dockerfiles, drydock/internal/code, drydock/internal/patch,
                  drydock/internal/tree, drydock/internal/store, drydock/internal/clean]
          deny: *others
        sandbox:
          files: ["${config-path}/sandbox/*.go", "${config-path}/sandbox/{docker,apptainer,sandboxtest}/**", "!$test"]
          list-mode: lax
          allow: [drydock/sandbox$, drydock/internal/tree, drydock/internal/store, drydock/internal/clean]
          deny: *others
        models:
          files: ["${config-path}/agents/{llm,prompt}/**", "!$test"]
          list-mode: lax
          allow: [drydock/agents/llm$, drydock/internal/store, drydock/internal/clean]
          deny: *others
        bench:
          files: ["${config-path}/{bench,internal/retrieve,internal/snapshot}/**", "!$test"]
          list-mode: lax
          allow: [drydock/bench, drydock/internal/code, drydock/internal/patch, drydock/internal/gitcache, drydock/internal/web,
                  drydock/internal/tree, drydock/internal/store, drydock/internal/clean]
          deny: *others
        foundations:
          files: ["${config-path}/internal/{code,patch,gitcache,runs,scores,pack,slurm,web}/**", "${config-path}/dockerfiles/**", "!$test"]
          list-mode: lax
          allow: [drydock/internal/tree, drydock/internal/store, drydock/internal/clean, drydock/internal/shard]
          deny: *others
        leaves:
          files: ["${config-path}/internal/{tree,store,clean,shard,scan}/**", "!$test"]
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
