// Package limits checks, through the public API, that no query can crash or stall the host process. It has only tests.
//
//	go test ./internal/e2e/limits -run TestSoak -v -soak 10m -timeout 0
package limits
