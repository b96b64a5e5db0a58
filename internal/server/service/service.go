// Package service is the layer that the Bolt, HTTP and MCP servers share: authentication, limits, admission control and metrics.
package service

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/quivergraph/quiver"
)

// The only user and the only database. Neo4j's clients default to these names.
const (
	UserName     = "neo4j"
	DatabaseName = "neo4j"
)

// Limits bound what clients can use.
type Limits struct {
	QueryTimeout         time.Duration // from a query's arrival to its last row
	LoginTimeout         time.Duration // for a Bolt client to log in, and an HTTP client to send its headers
	IdleTimeout          time.Duration // for a client that neither sends nor reads
	MaxConcurrentQueries int
	MaxQueuedQueries     int
	MaxConnections       int // on each port; also the limit on open HTTP transactions
	MaxMessageBytes      int64
}

// Config is the input of New.
type Config struct {
	Engine *quiver.Engine
	Limits Limits
	// Password is required of every network client.
	Password string
	// AllowedHosts are the DNS names, besides localhost, that a request's Host may have.
	AllowedHosts []string
	// AllowedOrigins are the origins of other web pages that may connect, such as https://example.com.
	AllowedOrigins []string
	Logger         *slog.Logger
}

// Service runs the queries of all clients. It is safe for concurrent use.
type Service struct {
	Config
	Metrics   *Metrics
	admission *admission
	tokens    tokens

	mutex         sync.Mutex
	activeCount   int // open cursors, transactions and requests
	isDraining    bool
	drained       chan struct{} // closed when activeCount is 0 while draining
	signalDrained func()
}

// New returns a service for config.Engine, which the caller closes after the service.
func New(config Config) *Service {
	s := &Service{Config: config, admission: newAdmission(config.Limits), tokens: newTokens(), drained: make(chan struct{})}
	s.Metrics, s.signalDrained = newMetrics(s), sync.OnceFunc(func() { close(s.drained) })
	return s
}

// beginWork registers work that Drain waits for, and that endWork ends. It fails once the service is draining.
func (s *Service) beginWork() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.isDraining {
		return NewError(CodeUnavailable, "the server is shutting down")
	}
	s.activeCount++
	return nil
}

// endWork ends the work of one successful beginWork.
func (s *Service) endWork() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.activeCount--; s.activeCount == 0 && s.isDraining {
		s.signalDrained()
	}
}

// ExtendWork makes Drain wait until end is called. It is for finishing admitted work, so it succeeds while draining too.
func (s *Service) ExtendWork() (end func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.activeCount++
	return s.endWork
}

// IsDraining reports whether Drain has been called.
func (s *Service) IsDraining() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.isDraining
}

// Drain rejects new work, and waits until the active work has ended or ctx is done.
func (s *Service) Drain(ctx context.Context) {
	s.mutex.Lock()
	if s.isDraining = true; s.activeCount == 0 {
		s.signalDrained()
	}
	s.mutex.Unlock()
	select {
	case <-s.drained:
	case <-ctx.Done():
	}
}

// Transaction is a sequence of queries on one snapshot.
type Transaction struct {
	service  *Service
	snapshot *quiver.Snapshot
	deadline time.Time // zero for none
}

// BeginTransaction pins the current snapshot. If timeout is positive, no query of the transaction runs later than that from now.
func (s *Service) BeginTransaction(timeout time.Duration) (*Transaction, error) {
	if err := s.beginWork(); err != nil {
		return nil, err
	}
	snapshot, err := s.Engine.Snapshot()
	if err != nil {
		s.endWork()
		return nil, err
	}
	transaction := &Transaction{service: s, snapshot: snapshot}
	if timeout > 0 {
		transaction.deadline = time.Now().Add(timeout)
	}
	return transaction, nil
}

// Close ends the transaction. Nothing is ever written, so commit and rollback are the same. Call it once.
func (t *Transaction) Close() {
	t.snapshot.Close()
	t.service.endWork()
}

// CheckDatabase returns an error unless name is empty or names the graph. Tools send SHOW commands to the database system.
func CheckDatabase(name string) error {
	if name == "" || strings.EqualFold(name, DatabaseName) || strings.EqualFold(name, "system") {
		return nil
	}
	return NewError(CodeDatabaseNotFound, "there is no database %.100q; the only one is %s", name, DatabaseName)
}
