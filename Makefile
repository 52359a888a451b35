# GOLANGCI_LINT may name an installed golangci-lint 2.12; otherwise Go builds one.
GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
# Its cache holds file paths, so checkouts cannot share one.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/.tools/lint-cache

.PHONY: build test race lint bench bench-find bench-pace bench-held bench-retention

build:
	CGO_ENABLED=0 go build -o reknock ./cmd/reknock

# Many tests spend their time waiting for a process, so more run at once than there are cores.
test:
	go test -parallel 6 ./...
	@go run ./internal/store/storetest/missing

# The pacer starts no goroutine, and its simulations would take minutes. Through PgBouncer the same code runs as on PostgreSQL.
race:
	GORACE=atexit_sleep_ms=0 go test -race -parallel 4 -skip /pgbouncer $$(go list ./... | grep -v /internal/pace$$)

lint:
	$(GOLANGCI_LINT) run
	go mod tidy -diff

bench:
	go test -run '^$$' -bench PublishConsumeAck -benchtime 200000x -count 3 ./cmd/reknock

bench-find:
	go test -run '^$$' -bench Find -benchtime 21x -timeout 1h ./cmd/reknock

bench-pace:
	go test -run '^$$' -bench 'Pace$$' -benchtime 1x -timeout 1h ./cmd/reknock -plot $(CURDIR)/docs/pace.svg

bench-held:
	go test -run '^$$' -bench HeldWork -benchtime 501x -timeout 1h ./cmd/reknock

bench-retention:
	go test -run '^$$' -bench Retention -benchtime 1x -timeout 1h ./cmd/reknock
