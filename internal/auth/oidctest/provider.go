// Package oidctest starts a real OpenID Connect provider for a test: zitadel's
// example provider, on a loopback port, issuing JWT access tokens.
//
// A browser signs in on its form, whose inputs are #username and #password, with
// the name of a user and Password. The client is public and must use PKCE.
package oidctest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/zitadel/oidc/v3/example/server/exampleop"
	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/op"
	"golang.org/x/oauth2"
)

const (
	ClientID   = "linkraft-console" // the one registered client
	Audience   = ClientID           // of its access tokens
	RolesClaim = "groups"           // lists a user's groups
	Password   = "open sesame"      // of every user

	// Any port will do in a loopback redirect address (RFC 8252, section 7.3).
	callbackURL = "http://127.0.0.1/console/"
)

// Provider is a running provider.
type Provider struct {
	Issuer string

	backend  *backend
	down     atomic.Bool
	requests atomic.Int64
}

// Start runs a provider until the test ends. Users maps each name, which is
// also the subject, to that user's groups. The client may redirect to /console/
// on any loopback port, and to the given addresses.
func Start(t testing.TB, users map[string][]string, redirectURLs ...string) *Provider {
	t.Helper()
	client := storage.NativeClient(ClientID, append(redirectURLs, callbackURL)...)
	p := &Provider{backend: &backend{
		Storage: storage.NewStorageWithClients(directory(users), map[string]*storage.Client{ClientID: client}),
		groups:  users,
	}}
	p.RotateKey(t)
	server := httptest.NewUnstartedServer(nil)
	p.Issuer = "http://" + server.Listener.Addr().String()
	// The example logs every request, through the default logger that it sets here.
	routes := exampleop.SetupServer(p.Issuer, p.backend, slog.New(slog.DiscardHandler), false)
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.requests.Add(1)
		if p.down.Load() {
			panic(http.ErrAbortHandler)
		}
		routes.ServeHTTP(w, r)
	})
	server.Start()
	t.Cleanup(server.Close)
	return p
}

// SetDown makes the provider drop every connection, or answer again.
func (p *Provider) SetDown(down bool) { p.down.Store(down) }

// Requests counts the requests that have reached the provider.
func (p *Provider) Requests() int { return int(p.requests.Load()) }

// RotateKey replaces the signing key. The old one is no longer published.
func (p *Provider) RotateKey(t testing.TB) {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	p.backend.mu.Lock()
	defer p.backend.mu.Unlock()
	p.backend.key = key{id: rand.Text(), material: private}
}

// AccessToken signs a user in, by the authorization code flow, and returns the token.
func (p *Provider) AccessToken(t testing.TB, user string) string {
	t.Helper()
	config := oauth2.Config{
		ClientID: ClientID, RedirectURL: callbackURL, Scopes: []string{"openid"},
		Endpoint: oauth2.Endpoint{AuthURL: p.Issuer + "/auth", TokenURL: p.Issuer + "/oauth/token", AuthStyle: oauth2.AuthStyleInParams},
	}
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	redirect := func(response *http.Response, err error) *url.URL {
		if err != nil {
			t.Fatalf("sign in as %s: %v", user, err)
		}
		defer response.Body.Close()
		location, err := response.Location()
		if err != nil {
			t.Fatalf("sign in as %s: %s answered %s", user, response.Request.URL.Path, response.Status)
		}
		return location
	}
	verifier := oauth2.GenerateVerifier()
	form := redirect(browser.Get(config.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier))))
	consent := redirect(browser.PostForm(p.Issuer+"/login/username",
		url.Values{"id": {form.Query().Get("authRequestID")}, "username": {user}, "password": {Password}}))
	callback := redirect(browser.Get(consent.String()))
	token, err := config.Exchange(t.Context(), callback.Query().Get("code"), oauth2.VerifierOption(verifier))
	if err != nil {
		t.Fatalf("sign in as %s: %v", user, err)
	}
	return token.AccessToken
}

// Sign signs any claims with the current key, for tokens that no sign-in yields.
func (p *Provider) Sign(t testing.TB, claims map[string]any) string {
	t.Helper()
	return sign(t, p.backend.currentKey(), claims)
}

// SignUnnamed is Sign without the key's id, which a provider with one key may leave out.
func (p *Provider) SignUnnamed(t testing.TB, claims map[string]any) string {
	t.Helper()
	return sign(t, key{material: p.backend.currentKey().material}, claims)
}

func sign(t testing.TB, current key, claims map[string]any) string {
	t.Helper()
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: jose.JSONWebKey{Key: current.material, KeyID: current.id}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	payload, err := json.Marshal(claims)
	if err != nil {
		t.Fatal(err)
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		t.Fatal(err)
	}
	token, err := signed.CompactSerialize()
	if err != nil {
		t.Fatal(err)
	}
	return token
}

// backend gives the example's storage JWT access tokens, groups and a key that can change.
type backend struct {
	*storage.Storage
	groups map[string][]string

	mu  sync.Mutex
	key key
}

func (b *backend) currentKey() key {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.key
}

func (b *backend) SigningKey(context.Context) (op.SigningKey, error) { return b.currentKey(), nil }

func (b *backend) SignatureAlgorithms(context.Context) ([]jose.SignatureAlgorithm, error) {
	return []jose.SignatureAlgorithm{jose.ES256}, nil
}

func (b *backend) KeySet(context.Context) ([]op.Key, error) {
	current := b.currentKey()
	return []op.Key{key{id: current.id, material: current.material.(*ecdsa.PrivateKey).Public()}}, nil
}

func (b *backend) GetClientByClientID(ctx context.Context, id string) (op.Client, error) {
	client, err := b.Storage.GetClientByClientID(ctx, id)
	if err != nil {
		return nil, err
	}
	return jwtClient{client}, nil
}

func (b *backend) GetPrivateClaimsFromScopes(_ context.Context, user, _ string, _ []string) (map[string]any, error) {
	return map[string]any{RolesClaim: b.groups[user]}, nil
}

type jwtClient struct{ op.Client }

func (jwtClient) AccessTokenType() op.AccessTokenType { return op.AccessTokenTypeJWT }

// key is the private or the public half of a signing key.
type key struct {
	id       string
	material any
}

func (k key) ID() string                                { return k.id }
func (k key) Key() any                                  { return k.material }
func (key) Use() string                                 { return "sig" }
func (key) Algorithm() jose.SignatureAlgorithm          { return jose.ES256 }
func (key) SignatureAlgorithm() jose.SignatureAlgorithm { return jose.ES256 }

type directory map[string][]string

func (d directory) GetUserByID(name string) *storage.User {
	if _, known := d[name]; !known {
		return nil
	}
	return &storage.User{ID: name, Username: name, Password: Password}
}

func (d directory) GetUserByUsername(name string) *storage.User { return d.GetUserByID(name) }
func (directory) ExampleClientID() string                       { return storage.ServiceUserID }
