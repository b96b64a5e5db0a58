package storage

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/signer"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// s3Client sends requests to one endpoint. It is safe for concurrent use.
type s3Client struct {
	endpoint       *url.URL
	transport      *http.Transport
	credentials    *credentialSource
	idleTimeout    time.Duration // how long a request may make no progress
	initialBackoff time.Duration // the delay before the first retry, which doubles for each further one

	defaultCore  *minio.Core
	coreByBucket sync.Map // the *minio.Core of each bucket that is not in the configured region
}

// errInvalidEndpoint omits the endpoint, since a malformed one may contain a password.
var errInvalidEndpoint = errs.New(errs.Config, "the S3 endpoint must have the form https://host[:port][/path] or http://host[:port][/path]")

func newS3Client(options Options) (*s3Client, error) {
	o, err := resolveOptions(options)
	if err != nil {
		return nil, err
	}
	if o.Endpoint == "" {
		o.Endpoint = "s3.amazonaws.com"
	} else {
		o.Region = cmp.Or(o.Region, "us-east-1")
	}
	if !strings.Contains(o.Endpoint, "://") {
		o.Endpoint = "https://" + o.Endpoint
	}
	endpoint, err := url.Parse(o.Endpoint)
	if err != nil || endpoint.User != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errInvalidEndpoint
	}
	endpoint.Path = strings.TrimRight(endpoint.Path, "/")
	c := &s3Client{endpoint: endpoint, idleTimeout: 15 * time.Second, initialBackoff: 100 * time.Millisecond}
	if c.credentials, err = newCredentialSource(o); err != nil {
		return nil, err
	}
	if c.transport, err = minio.DefaultTransport(endpoint.Scheme == "https"); err != nil {
		return nil, errs.New(errs.Config, "cannot create the HTTP transport for S3: %w", err)
	}
	if c.defaultCore, err = c.newCore(o.Region); err != nil {
		return nil, errInvalidEndpoint
	}
	return c, nil
}

// newCore returns a client that signs for region. If region is empty, it asks AWS for each bucket's region.
func (c *s3Client) newCore(region string) (*minio.Core, error) {
	options := &minio.Options{
		Creds:      credentials.New(c.credentials),
		Secure:     c.endpoint.Scheme == "https",
		Region:     region,
		Transport:  endpointTransport{c, region},
		MaxRetries: 1, // s3Object.retryRequest retries, and also covers stalled and truncated bodies
	}
	if c.endpoint.Path != "" {
		options.BucketLookup = minio.BucketLookupPath
	}
	return minio.NewCore(c.endpoint.Host, options)
}

func (c *s3Client) getCore(bucket string) *minio.Core {
	if core, ok := c.coreByBucket.Load(bucket); ok {
		return core.(*minio.Core)
	}
	return c.defaultCore
}

var regionPattern = regexp.MustCompile(`^[\w-]{1,64}$`)

// followRedirect reports whether err names the region of bucket, and if so uses that region for later requests.
// It never follows a Location header, so signed requests go only to the configured endpoint or its AWS regional equivalent.
func (c *s3Client) followRedirect(bucket string, err error) bool {
	response := minio.ToErrorResponse(err)
	if response.StatusCode < http.StatusMultipleChoices || response.StatusCode > http.StatusBadRequest ||
		!regionPattern.MatchString(response.Region) {
		return false
	}
	core, err := c.newCore(response.Region)
	if err == nil {
		c.coreByBucket.Store(bucket, core)
	}
	return err == nil
}

// endpointTransport adds what minio-go lacks: a path in the endpoint, and tolerance of a malformed Expires header.
type endpointTransport struct {
	client *s3Client
	region string
}

func (t endpointTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if endpoint, c := t.client.endpoint, t.client.credentials.current.Load(); endpoint.Path != "" {
		request = request.Clone(request.Context())
		request.URL.Path, request.URL.RawPath = endpoint.Path+request.URL.Path, endpoint.EscapedPath()+request.URL.EscapedPath()
		request = signer.SignV4(*request, c.AccessKeyID, c.SecretAccessKey, c.SessionToken, t.region) // the signature covers the path
	}
	response, err := t.client.transport.RoundTrip(request)
	if err == nil {
		response.Header.Del("Expires") // the uploader may store any text in it
	}
	return response, err
}
