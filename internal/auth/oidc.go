package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
)

// oidcPrefix starts the subject of every caller that a provider vouches for, so
// that no provider can speak for "admin" or for another local subject.
const oidcPrefix = "oidc:"

const (
	maxAccessTokenBytes = 32 << 10
	maxSubjectBytes     = 255 // OpenID Connect Core, section 2
)

// ErrProviderDown is wrapped when a token cannot be checked because the
// provider's keys are needed and cannot be had. Any other error of Verify means
// that the token is not valid.
var ErrProviderDown = errors.New("the identity provider cannot be reached")

// signatureAlgorithms has no HMAC, with which a public key could pass for a
// shared secret, and no "none".
var signatureAlgorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512,
	jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// OIDCConfig says whose access tokens are accepted and what roles they give.
type OIDCConfig struct {
	Issuer   string // exactly as in the tokens' "iss"
	Audience string // must be among the tokens' "aud"

	// RolesClaim names the claim that lists a caller's groups or roles. If no
	// claim has that very name, its dots lead into nested objects.
	RolesClaim string

	// Roles lists, for each role, the values of RolesClaim that give it.
	// A value that is not listed gives nothing, whatever it is called.
	Roles map[string][]string

	Logger *slog.Logger // may be nil
}

// Identity is what a valid access token says of its bearer.
type Identity struct {
	Subject   string // "oidc:" and the provider's own
	Roles     []string
	ExpiresAt time.Time
}

// OIDC checks the JWT access tokens of one provider.
type OIDC struct {
	config OIDCConfig
	checks oidc.Config
	keys   *keyCache
}

// NewOIDC checks the configuration. It does not call the provider, so a node
// starts whether that is up or not.
func NewOIDC(config OIDCConfig) (*OIDC, error) {
	issuer, err := url.Parse(config.Issuer)
	if err != nil || issuer.Host == "" || (issuer.Scheme != "https" && issuer.Scheme != "http") {
		return nil, fmt.Errorf("the issuer %q is not an http or https URL", config.Issuer)
	}
	if config.Audience == "" {
		return nil, errors.New("an audience is needed, or tokens made for any other service would be accepted")
	}
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	o := &OIDC{config: config, checks: oidc.Config{ClientID: config.Audience}, keys: newKeyCache(config.Issuer, config.Logger)}
	for _, algorithm := range signatureAlgorithms {
		o.checks.SupportedSigningAlgs = append(o.checks.SupportedSigningAlgs, string(algorithm))
	}
	return o, nil
}

// Verify checks a token's issuer, signature, audience and lifetime.
func (o *OIDC) Verify(ctx context.Context, token string) (Identity, error) {
	signed, err := o.parse(token)
	if err != nil {
		return Identity{}, err
	}
	keys, err := o.keys.find(ctx, signed)
	if err != nil {
		return Identity{}, err
	}
	verified, err := oidc.NewVerifier(o.config.Issuer, &oidc.StaticKeySet{PublicKeys: keys}, &o.checks).Verify(ctx, token)
	if err != nil {
		return Identity{}, fmt.Errorf("the access token is not valid: %s", strings.TrimPrefix(err.Error(), "oidc: "))
	}
	if subject := verified.Subject; subject == "" || len(subject) > maxSubjectBytes || strings.ContainsFunc(subject, unicode.IsControl) {
		return Identity{}, fmt.Errorf("the access token needs a subject of 1 to %d printable characters", maxSubjectBytes)
	}
	var claims map[string]any
	if err := verified.Claims(&claims); err != nil {
		return Identity{}, errors.New("the access token's claims cannot be read")
	}
	return Identity{Subject: oidcPrefix + verified.Subject, Roles: o.roles(claims), ExpiresAt: verified.Expiry}, nil
}

// parse refuses what no key could make valid, so that such tokens cost the provider nothing.
func (o *OIDC) parse(token string) (*jose.JSONWebSignature, error) {
	if len(token) > maxAccessTokenBytes {
		return nil, fmt.Errorf("the token is over %d KiB", maxAccessTokenBytes>>10)
	}
	signed, err := jose.ParseSignedCompact(token, signatureAlgorithms)
	if err != nil {
		return nil, errors.New("the token is neither a known API token nor a JWT signed with a public-key algorithm")
	}
	var claims struct {
		Issuer string `json:"iss"`
	}
	if json.Unmarshal(signed.UnsafePayloadWithoutVerification(), &claims) != nil || claims.Issuer != o.config.Issuer {
		return nil, fmt.Errorf("the access token is not from the issuer %s", o.config.Issuer)
	}
	return signed, nil
}

func (o *OIDC) roles(claims map[string]any) []string {
	held := claimValues(findClaim(claims, o.config.RolesClaim))
	var roles []string
	for role, values := range o.config.Roles {
		if slices.ContainsFunc(values, func(value string) bool { return slices.Contains(held, value) }) {
			roles = append(roles, role)
		}
	}
	slices.Sort(roles)
	return roles
}

func findClaim(claims map[string]any, name string) any {
	if value, ok := claims[name]; ok {
		return value
	}
	for key, value := range claims {
		rest, within := strings.CutPrefix(name, key+".")
		if nested, ok := value.(map[string]any); ok && within {
			return findClaim(nested, rest)
		}
	}
	return nil
}

// claimValues reads the forms that providers give a list of roles: an array,
// one string, or an object with a member for each. A string is never split at
// its spaces: the group "not admin" must not pass for "admin".
func claimValues(claim any) []string {
	switch claim := claim.(type) {
	case string:
		return []string{claim}
	case map[string]any:
		return slices.DeleteFunc(slices.Collect(maps.Keys(claim)), func(key string) bool {
			return claim[key] == nil || claim[key] == false
		})
	case []any:
		var values []string
		for _, value := range claim {
			if text, ok := value.(string); ok {
				values = append(values, text)
			}
		}
		return values
	}
	return nil
}

// Endpoints are the provider's addresses for a sign-in from a browser.
type Endpoints struct{ Authorization, Token string }

// Endpoints returns them from the provider's discovery document, which is cached with its keys.
func (o *OIDC) Endpoints(ctx context.Context) (Endpoints, error) {
	known, err := o.keys.current(ctx, func(p *published) bool { return p != nil })
	if err != nil {
		return Endpoints{}, err
	}
	return known.endpoints, nil
}
