package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quivergraph/quiver"
)

func openTestEngine(t testing.TB, transfers []transfer) *quiver.Engine {
	t.Helper()
	directory := filepath.Join(t.TempDir(), "transfers")
	if err := writeTransfers(directory, transfers); err != nil {
		t.Fatal(err)
	}
	engine, err := openEngine(t.Context(), directory)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { engine.Close() })
	return engine
}

func getRings(handler http.Handler, account any) (status int, body string) {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, fmt.Sprint("/rings/", account), nil))
	return response.Code, strings.TrimSpace(response.Body.String())
}

func TestAnswers(t *testing.T) {
	handler := newHandler(openTestEngine(t, []transfer{{1, 2, newYear, 9.5}, {2, 1, newYear.AddDate(0, 1, 0), 9}}), time.Minute)
	for account, expected := range map[string]string{
		"1": `200 [{"accounts":[1,2,1],"transfers":[{"amount":9.5,"at":"2024-01-01T00:00Z"},{"amount":9.0,"at":"2024-02-01T00:00Z"}]}]`,
		"2": "200 []", "3": "200 []", "x": "400 an account must be an integer",
	} {
		if status, body := getRings(handler, account); fmt.Sprint(status, " ", body) != expected {
			t.Errorf("account %s returns %d %s, expected %s", account, status, body, expected)
		}
	}
}

// countRings follows every transfer later than the last.
func countRings(transfers []transfer, first, at int64, after time.Time, length int) (rings int) {
	if at == first && length >= 2 {
		rings++
	}
	for _, t := range transfers {
		if length < 5 && t.Payer == at && t.At.After(after) {
			rings += countRings(transfers, first, t.Payee, t.At, length+1)
		}
	}
	return rings
}

func TestConcurrentRequestsFindEveryRing(t *testing.T) {
	transfers := generateTransfers(2000)
	handler := newHandler(openTestEngine(t, transfers), time.Minute)
	var requests sync.WaitGroup
	for account := range int64(16) {
		requests.Go(func() {
			var rings []any
			_, body := getRings(handler, account)
			expected := min(countRings(transfers, account, account, time.Time{}, 0), 100)
			if err := json.Unmarshal([]byte(body), &rings); err != nil || len(rings) != expected {
				t.Errorf("account %d has %d rings, expected %d: %v", account, len(rings), expected, err)
			}
		})
	}
	requests.Wait()
}

func TestTimeoutStopsOnlyItsOwnSearch(t *testing.T) {
	transfers := []transfer{{2, 3, newYear, 1}}
	for i := range 2000 { // billions of rings
		transfers = append(transfers, transfer{int64(i % 2), int64(1 - i%2), newYear.Add(time.Duration(i) * time.Second), 1})
	}
	engine := openTestEngine(t, transfers)
	if status, body := getRings(newHandler(engine, 50*time.Millisecond), 0); status != http.StatusGatewayTimeout {
		t.Errorf("the endless search returns %d %.80s", status, body)
	}
	if status, body := getRings(newHandler(engine, time.Minute), 2); status != http.StatusOK {
		t.Errorf("the next search returns %d %s", status, body)
	}
}

func BenchmarkRingsAmongAMillionTransfers(b *testing.B) {
	handler := newHandler(openTestEngine(b, generateTransfers(1_000_000)), time.Minute)
	for i := 0; b.Loop(); i++ {
		if status, body := getRings(handler, i*7919%100_000); status != http.StatusOK {
			b.Fatal(body)
		}
	}
}
