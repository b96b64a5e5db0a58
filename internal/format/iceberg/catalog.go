package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
)

// Catalog is an Iceberg REST catalog. Its secrets are not part of a graph file.
type Catalog struct {
	// URI is the catalog's base URL, without /v1.
	URI string `yaml:"uri"`
	// Warehouse selects one of the catalog's warehouses.
	Warehouse string `yaml:"warehouse"`
	// Scope is the OAuth2 scope that is requested with Credential. It defaults to "catalog".
	Scope string `yaml:"scope"`
	// Token is a bearer token. It defaults to the environment variable QUIVER_CATALOG_TOKEN.
	Token string `yaml:"-"`
	// Credential is an OAuth2 client's "id:secret", which is exchanged for a token. It defaults to QUIVER_CATALOG_CREDENTIAL.
	Credential string `yaml:"-"`
}

// catalogClient follows no redirect, so secrets reach only the configured host.
var catalogClient = &http.Client{
	Timeout:       time.Minute,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Validate returns an errs.Config error unless c is zero or has a valid URI.
func (c Catalog) Validate() error {
	uri, err := url.Parse(c.URI)
	if c != (Catalog{}) && (err != nil || uri.User != nil || uri.Host == "" || uri.Scheme != "http" && uri.Scheme != "https") {
		return errs.New(errs.Config, "catalog needs a uri of the form https://host[:port][/path], without credentials")
	}
	return nil
}

// loadMetadata returns the current metadata of the table called name, which is namespace.table.
func (c Catalog) loadMetadata(ctx context.Context, name string) ([]byte, error) {
	defer parallel.ReleaseSlot(ctx)()
	levels := strings.Split(name, ".")
	if len(levels) < 2 {
		return nil, errs.New(errs.Config, "with a catalog, source must be namespace.table, not %q", name)
	}
	if c.Token == "" && c.Credential == "" {
		c.Token, c.Credential = os.Getenv("QUIVER_CATALOG_TOKEN"), os.Getenv("QUIVER_CATALOG_CREDENTIAL")
	}
	if c.Token == "" && c.Credential != "" {
		id, secret, _ := strings.Cut(c.Credential, ":")
		form := url.Values{"grant_type": {"client_credentials"}, "client_id": {id}, "client_secret": {secret},
			"scope": {cmp.Or(c.Scope, "catalog")}}
		var grant struct {
			AccessToken string `json:"access_token"`
		}
		if err := c.sendRequest(ctx, "oauth/tokens", form, &grant); err != nil {
			return nil, err
		}
		c.Token = grant.AccessToken
	}
	var config struct{ Defaults, Overrides struct{ Prefix string } }
	resource := "config"
	if c.Warehouse != "" {
		resource += "?warehouse=" + url.QueryEscape(c.Warehouse)
	}
	if err := c.sendRequest(ctx, resource, nil, &config); err != nil {
		return nil, err
	}
	last := len(levels) - 1
	resource = "namespaces/" + url.PathEscape(strings.Join(levels[:last], "\x1f")) + "/tables/" + url.PathEscape(levels[last])
	if prefix := strings.Trim(cmp.Or(config.Overrides.Prefix, config.Defaults.Prefix), "/"); prefix != "" {
		resource = prefix + "/" + resource
	}
	var loaded struct{ Metadata json.RawMessage }
	err := c.sendRequest(ctx, resource, nil, &loaded)
	return loaded.Metadata, err
}

// sendRequest gets resource, or posts form to it, and decodes the JSON response into target.
// An error omits the response's body, which may echo a secret.
func (c Catalog) sendRequest(ctx context.Context, resource string, form url.Values, target any) error {
	method, address := http.MethodGet, strings.TrimRight(c.URI, "/")+"/v1/"+resource
	if form != nil {
		method = http.MethodPost
	}
	newError := func(reason error) error {
		return cmp.Or(errs.CheckCanceled(ctx), errs.New(errs.Data, "the catalog request %s %s failed: %v", method, address, reason))
	}
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(form.Encode()))
	if err != nil {
		return newError(err)
	}
	if form != nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	} else if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	response, err := catalogClient.Do(request)
	if err != nil {
		return newError(errors.Unwrap(err))
	}
	defer response.Body.Close()
	switch status := http.StatusText(response.StatusCode); response.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return newError(errors.New(status + "; check QUIVER_CATALOG_TOKEN or QUIVER_CATALOG_CREDENTIAL"))
	default:
		return newError(errors.New(cmp.Or(status, "unknown HTTP status")))
	}
	body, err := readLimited(response.Body)
	if err == nil {
		err = json.Unmarshal(body, target)
	}
	if err != nil {
		return newError(err)
	}
	return nil
}
