package httpapi

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/quivergraph/quiver/internal/server/service"
)

const (
	typedMediaType = "application/vnd.neo4j.query"
	arrowMediaType = "application/vnd.apache.arrow.stream"
	flushBytes     = 64 << 10
)

// queryBody is the body of a Query API request.
type queryBody struct {
	Statement        string         `json:"statement"`
	Parameters       map[string]any `json:"parameters"`
	MaxExecutionTime float64        `json:"maxExecutionTime"` // in seconds
	// MaxRows, if positive, ends a JSON result after that many rows. It is not part of Neo4j's API.
	MaxRows int `json:"maxRows"`
}

// readBody decodes the request. An empty body is a request with no statement.
func (h *handler) readBody(request *http.Request) (body queryBody, err error) {
	decoder := json.NewDecoder(request.Body)
	decoder.UseNumber()
	if err := decoder.Decode(&body); err != nil && !errors.Is(err, io.EOF) {
		if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return body, service.NewError(service.CodeInvalidRequest, "the request body exceeds the limit of %d bytes", tooLarge.Limit)
		}
		return body, service.NewError(service.CodeInvalidRequest, `the request body is not {"statement": ..., "parameters": ...}: %v`, err)
	}
	// The server detects a disconnect, and so cancels the query, only once the body is at its end.
	if _, err := io.Copy(io.Discard, request.Body); err != nil {
		return body, service.NewError(service.CodeInvalidRequest, "cannot read the request body: %v", err)
	}
	if strings.HasPrefix(request.Header.Get("Content-Type"), typedMediaType) {
		err = h.convertTypedEntries(request.Context(), body.Parameters)
	}
	return body, err
}

func (h *handler) serveQuery(w http.ResponseWriter, request *http.Request) error {
	body, err := h.readBody(request)
	if err != nil {
		return err
	}
	return h.runStatement(w, request, body, nil, map[string]any{"bookmarks": []string{}})
}

// runStatement streams the result of body's statement, followed in JSON by the fields of trailer.
// It returns an error only if it has written nothing.
func (h *handler) runStatement(
	w http.ResponseWriter, request *http.Request, body queryBody, transaction *service.Transaction, trailer map[string]any,
) error {
	accept := request.Header.Get("Accept")
	isArrow := strings.Contains(accept, arrowMediaType)
	cursor, err := h.service.RunQuery(request.Context(), service.Request{
		Query: body.Statement, Params: body.Parameters, Transaction: transaction, HasNativeTypes: isArrow,
		Timeout: time.Duration(min(max(body.MaxExecutionTime, 0), math.MaxInt32) * float64(time.Second)),
	})
	if err != nil {
		return err
	}
	defer cursor.Close()
	if isArrow && cursor.Plan == nil {
		writeArrowStream(w, cursor)
		return nil
	}
	encoder := &valueEncoder{isTyped: strings.Contains(accept, typedMediaType)}
	if w.Header().Set("Content-Type", "application/json"); encoder.isTyped {
		w.Header().Set("Content-Type", typedMediaType)
	}
	w.WriteHeader(http.StatusAccepted)
	h.writeJSONResult(w, cursor, encoder, body.MaxRows, trailer)
	return nil
}

func (h *handler) writeJSONResult(w io.Writer, cursor *service.Cursor, encoder *valueEncoder, maxRows int, trailer map[string]any) {
	encoder.appendText(`{"data":{"fields":`)
	encoder.appendPlain(cursor.Columns)
	encoder.appendText(`,"values":[`)
	rowCount := 0
	for row, err := range cursor.Rows() {
		if err != nil {
			trailer["errors"] = []*service.Error{h.service.ConvertError(err)}
			break
		} else if maxRows > 0 && rowCount == maxRows {
			trailer["truncated"] = true
			break
		}
		if rowCount++; rowCount > 1 {
			encoder.appendText(",")
		}
		if encoder.appendItems(row); len(encoder.buffer) >= flushBytes {
			if _, err := w.Write(encoder.buffer); err != nil {
				return
			}
			encoder.buffer = encoder.buffer[:0]
		}
	}
	if len(cursor.Notices) > 0 {
		trailer["notifications"] = service.FormatNotifications(cursor.Notices)
	}
	if plan := cursor.Plan; plan != nil && plan.IsProfile {
		trailer["profiledQueryPlan"] = plan.FormatTree("arguments", "records")
	} else if plan != nil {
		trailer["queryPlan"] = plan.FormatTree("arguments", "records")
	}
	encoder.appendText("]},")
	fields, _ := json.Marshal(trailer) // plain maps, lists and strings, and never empty
	_, _ = w.Write(append(encoder.buffer, fields[1:]...))
}

// writeArrowStream aborts the connection on an error, since an Arrow stream that merely ends looks complete.
func writeArrowStream(w http.ResponseWriter, cursor *service.Cursor) {
	w.Header().Set("Content-Type", arrowMediaType)
	writer := ipc.NewWriter(w, ipc.WithSchema(cursor.Schema()))
	for {
		batch, err := cursor.NextBatch()
		if batch != nil {
			err = writer.Write(batch)
		} else if err == nil {
			err = writer.Close()
		}
		if err != nil {
			panic(http.ErrAbortHandler)
		} else if batch == nil {
			return
		}
	}
}
