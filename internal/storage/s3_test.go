package storage

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7/pkg/signer"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

const (
	objectText = "the quick brown fox jumps over the lazy dog"
	objectPath = "s3://bucket/object"
)

var mockCredentials = Options{AccessKey: "mock-access", SecretKey: "mock-secret", SessionToken: "mock/token="}

// isolateAWSSettings hides the AWS settings of the environment, and returns the directory of the profile files.
func isolateAWSSettings(t *testing.T) string {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv(instanceMetadataVariable, "")
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://127.0.0.1:1") // no test may reach the real service
	dir := t.TempDir()
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(dir, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(dir, "credentials"))
	return dir
}

func serveObject(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", `"1"`)
	http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(objectText))
}

// newMockStore returns a store whose server passes its first faultCount requests to faultyHandler, and a count of all requests.
func newMockStore(t *testing.T, options Options, faultCount int32, faultyHandler http.HandlerFunc) (*Store, *atomic.Int32) {
	isolateAWSSettings(t)
	requestCount := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requestCount.Add(1) <= faultCount {
			faultyHandler(w, r)
		} else {
			serveObject(w, r)
		}
	}))
	t.Cleanup(server.Close)
	options.Endpoint = server.URL + options.Endpoint
	s := New(options)
	t.Cleanup(s.Close)
	client, err := s.getS3Client()
	must.Succeed(t, err)
	client.initialBackoff = time.Millisecond
	return s, requestCount
}

// shortenIdleTimeout is only for stores whose server stalls: on a loaded machine, any other response can also exceed the timeout.
func shortenIdleTimeout(t *testing.T, s *Store, timeout time.Duration) {
	client, err := s.getS3Client()
	must.Succeed(t, err)
	client.idleTimeout = timeout
}

func readMiddle(ctx context.Context, s *Store) error {
	f, err := s.Open(ctx, Info{Path: objectPath, Size: int64(len(objectText)), Stamp: "1"})
	if err != nil {
		return err
	}
	got := make([]byte, 30)
	if err := f.ReadAt(ctx, got, 4); err != nil || string(got) == objectText[4:34] {
		return err
	}
	return fmt.Errorf("read the wrong bytes: %q", got)
}

// truncatingWriter writes two bytes of a response body, calls afterWrite, and aborts.
type truncatingWriter struct {
	http.ResponseWriter
	afterWrite func()
}

func (c truncatingWriter) Write(p []byte) (int, error) {
	_, _ = c.ResponseWriter.Write(p[:2])
	c.ResponseWriter.(http.Flusher).Flush()
	c.afterWrite()
	panic(http.ErrAbortHandler)
}

// newErrorHandler responds with an error that echoes the credentials, as some servers do.
func newErrorHandler(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>Refused</Code><Message>%s %s</Message></Error>",
			r.Header.Get("Authorization"), r.Header.Get("X-Amz-Security-Token"))
	}
}

