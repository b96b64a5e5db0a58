// Package httpapi serves Neo4j's Query API, Arrow streams, health and metrics, and guards the other handlers on the HTTP port.
package httpapi

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/server/service"
)

// contentSecurityPolicy allows only the page's own files and requests. Trusted Types forbids assigning HTML from a string.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

type handler struct {
	service      *service.Service
	transactions *transactionTable
}

// NewHandler returns the handler of the HTTP port. mcpHandler is served at /mcp, and pageHandler, which has no data, at the root.
func NewHandler(s *service.Service, mcpHandler, pageHandler http.Handler) http.Handler {
	h := &handler{service: s, transactions: &transactionTable{service: s, open: map[string]*openTransaction{}}}
	mux := http.NewServeMux()
	const queryPath = "/db/{database}/query/v2"
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"POST " + queryPath:                     h.serveQuery,
		"POST " + queryPath + "/tx":             h.serveBegin,
		"POST " + queryPath + "/tx/{id}":        h.serveInTransaction,
		"POST " + queryPath + "/tx/{id}/commit": h.serveCommit,
		"DELETE " + queryPath + "/tx/{id}":      h.serveCommit,
		"POST /session":                         h.serveSession,
		"GET /schema":                           h.serveSchema,
		"GET /metrics":                          h.serveMetrics,
		"/mcp": func(w http.ResponseWriter, request *http.Request) error {
			mcpHandler.ServeHTTP(w, request)
			return nil
		},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
			err := s.AuthenticateRequest(request)
			if err == nil {
				err = service.CheckDatabase(request.PathValue("database"))
			}
			if err == nil {
				err = serve(w, request)
			}
			if err != nil {
				h.writeError(w, err)
			}
		})
	}
	mux.HandleFunc("GET /healthz", h.serveHealth)
	mux.Handle("GET /{$}", pageHandler)
	mux.Handle("GET /static/", pageHandler)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		if err := s.CheckHostAndOrigin(request); err != nil {
			h.writeError(w, err)
			return
		}
		if origin := request.Header.Get("Origin"); origin != "" {
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
			header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Mcp-Protocol-Version")
		}
		if request.Method == http.MethodOptions {
			return
		}
		defer s.ExtendWork()()
		request.Body = http.MaxBytesReader(w, request.Body, s.Limits.MaxMessageBytes)
		mux.ServeHTTP(&deadlineWriter{w, s.Limits.IdleTimeout}, request)
	})
}

// deadlineWriter fails a write that the client does not read within timeout. A deadline for the whole response would cut long results.
type deadlineWriter struct {
	http.ResponseWriter
	timeout time.Duration
}

func (w *deadlineWriter) Write(data []byte) (int, error) {
	if err := http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.timeout)); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(data)
}

func (w *deadlineWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the client has gone
}

var httpStatuses = map[string]int{
	service.CodeUnauthorized:        http.StatusUnauthorized,
	service.CodeForbidden:           http.StatusForbidden,
	service.CodeDatabaseNotFound:    http.StatusNotFound,
	service.CodeTransactionNotFound: http.StatusNotFound,
	service.CodeOverloaded:          http.StatusServiceUnavailable,
	service.CodeUnavailable:         http.StatusServiceUnavailable,
	service.CodeInternal:            http.StatusInternalServerError,
}

func (h *handler) writeError(w http.ResponseWriter, err error) {
	failure := h.service.ConvertError(err)
	status, isListed := httpStatuses[failure.Code]
	if !isListed {
		status = http.StatusBadRequest
	}
	writeJSON(w, status, map[string]any{"errors": []*service.Error{failure}})
}

func (h *handler) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if h.service.IsDraining() {
		writeJSON(w, http.StatusServiceUnavailable, map[string]string{"status": "draining"})
	} else {
		writeJSON(w, http.StatusOK, map[string]string{"status": "ok"})
	}
}

func (h *handler) serveMetrics(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	h.service.Metrics.Write(w)
	return nil
}

func (h *handler) serveSession(w http.ResponseWriter, _ *http.Request) error {
	writeJSON(w, http.StatusOK, map[string]string{"token": h.service.SessionToken()})
	return nil
}

// serveSchema returns the graph's schema and the language's names, for the page's diagram and completion.
func (h *handler) serveSchema(w http.ResponseWriter, request *http.Request) error {
	schema, err := h.service.Engine.Schema(request.Context())
	if err != nil {
		return err
	}
	signatures := map[string]string{}
	for _, function := range quiver.Functions() {
		signatures[function.Name] = function.Signature
	}
	writeJSON(w, http.StatusOK, struct {
		quiver.Schema
		Keywords  []string          `json:"keywords"`
		Functions map[string]string `json:"functions"`
	}{schema, quiver.Keywords(), signatures})
	return nil
}
