# GOLANGCI_LINT may name an installed golangci-lint 2.12; otherwise Go builds one.
GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
# Its cache holds file paths, so checkouts cannot share one.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/.tools/lint-cache

# Static binaries, and one build cache for all but the race detector.
export CGO_ENABLED = 0
# The SDK's tests and the examples run this server.
export REKNOCK_BIN := $(CURDIR)/reknock
# Where .ci/run installs the servers that Debian does not have.
export PATH := $(CURDIR)/.tools/servers/bin:$(CURDIR)/.tools/rabbitmq/bin:$(PATH)
WITH_POSTGRES = go run ./internal/testkit/storetest/with-postgres

# Several targets rebuild the SDK, which others read.
.NOTPARALLEL:

EXAMPLES = example-fan-out example-redrive example-pool example-reminders example-consumer

.PHONY: build sdk pack dist generate test test-go test-node test-bench test-interop race race-core fuzz soak lint examples $(EXAMPLES) bench bench-quick bench-find bench-pace bench-tenants bench-held bench-retention bench-overload bench-backup

build:
	go build -o reknock ./cmd/reknock

node_modules: package-lock.json
	npm ci --ignore-scripts
	@touch $@

sdk: node_modules
	npm run --silent build --workspace reknock

pack: node_modules
	@mkdir -p dist
	npm pack --silent --workspace reknock --pack-destination dist

# TARGETS narrows it, as in TARGETS='linux/amd64 darwin/arm64'.
dist: pack
	go run ./tools/release $(TARGETS)

# The types of the Node.js SDK, and docs/reference.
generate: build node_modules
	REKNOCK_GENERATE=1 go test -count 1 -run 'TestTheReference|TestTheCommittedDocument' ./internal/edge/api ./internal/edge/cli ./internal/base/limit ./internal/server
	npm run --silent generate --workspace reknock

test: test-go test-node test-bench test-interop examples
	@go run ./internal/testkit/sandbox/missing

# Many tests spend their time waiting for a process, so more run at once than there are cores.
test-go: node_modules
	go test -parallel 6 ./...

# The tests of the packages install them from what is packed here.
test-node: build sdk
	rm -rf .tools/packed
	go run ./tools/release -to .tools/packed -built reknock
	npm pack --silent --ignore-scripts --workspace reknock --pack-destination .tools/packed
	$(WITH_POSTGRES) npm test --silent --workspace reknock
	npm run --silent generate --workspace reknock -- --check

# A module of its own, so that the peers stay out of go.mod.
test-bench: build
	go test -C bench .

# Another, for the SQS clients and suites that others wrote.
test-interop: build
	go test -C interop .

# SQLite's engine is left uninstrumented: it has no goroutines, and would be four times as slow.
# The Redis client compiles in half the time if nothing is inlined.
RACE = CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 go test -race -gcflags='github.com/ncruces/go-sqlite3-wasm/...=-race=false -dwarf=false' -gcflags='github.com/redis/...=-l -dwarf=false' -vet=off -parallel 6

# Nor has the pacer, whose simulations would take minutes. Through PgBouncer the same code runs as on PostgreSQL.
race:
	$(RACE) -timeout 30m -skip /pgbouncer $$(go list ./... | grep -v /internal/rules/pace$$)

# What CI has time for: where goroutines share the most.
race-core:
	$(RACE) -skip /pgbouncer ./internal/store/... ./internal/server
	$(RACE) -skip '/pgbouncer|/postgres|/sqs-fifo' ./internal/edge/connector/conformance ./internal/edge/connector ./internal/app/dispatch ./internal/base/wake ./client/internal/live

# Go fuzzes one target at a time. Their seeds run with the other tests.
FUZZTIME ?= 30s
fuzz:
	@grep -rEo --include='*_test.go' --exclude-dir=node_modules --exclude-dir='.?*' '^func Fuzz[[:alnum:]_]*' . | sort | while read -r found target; do \
		echo "$$target"; \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) "$${found%/*}" || exit; \
	done

# 200 kills; a mishap at every write; 10,000 seeds. Those go in lots, since a process keeps to one core and stops at a seed that fails.
soak:
	go test -v -count 1 -timeout 1h -parallel 4 -run 'BreakNoPromise' ./cmd/reknock -rounds 10
	go test -v -count 1 -timeout 1h -run 'TestAcceptedMeansOnDisk' ./internal/testkit/proof -stride 1
	seq 1 500 10000 | xargs -P 2 -I FIRST go test -v -count 1 -timeout 2h -run 'TestSimulation$$' ./internal/testkit/proof -seed FIRST -seeds 500

lint: sdk
	$(GOLANGCI_LINT) run
	cd bench && $(GOLANGCI_LINT) run
	cd interop && $(GOLANGCI_LINT) run
	go mod tidy -diff
	go mod tidy -C bench -diff
	go mod tidy -C interop -diff
	npx biome ci --error-on-warnings
	npx tsc --project sdk/node/scripts --noEmit
	npx tsc --project sdk/server --noEmit
	npx tsc --project examples --noEmit
	npx tsc --project bench/node --noEmit
	npx tsc --project internal/edge/console --noEmit

examples: $(EXAMPLES)

examples/dist: sdk
	npx tsc --project examples

example-fan-out example-redrive example-reminders: build examples/dist
	node examples/dist/$(@:example-%=%).js

example-pool: build examples/dist
	$(WITH_POSTGRES) node examples/dist/pool.js

example-consumer: build
	go run ./examples/consumer

bench/node/dist: sdk
	npx tsc --project bench/node

# Debian's RabbitMQ is a major version behind, so the tests and the benchmarks take conda-forge's where it can be had.
.tools/rabbitmq:
	! command -v micromamba >/dev/null || micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge rabbitmq-server=4.2

# BENCH takes further flags, as in BENCH='-only Pushes -runs 1'. Only a whole run is written into the manual.
RUN_BENCH = go run -C bench .
bench: build bench/node/dist .tools/rabbitmq
	@$(RUN_BENCH) $(or $(BENCH),-page ../docs/performance.md)

bench-quick: build .tools/rabbitmq
	@$(RUN_BENCH) -only '^B: (Reknock|RabbitMQ)$$' $(BENCH)

bench-find:
	go test -run '^$$' -bench Find -benchtime 21x -timeout 1h ./cmd/reknock

bench-pace:
	go test -run '^$$' -bench 'Pace$$' -benchtime 1x -timeout 1h ./cmd/reknock -plot $(CURDIR)/docs/pace.svg

bench-tenants:
	go test -run '^$$' -bench 'Tenants$$' -benchtime 1x -timeout 1h ./cmd/reknock -plot $(CURDIR)/docs/tenants.svg

bench-held:
	go test -run '^$$' -bench HeldWork -benchtime 501x -timeout 1h ./cmd/reknock

bench-retention:
	go test -run '^$$' -bench Retention -benchtime 1x -timeout 1h ./cmd/reknock

bench-overload:
	go test -run '^$$' -bench Overload -benchtime 1x -timeout 1h ./cmd/reknock

bench-backup:
	go test -run '^$$' -bench Backup -benchtime 1x -timeout 1h ./cmd/reknock
