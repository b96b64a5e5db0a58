package bolt

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/server/service"
)

const (
	magic = "\x60\x60\xB0\x17"
	// maxMinorVersion is the latest Bolt 5 that every driver accepts without GQL status objects.
	majorVersion, maxMinorVersion = 5, 4
	// A client that has not authenticated gets little memory.
	maxLoginMessageBytes = 16 << 10
)

// negotiateVersion reads the client's four proposals, each a range of minor versions, and replies with the first that is supported.
func negotiateVersion(reader io.Reader, writer io.Writer) (minorVersion byte, ok bool) {
	var handshake [len(magic) + 16]byte
	if _, err := io.ReadFull(reader, handshake[:]); err != nil || string(handshake[:len(magic)]) != magic {
		return 0, false
	}
	var reply [4]byte
	for proposal := range slices.Chunk(handshake[len(magic):], 4) {
		if minorRange, minor, major := proposal[1], proposal[2], proposal[3]; major == majorVersion &&
			int(minor)-int(minorRange) <= maxMinorVersion {
			reply[2], reply[3] = min(minor, maxMinorVersion), major
			break
		}
	}
	_, err := writer.Write(reply[:])
	return reply[2], err == nil && reply[3] != 0
}

// serveConnection runs the protocol on conn, which reader buffers, until either side ends it.
func (s *Server) serveConnection(ctx context.Context, conn net.Conn, reader *bufio.Reader) {
	closeConnection := func() { conn.Close() }
	defer closeConnection()
	limits := s.service.Limits
	loginTimer := time.AfterFunc(limits.LoginTimeout, closeConnection)
	defer loginTimer.Stop()
	minorVersion, ok := negotiateVersion(reader, conn)
	if !ok {
		return
	}
	s.service.Metrics.BoltConnections.Inc()
	defer s.service.Metrics.BoltConnections.Dec()

	in := newInbox(ctx, reader, maxLoginMessageBytes)
	defer in.close()
	session := &session{
		service: s.service, out: &outbox{conn: conn, writeTimeout: limits.LoginTimeout}, minorVersion: minorVersion,
		connectionID: s.newConnectionID(), streams: map[int64]*resultStream{},
	}
	defer session.closeAll()
	defer session.out.flush()
	for hasLoggedIn := false; session.out.err == nil; {
		message, queryCtx, err := in.receive()
		if !s.processMessage(queryCtx, session, message, err, in) {
			return
		}
		if session.isAuthenticated && !hasLoggedIn {
			hasLoggedIn = true
			loginTimer.Stop()
			in.completeLogin(limits, closeConnection)
			session.out.setWriteTimeout(limits.IdleTimeout)
		}
	}
}

// processMessage handles the outcome of one receive, and reports whether the connection stays open.
func (s *Server) processMessage(ctx context.Context, session *session, message []byte, readErr error, in *inbox) (staysOpen bool) {
	if readErr != nil {
		if _, isProtocolError := errors.AsType[*service.Error](readErr); isProtocolError {
			session.sendFailure(readErr)
		}
		return false
	}
	// Drain must wait for the response to be written, not only for the query to end.
	defer s.service.ExtendWork()()
	var bug error
	defer func() {
		if bug != nil {
			s.service.Logger.Error("internal error", "error", bug)
		}
	}()
	defer errs.Recover(&bug)
	request, err := session.decodeRequest(message)
	if err != nil {
		session.sendFailure(service.NewError(service.CodeInvalidRequest, "%v", err))
		return false
	}
	staysOpen = session.handleRequest(ctx, request)
	if !in.hasPendingInput() {
		session.out.flush()
	}
	return staysOpen
}
