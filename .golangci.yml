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
    # The layers of docs/architecture.md: a folder imports only those below it. Tests may import
    # anything. In a list, a final $ means the package alone, without those under it.
    depguard:
      rules:
        commands:
          files: ["!$test", "!${config-path}/cmd/**"]
          deny:
            - {pkg: drydock/cmd, desc: nothing imports a command}
        test-helpers:
          files: ["!$test", "!${config-path}/e2e/**"]
          deny:
            - {pkg: drydock/internal/llmtest, desc: &tests it is for tests only}
            - {pkg: drydock/cmd/internal/report/reporttest, desc: *tests}
            - {pkg: drydock/sandbox/sandboxtest, desc: *tests}
        strategies:
          files: ["${config-path}/agents/*.go", "${config-path}/agents/{relrepair,multifixer,infill,agent,mutate,external,internal}/**", "!$test"]
          list-mode: lax
          allow: [drydock/agents$, drydock/agents/llm$, drydock/agents/prompt$, drydock/agents/localize$, drydock/agents/internal, drydock/bench$,
                  drydock/sandbox/judge$, drydock/internal]
          deny:
            - {pkg: drydock, desc: "a strategy sees a bug, a model and a judge, and nothing of engines or datasets"}
            - {pkg: github.com/docker/docker, desc: a strategy never sees Docker}
        rankers:
          files: ["${config-path}/agents/localize/**", "!$test"]
          list-mode: lax
          allow: [drydock/agents/llm$, drydock/agents/prompt$, drydock/internal]
          deny:
            - {pkg: drydock, desc: "a ranker sees a report and a snapshot, and never the dataset's answer"}
        models:
          files: ["${config-path}/agents/{llm,prompt}/**", "!$test"]
          list-mode: lax
          allow: [drydock/agents/llm$, drydock/internal]
          deny: &others
            - {pkg: drydock, desc: a folder imports only those below it}
        images:
          files: ["${config-path}/images/**", "!$test"]
          list-mode: lax
          allow: [drydock/images, drydock/sandbox, drydock/bench, drydock/dockerfiles, drydock/internal]
          deny: *others
        judge:
          files: ["${config-path}/sandbox/judge/**", "!$test"]
          list-mode: lax
          allow: [drydock/sandbox$, drydock/bench$, drydock/dockerfiles, drydock/internal]
          deny: *others
        sandbox:
          files: ["${config-path}/sandbox/*.go", "${config-path}/sandbox/{docker,apptainer,sandboxtest}/**", "!$test"]
          list-mode: lax
          allow: [drydock/sandbox$, drydock/internal]
          deny: *others
        bench:
          files: ["${config-path}/bench/**", "!$test"]
          list-mode: lax
          allow: [drydock/bench, drydock/internal]
          deny: *others
        leaves:
          files: ["${config-path}/{internal,dockerfiles}/**", "!$test"]
          list-mode: lax
          allow: [drydock/internal]
          deny: *others
        tree-sitter:
          files: ["!${config-path}/internal/code/syntax/**"]
          deny:
            - {pkg: github.com/smacker/go-tree-sitter, desc: it stays behind internal/code/syntax}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
