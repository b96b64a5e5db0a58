package httpapi

import (
	"crypto/rand"
	"net/http"
	"sync"
	"time"

	"github.com/quivergraph/quiver/internal/server/service"
)

// transactionIdleTimeout closes a transaction that its client has abandoned. HTTP has no connection whose end could.
const transactionIdleTimeout = time.Minute

type openTransaction struct {
	*service.Transaction
	expiryTimer *time.Timer
}

// transactionTable has the explicit transactions that are between requests. A request removes its transaction while it runs.
type transactionTable struct {
	service *service.Service
	mutex   sync.Mutex
	open    map[string]*openTransaction
}

// take removes and returns the transaction with id, or returns nil.
func (t *transactionTable) take(id string) *service.Transaction {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	entry := t.open[id]
	if entry == nil {
		return nil
	}
	entry.expiryTimer.Stop()
	delete(t.open, id)
	return entry.Transaction
}

func (t *transactionTable) put(id string, transaction *service.Transaction) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.open[id] = &openTransaction{transaction, time.AfterFunc(transactionIdleTimeout, func() {
		if expired := t.take(id); expired != nil {
			expired.Close()
		}
	})}
}

func (t *transactionTable) isFull() bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return len(t.open) >= t.service.Limits.MaxConnections
}

func (h *handler) serveBegin(w http.ResponseWriter, request *http.Request) error {
	if h.transactions.isFull() {
		return service.NewError(service.CodeOverloaded, "%d transactions are open, which is the limit", h.service.Limits.MaxConnections)
	}
	transaction, err := h.service.BeginTransaction(0)
	if err != nil {
		return err
	}
	return h.continueTransaction(w, request, rand.Text(), transaction, false)
}

func (h *handler) serveInTransaction(w http.ResponseWriter, request *http.Request) error {
	id := request.PathValue("id")
	return h.continueTransaction(w, request, id, h.transactions.take(id), false)
}

// serveCommit also serves a rollback: nothing is written, so they are the same.
func (h *handler) serveCommit(w http.ResponseWriter, request *http.Request) error {
	id := request.PathValue("id")
	return h.continueTransaction(w, request, id, h.transactions.take(id), true)
}

// continueTransaction runs the request's statement, if it has one. The transaction stays open unless isLast is set or it fails.
func (h *handler) continueTransaction(
	w http.ResponseWriter, request *http.Request, id string, transaction *service.Transaction, isLast bool,
) error {
	if transaction == nil {
		return service.NewError(service.CodeTransactionNotFound, "the transaction %.40q has ended, or another request is using it", id)
	}
	staysOpen := false
	defer func() {
		if staysOpen {
			h.transactions.put(id, transaction)
		} else {
			transaction.Close()
		}
	}()
	trailer := map[string]any{"bookmarks": []string{}}
	if !isLast {
		trailer = map[string]any{"transaction": map[string]any{"id": id, "expires": time.Now().Add(transactionIdleTimeout).UTC()}}
	}
	body, err := h.readBody(request)
	if err == nil && body.Statement == "" {
		writeJSON(w, http.StatusAccepted, trailer)
	} else if err == nil {
		err = h.runStatement(w, request, body, transaction, trailer)
	}
	staysOpen = err == nil && !isLast && trailer["errors"] == nil
	return err
}