func blockUntilCanceled(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestBadResponsesAreRetriedThenReported(t *testing.T) {
	for name, faultyHandler := range map[string]http.HandlerFunc{
		"failing":      newErrorHandler(http.StatusServiceUnavailable),
		"throttled":    newErrorHandler(http.StatusTooManyRequests),
		"unresponsive": blockUntilCanceled,
		"aborted":      func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"truncated":    func(w http.ResponseWriter, r *http.Request) { serveObject(truncatingWriter{w, func() {}}, r) },
		"stalled": func(w http.ResponseWriter, r *http.Request) {
			serveObject(truncatingWriter{w, func() { blockUntilCanceled(w, r) }}, r)
		},
		"range ignored": func(w http.ResponseWriter, r *http.Request) { r.Header.Del("Range"); serveObject(w, r) },
	} {
		t.Run(name, func(t *testing.T) {
			stalls := name == "unresponsive" || name == "stalled"
			s, _ := newMockStore(t, mockCredentials, 1, faultyHandler)
			if stalls {
				shortenIdleTimeout(t, s, time.Second)
			}
			must.Succeed(t, readMiddle(t.Context(), s))
			s, _ = newMockStore(t, mockCredentials, 1000, faultyHandler)
			if stalls {
				shortenIdleTimeout(t, s, 50*time.Millisecond)
			}
			err := readMiddle(t.Context(), s)
			if assertError(t, err, errs.Data, objectPath+" after 4 attempts"); strings.Contains(fmt.Sprint(err), "mock") {
				t.Errorf("the error shows credentials: %v", err)
			}
		})
	}
}

func TestRejectionsAreNotRetried(t *testing.T) {
	for _, c := range []struct {
		keys     Options
		status   int
		kind     errs.Kind
		expected string
	}{
		{mockCredentials, http.StatusForbidden, errs.Data, "[hidden]"},
		{Options{}, http.StatusForbidden, errs.Data, "no credentials were found"},
		{mockCredentials, http.StatusNotFound, errs.Stale, "refresh"},
		{mockCredentials, http.StatusPreconditionFailed, errs.Stale, "refresh"},
	} {
		s, requestCount := newMockStore(t, c.keys, 1000, newErrorHandler(c.status))
		err := readMiddle(t.Context(), s)
		if assertError(t, err, c.kind, c.expected); requestCount.Load() != 1 || strings.Contains(fmt.Sprint(err), "mock") {
			t.Errorf("status %d took %d requests and returned %v", c.status, requestCount.Load(), err)
		}
	}
}

func TestListTimeoutIsAnError(t *testing.T) {
	s, _ := newMockStore(t, mockCredentials, 1000, blockUntilCanceled)
	shortenIdleTimeout(t, s, 50*time.Millisecond)
	_, err := s.List(t.Context(), "s3://bucket/directory", false)
	assertError(t, err, errs.Data, "no response")
}

func TestCancelEndsARequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s, _ := newMockStore(t, mockCredentials, 1000, func(w http.ResponseWriter, r *http.Request) { cancel(); blockUntilCanceled(w, r) })
	assertError(t, readMiddle(ctx, s), errs.Canceled, "canceled")
}

func TestSettingsPrecedence(t *testing.T) {
	dir := isolateAWSSettings(t)
	assertResolved := func(options, expected Options) {
		t.Helper()
		if got, err := resolveOptions(options); err != nil || got != expected {
			t.Errorf("got %v (%v), expected %v", got, err, expected)
		}
	}
	assertResolved(Options{}, Options{})
	createFile(t, filepath.Join(dir, "credentials"),
		"[default]\naws_access_key_id = d\naws_secret_access_key = d#2\n[work]\naws_access_key_id=w\naws_secret_access_key=w2\n")
	createFile(t, filepath.Join(dir, "config"),
		"[profile work]\nregion = eu-west-1\nendpoint_url = http://127.0.0.1:1\ns3 =\n  addressing_style = path\n")
	assertResolved(Options{}, Options{AccessKey: "d", SecretKey: "d#2"})
	t.Setenv("AWS_ACCESS_KEY_ID", "e")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "e2")
	t.Setenv("AWS_SESSION_TOKEN", "e3")
	assertResolved(Options{}, Options{AccessKey: "e", SecretKey: "e2", SessionToken: "e3"})
	assertResolved(Options{AccessKey: "o", SecretKey: "o2"}, Options{AccessKey: "o", SecretKey: "o2"})
	assertResolved(Options{Profile: "work"},
		Options{Profile: "work", AccessKey: "w", SecretKey: "w2", Region: "eu-west-1", Endpoint: "http://127.0.0.1:1"})

	_, err := resolveOptions(Options{Profile: "absent"})
	assertError(t, err, errs.Config, `"absent"`)
	_, err = resolveOptions(Options{AccessKey: "alone"})
	assertError(t, err, errs.Config, "both")
}

