package bolt

import (
	"bytes"
	"context"
	"math"
	"time"

	"github.com/quivergraph/quiver/internal/server/packstream"
	"github.com/quivergraph/quiver/internal/server/service"
)

// Structure tags of messages.
const (
	tagHello     = 0x01
	tagGoodbye   = 0x02
	tagReset     = 0x0F
	tagRun       = 0x10
	tagBegin     = 0x11
	tagCommit    = 0x12
	tagRollback  = 0x13
	tagDiscard   = 0x2F
	tagPull      = 0x3F
	tagTelemetry = 0x54
	tagRoute     = 0x66
	tagLogon     = 0x6A
	tagLogoff    = 0x6B
	tagSuccess   = 0x70
	tagRecord    = 0x71
	tagIgnored   = 0x7E
	tagFailure   = 0x7F
)

// serverAgent must start with Neo4j/, or the Java driver rejects the server.
const serverAgent = "Neo4j/5.26.0"

// maxOpenResults bounds the results that one transaction has not consumed, each of which holds buffered batches.
const maxOpenResults = 64

// metadata is a map in a request, or nested in a response.
type metadata = map[string]any

// session is the state machine of one connection.
type session struct {
	service      *service.Service
	out          *outbox
	connectionID string
	minorVersion byte

	hasHello, isAuthenticated bool
	hasFailed                 bool // requests are ignored until RESET
	transaction               *service.Transaction
	streams                   map[int64]*resultStream // by query ID
	lastQueryID               int64
	deadlines                 service.DeadlineCache

	lastPullMessage []byte
	lastPull        packstream.Structure
}

// getField returns field index of request if it has type T, and otherwise the zero T.
func getField[T any](request packstream.Structure, index int) (field T) {
	if index < len(request.Fields) {
		field, _ = request.Fields[index].(T)
	}
	return field
}

func getEntry[T any](entries metadata, key string) T {
	typed, _ := entries[key].(T)
	return typed
}

// decodeRequest decodes message. A client repeats one PULL, whose map would be a large part of a short query's allocations.
func (s *session) decodeRequest(message []byte) (packstream.Structure, error) {
	const maxPullBytes = 64
	if bytes.Equal(message, s.lastPullMessage) {
		return s.lastPull, nil
	}
	decoded, err := packstream.Decode(message)
	request, _ := decoded.(packstream.Structure) // any other value has no valid tag
	if request.Tag == tagPull && len(message) <= maxPullBytes {
		s.lastPullMessage, s.lastPull = append(s.lastPullMessage[:0], message...), request
	}
	return request, err
}

// handleRequest sends the response to request, and reports whether the connection stays open.
func (s *session) handleRequest(ctx context.Context, request packstream.Structure) (staysOpen bool) {
	switch {
	case request.Tag == tagGoodbye:
		return false
	case request.Tag == tagReset && s.hasHello:
		s.closeAll()
		s.hasFailed = false
		s.out.sendSummary(tagSuccess)
		return true
	case s.hasFailed || ctx.Err() != nil:
		s.out.sendIgnored()
		return true
	}
	response, err := s.dispatchRequest(ctx, request, make([]entry, 0, 4))
	if err != nil {
		s.sendFailure(err)
		return s.isAuthenticated
	}
	s.out.sendSummary(tagSuccess, response...)
	return true
}

func (s *session) sendFailure(err error) {
	s.closeAll()
	s.hasFailed = true
	failure := s.service.ConvertError(err)
	s.out.sendSummary(tagFailure, entry{"code", failure.Code}, entry{"message", failure.Message})
}

// dispatchRequest runs request, and appends the metadata of its SUCCESS to response.
func (s *session) dispatchRequest(ctx context.Context, request packstream.Structure, response []entry) (_ []entry, err error) {
	first, isIdle := getField[metadata](request, 0), s.transaction == nil && len(s.streams) == 0
	switch tag := request.Tag; {
	case tag == tagHello && !s.hasHello:
		if s.hasHello = true; s.minorVersion == 0 { // later versions send LOGON
			err = s.authenticateClient(first)
		}
		return append(response, entry{"server", serverAgent}, entry{"connection_id", s.connectionID}, entry{"hints", metadata{}}), err
	case tag == tagLogon && s.hasHello && !s.isAuthenticated:
		return nil, s.authenticateClient(first)
	case !s.isAuthenticated:
		return nil, service.NewError(service.CodeUnauthorized, "the connection is not authenticated")
	case tag == tagLogoff && isIdle:
		s.isAuthenticated = false
		return nil, nil
	case tag == tagTelemetry:
		return nil, nil
	case tag == tagRoute && isIdle:
		return append(response, entry{"rt", s.buildRoutingTable(first)}), checkTarget(getField[metadata](request, 2))
	case tag == tagBegin && isIdle:
		if err = checkTarget(first); err == nil {
			s.transaction, err = s.service.BeginTransaction(getTimeout(first))
		}
		return nil, err
	case (tag == tagCommit || tag == tagRollback) && s.transaction != nil:
		s.closeAll()
		return nil, nil
	case tag == tagRun && (isIdle || s.transaction != nil):
		return s.runQuery(ctx, request, response)
	case tag == tagPull || tag == tagDiscard:
		return s.streamResult(first, tag == tagDiscard, response)
	}
	return nil, service.NewError(service.CodeInvalidRequest, "the message %#x is not valid in the connection's current state", request.Tag)
}

