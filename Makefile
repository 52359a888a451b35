# GOLANGCI_LINT may name an installed golangci-lint 2.12; otherwise Go builds one.
GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

.PHONY: build test race lint bench

build:
	CGO_ENABLED=0 go build -o reknock ./cmd/reknock

test:
	go test ./...

race:
	go test -race ./...

lint:
	$(GOLANGCI_LINT) run
	go mod tidy -diff

bench:
	go test -run '^$$' -bench . -benchtime 200000x -count 3 ./cmd/reknock