func TestCredentialsInURLAreRejectedAndRedacted(t *testing.T) {
	s, _ := newMockStore(t, Options{}, 0, nil)
	_, pathErr := s.Stat(t.Context(), "s3://user:hunter2@bucket/key")
	_, endpointErr := newS3Client(Options{Endpoint: "http://user:hunter2@127.0.0.1:1"})
	for _, err := range []error{pathErr, endpointErr} {
		if assertError(t, err, errs.Config, "must have the form"); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the error shows credentials: %v", err)
		}
	}
}

func TestProfileSyntax(t *testing.T) {
	dir := isolateAWSSettings(t)
	createFile(t, filepath.Join(dir, "credentials"), "[my work]\r\nAWS_ACCESS_KEY_ID=w\r\nAws_Secret_Access_Key = w2\r\n")
	createFile(t, filepath.Join(dir, "config"),
		"[profile  \"my work\"]\nREGION = eu-west-1\nservices = local\n\n[services local]\ns3 =\n  endpoint_url = http://127.0.0.1:1\n")
	expected := Options{Profile: "my work", AccessKey: "w", SecretKey: "w2", Region: "eu-west-1", Endpoint: "http://127.0.0.1:1"}
	if got, err := resolveOptions(Options{Profile: "my work"}); err != nil || got != expected {
		t.Errorf("got %v (%v), expected %v", got, err, expected)
	}
	createFile(t, filepath.Join(dir, "config"), "[default hunter2\n")
	_, err := resolveOptions(Options{})
	if assertError(t, err, errs.Config, "not in INI format"); strings.Contains(fmt.Sprint(err), "hunter2") {
		t.Errorf("the error quotes the file: %v", err)
	}
}

func TestRegionRedirect(t *testing.T) {
	redirect := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		w.WriteHeader(http.StatusMovedPermanently)
	}
	s, requestCount := newMockStore(t, mockCredentials, 1000, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
			serveObject(w, r)
		} else {
			redirect(w, r)
		}
	})
	_, err := s.Stat(t.Context(), objectPath)
	must.Succeed(t, err)
	if must.Succeed(t, readMiddle(t.Context(), s)); requestCount.Load() != 3 {
		t.Errorf("sent %d requests, expected 3, of which only the first is redirected", requestCount.Load())
	}
	s, _ = newMockStore(t, mockCredentials, 1000, redirect)
	assertError(t, readMiddle(t.Context(), s), errs.Data, `region "eu-west-1"`)
}

func TestRejectedHeadRequest(t *testing.T) {
	s, _ := newMockStore(t, mockCredentials, 1000, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("prefix") == "table/" {
			fmt.Fprint(w, "<ListBucketResult><Contents><Key>table/a</Key><Size>1</Size></Contents></ListBucketResult>")
			return
		}
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, "<Error><Code>ExpiredToken</Code><Message>The token has expired.</Message></Error>")
	})
	if info, err := s.Stat(t.Context(), "s3://bucket/table"); err != nil || !info.IsDir {
		t.Errorf("got %v (%v), expected a directory", info, err)
	}
	_, err := s.Stat(t.Context(), objectPath)
	assertError(t, err, errs.Data, "has expired")
}

func TestEndpointPathIsSigned(t *testing.T) {
	o := mockCredentials
	o.Endpoint = "/storage/v1/"
	s, _ := newMockStore(t, o, 1000, func(w http.ResponseWriter, r *http.Request) {
		received := r.Clone(r.Context())
		received.Header.Del("Accept-Encoding")
		expected := signer.SignV4(*received, o.AccessKey, o.SecretKey, o.SessionToken, "us-east-1").Header
		switch {
		case expected.Get("X-Amz-Date") != r.Header.Get("X-Amz-Date"): // the clock advanced, so request a retry
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path != "/storage/v1/bucket/object" || expected.Get("Authorization") != r.Header.Get("Authorization"):
			w.WriteHeader(http.StatusForbidden)
		default:
			w.Header().Set("Expires", "0")
			serveObject(w, r)
		}
	})
	must.Succeed(t, readMiddle(t.Context(), s))
}
