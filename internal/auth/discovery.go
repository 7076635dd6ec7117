package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-jose/go-jose/v4"
)

// maxDocumentBytes is why discovery is not left to go-oidc, which reads an answer of any size.
const maxDocumentBytes = 1 << 20

// fetchPublished follows OpenID Connect Discovery 1.0, section 4.
func fetchPublished(ctx context.Context, issuer string) (*published, error) {
	var discovery struct {
		Issuer        string `json:"issuer"`
		Keys          string `json:"jwks_uri"`
		Authorization string `json:"authorization_endpoint"`
		Token         string `json:"token_endpoint"`
	}
	if err := fetchJSON(ctx, strings.TrimSuffix(issuer, "/")+"/.well-known/openid-configuration", &discovery); err != nil {
		return nil, fmt.Errorf("fetch the discovery document: %w", err)
	}
	if discovery.Issuer != issuer {
		return nil, fmt.Errorf("the provider calls itself %q; --oidc-issuer must be exactly that", discovery.Issuer)
	}
	keys, err := fetchKeys(ctx, discovery.Keys)
	if err != nil {
		return nil, fmt.Errorf("fetch the key set: %w", err)
	}
	return &published{keys: keys, endpoints: Endpoints{Authorization: discovery.Authorization, Token: discovery.Token}}, nil
}

func fetchKeys(ctx context.Context, url string) ([]jose.JSONWebKey, error) {
	var set struct{ Keys []json.RawMessage }
	if err := fetchJSON(ctx, url, &set); err != nil {
		return nil, err
	}
	var keys []jose.JSONWebKey
	for _, raw := range set.Keys {
		// A key of an unknown type must not spoil the others (RFC 7517, section 5).
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("it holds no signing key")
	}
	return keys, nil
}

func fetchJSON(ctx context.Context, url string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	err = json.NewDecoder(http.MaxBytesReader(nil, response.Body, maxDocumentBytes)).Decode(into)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return fmt.Errorf("it is over %d MiB", maxDocumentBytes>>20)
	}
	return err
}
