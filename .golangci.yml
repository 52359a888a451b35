version: "2"

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/reknock/reknock]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - funlen
    - gocognit
    - gocritic
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars

  exclusions:
    presets: [std-error-handling]
    rules:
      # A test is a list of cases, and may drive its package from the outside.
      - path: _test\.go$
        linters: [depguard, funlen, modernize]
      # The tests of the rules read like the state table, without a prefix on each word.
      - path: ^internal/rules/delivery/.*_test\.go$
        text: dot-imports
      - path-except: ^internal/rules/
        linters: [forbidigo]
      - path: _test\.go$
        text: use of `rand\.(New|NewPCG|Rand)`

  settings:
    funlen: { lines: 50, statements: 35 }
    gocognit: { min-complexity: 20 }
    nolintlint: { require-explanation: true, require-specific: true }
    forbidigo:
      forbid:
        - pattern: ^(time\.(Now|Since|Until|Sleep)|rand\..*)$
          msg: the rules take time and randomness as arguments

    # Imports point down the layers: server, edge, app, store, rules, base. A rule is named after its folder.
    depguard:
      rules:
        client:
          files: ["**/client/*.go"]
          list-mode: strict
          allow: [$gostd]
        base:
          files: ["**/internal/base/**"]
          list-mode: lax
          allow: [github.com/reknock/reknock/internal/base]
          deny:
            - { pkg: github.com/reknock/reknock/internal, desc: base knows nothing of deliveries }
        rules:
          files: ["**/internal/rules/**"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/netresearch/go-cron$
            - github.com/reknock/reknock/internal/base
            - github.com/reknock/reknock/internal/rules
        store:
          files: ["**/internal/store/**"]
          list-mode: lax
          allow:
            - github.com/reknock/reknock/internal/base
            - github.com/reknock/reknock/internal/rules
            - github.com/reknock/reknock/internal/store
          deny:
            - { pkg: github.com/reknock/reknock, desc: the store knows only the rules }
        app:
          files: ["**/internal/app/**"]
          list-mode: lax
          deny:
            - { pkg: github.com/reknock/reknock/internal/edge, desc: &below a use case knows no edge }
            - { pkg: github.com/reknock/reknock/internal/server, desc: *below }
            - { pkg: net/http, desc: HTTP belongs to the edges }
        edge:
          # The CLI is also where the server is started.
          files: ["**/internal/edge/**", "!**/internal/edge/{cli,demo}/**"]
          list-mode: lax
          deny:
            - { pkg: github.com/reknock/reknock/internal/server, desc: the server wires the edges }
        testkit:
          files: ["**/internal/{server,edge,app}/**", "**/cmd/**"]
          list-mode: lax
          deny:
            - { pkg: github.com/reknock/reknock/internal/testkit, desc: only tests import it }
        cli:
          files: ["**/internal/edge/{cli,demo}/**"]
          list-mode: lax
          allow: [github.com/reknock/reknock/internal/app/auth, github.com/reknock/reknock/internal/app/backup]
          deny:
            - { pkg: github.com/reknock/reknock/internal/app, desc: &remote commands reach a server through client }
            - { pkg: github.com/reknock/reknock/internal/store, desc: *remote }
        console:
          files: ["**/internal/edge/console/**"]
          list-mode: lax
          deny:
            - { pkg: github.com/reknock/reknock/internal/store, desc: the console calls use cases }
        checker:
          # It must not share a mistake with what it checks.
          files: ["**/internal/testkit/proof/checker/*.go"]
          list-mode: strict
          allow: [$gostd, github.com/reknock/reknock/client$]
        sql:
          # The others speak to a user's own database or to a peer's, or are a disk for SQLite.
          files: ["!**/internal/{store,base/pgurl,edge/connector/outbox,testkit/proof/disk,testkit/storetest}/**", "!**/client/tx.go", "!**/bench/river.go"]
          list-mode: lax
          deny:
            - { pkg: database/sql, desc: &sql all SQL lives in the store }
            - { pkg: github.com/ncruces/go-sqlite3, desc: *sql }
            - { pkg: github.com/jackc/pgx, desc: *sql }
