package auth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestABadDiscoveryNamesItsCause(t *testing.T) {
	padding := `{"padding": "` + strings.Repeat("x", maxDocumentBytes) + `"}`
	good := `{"issuer": "URL", "jwks_uri": "URL/keys"}`
	for _, c := range []struct{ document, keys, want string }{
		{padding, "", "discovery document: it is over 1 MiB"},
		{"<html>", "", "discovery document: invalid character"},
		{`{"issuer": "URL/"}`, "", "--oidc-issuer must be exactly that"},
		{good, padding, "key set: it is over 1 MiB"},
		{good, `{"keys": [{"kty": "oct", "k": "c2VjcmV0"}]}`, "no signing key"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body := map[string]string{"/.well-known/openid-configuration": c.document, "/keys": c.keys}[r.URL.Path]
			fmt.Fprint(w, strings.ReplaceAll(body, "URL", "http://"+r.Host))
		}))
		if _, err := fetchPublished(t.Context(), server.URL); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		server.Close()
	}
}
