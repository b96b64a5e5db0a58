package storage

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// A provider that ignores its mock's endpoint fails before it resolves any name.
func init() {
	providerClient = providerClient.WithTransportOptions(func(transport *http.Transport) {
		transport.Proxy = func(r *http.Request) (*url.URL, error) {
			if r.URL.Hostname() != "127.0.0.1" {
				return nil, fmt.Errorf("a test may not connect to %s", r.URL.Host)
			}
			return nil, nil
		}
	})
}

// mockAWS is one loopback server that plays S3 and every credential service. Each service issues keys that start with its name.
type mockAWS struct {
	url, directory                     string
	lifetime                           time.Duration
	isFailing                          atomic.Bool
	issueCount, metadataCount, s3Count atomic.Int32
	authorization                      atomic.Value // of the last request to S3
}

func startMockAWS(t *testing.T, lifetime time.Duration) *mockAWS {
	m := &mockAWS{directory: isolateAWSSettings(t), lifetime: lifetime}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	for _, service := range []string{"S3", "STS", "SSO", "SSO_OIDC"} {
		t.Setenv("AWS_ENDPOINT_URL_"+service, m.url)
	}
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", m.url)
	t.Setenv("HOME", m.directory)
	t.Setenv("USERPROFILE", m.directory)
	return m
}

func (m *mockAWS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	expiration := time.Now().Add(m.lifetime).UTC()
	issue := func(format, service string, expiration any) {
		fmt.Fprintf(w, format, fmt.Sprint(service, m.issueCount.Add(1)), expiration)
	}
	const roleJSON = `{"Code":"Success","AccessKeyId":"%s","SecretAccessKey":"secret","Token":"session","Expiration":"%s"}`
	if strings.HasPrefix(r.URL.Path, "/latest/") {
		m.metadataCount.Add(1)
	}
	switch action := r.PostFormValue("Action"); {
	case r.URL.Path == "/bucket/object":
		m.s3Count.Add(1)
		if m.authorization.Store(r.Header.Get("Authorization")); r.Header.Get("Authorization") == "" {
			w.WriteHeader(http.StatusForbidden)
		} else {
			serveObject(w, r)
		}
	case m.isFailing.Load():
		w.WriteHeader(http.StatusForbidden)
	case action != "":
		issue("<R><"+action+"Result><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>"+
			"<SessionToken>session</SessionToken><Expiration>%s</Expiration></Credentials></"+action+"Result></R>",
			action, expiration.Format(time.RFC3339))
	case r.URL.Path == "/federation/credentials":
		issue(`{"roleCredentials":{"accessKeyId":"%s","secretAccessKey":"secret","sessionToken":"session","expiration":%d}}`,
			"sso", expiration.UnixMilli())
	case r.URL.Path == "/container":
		issue(roleJSON, "container", expiration.Format(time.RFC3339))
	case strings.HasSuffix(r.URL.Path, "/security-credentials/role"):
		issue(roleJSON, "instance", expiration.Format(time.RFC3339))
	default: // a metadata token, or the list of roles
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
		fmt.Fprint(w, "role")
	}
}

func (m *mockAWS) writeFile(t *testing.T, name, content string) string {
	must.WriteFile(t, filepath.Join(m.directory, name), content)
	return filepath.Join(m.directory, name)
}

func (m *mockAWS) checkRead(t *testing.T, s *Store, expectedKey string) {
	t.Helper()
	must.Succeed(t, readMiddle(t.Context(), s))
	if got := m.authorization.Load().(string); !strings.Contains(got, "Credential="+expectedKey+"/") {
		t.Errorf("the request has the authorization %q, expected the key %s", got, expectedKey)
	}
}

func TestProvidersAreCachedRenewedAndReported(t *testing.T) {
	const role = "arn:aws:iam::123456789012:role/reader"
	for service, configure := range map[string]func(*testing.T, *mockAWS){
		"container": func(t *testing.T, m *mockAWS) { t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", m.url+"/container") },
		"instance":  func(t *testing.T, _ *mockAWS) { t.Setenv(instanceMetadataVariable, "true") },
		"AssumeRoleWithWebIdentity": func(t *testing.T, m *mockAWS) {
			t.Setenv("AWS_ROLE_ARN", role)
			t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", m.writeFile(t, "token", "identity"))
		},
		"AssumeRole": func(t *testing.T, m *mockAWS) {
			m.writeFile(t, "config", "[default]\nrole_arn = "+role+"\nsource_profile = default\naws_access_key_id = a\naws_secret_access_key = b\n")
		},
		"sso": func(t *testing.T, m *mockAWS) {
			m.writeFile(t, "config", "[default]\nsso_start_url = start\nsso_region = eu-west-1\nsso_account_id = 1\nsso_role_name = r\n")
			m.writeFile(t, fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte("start"))),
				`{"accessToken":"t","expiresAt":"2999-01-01T00:00:00Z"}`)
		},
	} {
		t.Run(service, func(t *testing.T) {
			for lifetime, secondKey := range map[time.Duration]string{time.Hour: "1", renewalMargin / 2: "2"} {
				m := startMockAWS(t, lifetime)
				configure(t, m)
				s := New(Options{})
				m.checkRead(t, s, service+"1")
				m.checkRead(t, s, service+secondKey)
				s.Close()
				m.isFailing.Store(true)
				assertError(t, readMiddle(t.Context(), New(Options{})), errs.Data, "cannot obtain AWS credentials")
				must.Equal(t, "requests to S3", m.s3Count.Load(), int32(2))
				must.Equal(t, "use of the metadata service", m.metadataCount.Load() > 0, service == "instance")
			}
		})
	}
}

func TestCredentialProcess(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the command is cat")
	}
	m := startMockAWS(t, time.Hour)
	m.writeFile(t, "config", "[default]\ncredential_process = cat "+m.writeFile(t, "output",
		`{"Version":1,"AccessKeyId":"p","SecretAccessKey":"s"}`))
	m.checkRead(t, New(Options{}), "p")
	m.writeFile(t, "output", `{"SecretAccessKey":"leaked"`)
	if text := fmt.Sprint(readMiddle(t.Context(), New(Options{}))); !strings.Contains(text, "credential_process") ||
		strings.Contains(text, "leaked") {
		t.Errorf("got %s", text)
	}
}

func TestInstanceMetadataNeedsItsSetting(t *testing.T) {
	m := startMockAWS(t, time.Hour)
	assertError(t, readMiddle(t.Context(), New(Options{})), errs.Data, instanceMetadataVariable)
	m.writeFile(t, "config", "[default]\nrole_arn = arn:aws:iam::123456789012:role/reader\ncredential_source = Ec2InstanceMetadata\n")
	assertError(t, readMiddle(t.Context(), New(Options{})), errs.Data, instanceMetadataVariable)
	must.Equal(t, "requests to the metadata service", m.metadataCount.Load(), int32(0))
	m.checkRead(t, New(Options{InstanceMetadata: true}), "AssumeRole2")
}
