package service

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// loginTokenLifetime bounds how long a one-time token, which appears on a browser's command line, can be redeemed.
const loginTokenLifetime = 2 * time.Minute

type loginToken struct {
	secret string
	expiry time.Time
}

// tokens authenticate the explorer page. A bearer token, unlike a cookie, is never sent to another port of the same host.
type tokens struct {
	session string // valid until the process exits
	login   *atomic.Pointer[loginToken]
}

func newTokens() tokens { return tokens{session: rand.Text(), login: new(atomic.Pointer[loginToken])} }

// equalSecrets compares in constant time. Hashing first hides the length of the secret.
func equalSecrets(a, b string) bool {
	hashA, hashB := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(hashA[:], hashB[:]) == 1
}

func (s *Service) rejectCredentials() error {
	s.Metrics.authenticationFailures.Inc()
	return NewError(CodeUnauthorized, "the user name or the password is wrong; the user is %s", UserName)
}

// CheckPassword returns an error unless user and password are the server's. An empty password never is.
func (s *Service) CheckPassword(user, password string) error {
	if !equalSecrets(password, s.Password) || user != UserName || password == "" {
		return s.rejectCredentials()
	}
	return nil
}

// NewLoginToken returns a token that authenticates one HTTP request. It replaces any earlier one.
func (s *Service) NewLoginToken() string {
	token := &loginToken{rand.Text(), time.Now().Add(loginTokenLifetime)}
	s.tokens.login.Store(token)
	return token.secret
}

// SessionToken returns the bearer token that an authenticated page keeps instead of the password.
func (s *Service) SessionToken() string { return s.tokens.session }

// AuthenticateRequest accepts basic authentication, or a bearer token: the password, the session token or the login token.
func (s *Service) AuthenticateRequest(request *http.Request) error {
	bearer, isBearer := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer ")
	if !isBearer {
		user, password, _ := request.BasicAuth()
		return s.CheckPassword(user, password)
	}
	if equalSecrets(bearer, s.tokens.session) {
		return nil
	}
	login := s.tokens.login.Load()
	if login != nil && equalSecrets(bearer, login.secret) && time.Now().Before(login.expiry) && s.tokens.login.CompareAndSwap(login, nil) {
		return nil
	}
	return s.CheckPassword(UserName, bearer)
}

// CheckHostAndOrigin rejects a request that another web page may have sent, directly or through DNS rebinding.
// Rebinding needs a DNS name, so a Host that is an IP address is safe.
func (s *Service) CheckHostAndOrigin(request *http.Request) error {
	host := strings.ToLower((&url.URL{Host: request.Host}).Hostname())
	if _, err := netip.ParseAddr(host); err != nil && host != "localhost" && !containsFold(s.AllowedHosts, host) {
		return NewError(CodeForbidden, "the host %.100q is not allowed; add it with --allow-host", host)
	}
	origin := request.Header.Get("Origin")
	if origin != "" && origin != "http://"+request.Host && origin != "https://"+request.Host && !containsFold(s.AllowedOrigins, origin) {
		return NewError(CodeForbidden, "the origin %.100q is not allowed; add it with --allow-origin", origin)
	}
	return nil
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
