package httpapi

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/server/service"
)

// temporalConstructors maps the temporal types of typed JSON to the Cypher functions that parse their text.
var temporalConstructors = map[string]string{
	"Date": "date", "Time": "time", "LocalTime": "localtime", "LocalDateTime": "localdatetime",
	"OffsetDateTime": "datetime", "ZonedDateTime": "datetime", "Duration": "duration",
}

// convertTypedEntries replaces each typed JSON value in entries by a parameter value.
func (h *handler) convertTypedEntries(ctx context.Context, entries map[string]any) (err error) {
	for key, entry := range entries {
		if entries[key], err = h.convertTypedValue(ctx, entry); err != nil {
			return service.NewError(service.CodeInvalidRequest, "parameter %.100q: %v", key, err)
		}
	}
	return nil
}

func (h *handler) convertTypedValue(ctx context.Context, typed any) (_ any, err error) {
	fields, _ := typed.(map[string]any)
	typeName, _ := fields["$type"].(string)
	switch content := fields["_value"].(type) {
	case nil:
		if typeName == "Null" {
			return nil, nil
		}
	case bool:
		return content, nil
	case map[string]any:
		return content, h.convertTypedEntries(ctx, content)
	case []any:
		for i := 0; i < len(content) && err == nil; i++ {
			content[i], err = h.convertTypedValue(ctx, content[i])
		}
		return content, err
	case string:
		switch typeName {
		case "String":
			return content, nil
		case "Boolean":
			return strconv.ParseBool(content)
		case "Integer":
			return strconv.ParseInt(content, 10, 64)
		case "Float":
			return strconv.ParseFloat(content, 64)
		case "Point":
			var p quiver.Point
			if _, err = fmt.Sscanf(content, point3DFormat, &p.SRID, &p.X, &p.Y, &p.Z); err != nil {
				_, err = fmt.Sscanf(content, point2DFormat, &p.SRID, &p.X, &p.Y)
			}
			return p, err
		case "Base64":
			return base64.StdEncoding.DecodeString(content)
		}
		if constructor := temporalConstructors[typeName]; constructor != "" {
			return h.callConstructor(ctx, constructor, content)
		}
	}
	return nil, errors.New(`expected typed JSON of a supported type, such as {"$type": "Integer", "_value": "7"}`)
}

func (h *handler) callConstructor(ctx context.Context, constructor, text string) (any, error) {
	result, err := h.service.Engine.Query(ctx, "RETURN "+constructor+"($text)", quiver.Params{"text": text})
	if err != nil {
		return nil, err
	}
	rows, err := result.Collect()
	if err != nil {
		return nil, err
	}
	return rows[0][0], nil
}
