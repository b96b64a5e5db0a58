// Package differential checks the engine's answers through its public API: against a brute-force oracle on random graphs
// and queries, and against the external suites. It has only tests.
//
//	go test ./internal/e2e/differential -run TestRandom -v -timeout 0 -seed 1000 -queries 1000000 -settings 1
//	go test ./internal/e2e/differential -run TestBoundary -v -seed 1 -boundary 1000000
//	go test ./internal/e2e/differential -run '^$' -fuzz FuzzQuery -fuzztime 10m
package differential