func (s *session) authenticateClient(token metadata) error {
	err := s.service.CheckPassword(getEntry[string](token, "principal"), getEntry[string](token, "credentials"))
	s.isAuthenticated = err == nil
	return err
}

// checkTarget validates the database and the user that extra asks for.
func checkTarget(extra metadata) error {
	if user := getEntry[string](extra, "imp_user"); user != "" && user != service.UserName {
		return service.NewError(service.CodeForbidden, "impersonation is not supported; the only user is %s", service.UserName)
	}
	return service.CheckDatabase(getEntry[string](extra, "db"))
}

func getTimeout(extra metadata) time.Duration {
	return time.Duration(min(max(getEntry[int64](extra, "tx_timeout"), 0), math.MaxInt32)) * time.Millisecond
}

// buildRoutingTable names this server for every role, by the address that the client used, which is also right behind a proxy.
func (s *session) buildRoutingTable(routing metadata) metadata {
	const timeToLiveSeconds = 300
	address := getEntry[string](routing, "address")
	if address == "" {
		address = s.out.conn.LocalAddr().String()
	}
	var servers []any
	for _, role := range []string{"READ", "WRITE", "ROUTE"} {
		servers = append(servers, metadata{"role": role, "addresses": []string{address}})
	}
	return metadata{"ttl": int64(timeToLiveSeconds), "db": service.DatabaseName, "servers": servers}
}

func (s *session) runQuery(ctx context.Context, request packstream.Structure, response []entry) ([]entry, error) {
	params, extra, startTime := getField[metadata](request, 1), getField[metadata](request, 2), time.Now()
	if len(s.streams) == maxOpenResults {
		return nil, service.NewError(service.CodeInvalidRequest, "a transaction can have at most %d unconsumed results", maxOpenResults)
	}
	if _, err := convertParam(params); err != nil {
		return nil, err
	}
	if err := checkTarget(extra); err != nil {
		return nil, err
	}
	cursor, err := s.service.RunQuery(ctx, service.Request{
		Query: getField[string](request, 0), Params: params, Timeout: getTimeout(extra),
		Transaction: s.transaction, Deadlines: &s.deadlines,
	})
	if err != nil {
		return nil, err
	}
	s.lastQueryID++
	stream := &resultStream{cursor: cursor, startTime: time.Now()}
	s.streams[s.lastQueryID] = stream
	elapsed := stream.startTime.Sub(startTime)
	return append(response, entry{"fields", cursor.Columns}, entry{"qid", s.lastQueryID}, entry{"t_first", elapsed.Milliseconds()}), nil
}

func (s *session) streamResult(extra metadata, isDiscarding bool, response []entry) ([]entry, error) {
	queryID, count := getEntry[int64](extra, "qid"), getEntry[int64](extra, "n")
	if queryID <= 0 {
		queryID = s.lastQueryID
	}
	stream := s.streams[queryID]
	if stream == nil || count == 0 || count < -1 {
		return nil, service.NewError(service.CodeInvalidRequest, "cannot stream %d rows of the result %d", count, queryID)
	}
	// A query has no side effects, so discarding all of its rows can stop it.
	if !isDiscarding || count > 0 {
		if hasMore, err := stream.advance(s.out, count, isDiscarding); hasMore || err != nil {
			return append(response, entry{"has_more", true}), err
		}
	}
	stream.cursor.Close()
	delete(s.streams, queryID)
	return stream.appendSummary(response), nil
}

// closeAll ends the open results and the transaction.
func (s *session) closeAll() {
	for _, stream := range s.streams {
		stream.cursor.Close()
	}
	if clear(s.streams); s.transaction != nil {
		s.transaction.Close()
		s.transaction = nil
	}
}
