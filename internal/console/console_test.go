package console_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/linkraft/linkraft/internal/console"
)

func TestFilesAreServedUnderThePolicyAndRevalidated(t *testing.T) {
	server := httptest.NewServer(console.New(console.SignIn{}))
	defer server.Close()
	for name, contentType := range map[string]string{"": "text/html", "app/main.js": "text/javascript", "css/base.css": "text/css", "icon.svg": "image/svg"} {
		got, _ := get(server.URL + console.Path + name)
		policy := got.Header.Get("Content-Security-Policy")
		if !strings.HasPrefix(got.Header.Get("Content-Type"), contentType) || !strings.Contains(policy, "default-src 'none'") ||
			strings.Contains(policy, "unsafe") || !strings.HasSuffix(policy, "connect-src 'self'") {
			t.Errorf("%q: %s %v", name, got.Status, got.Header)
		}
		if again, _ := get(server.URL+console.Path+name, "If-None-Match", got.Header.Get("ETag")); again.StatusCode != http.StatusNotModified {
			t.Errorf("%q, asked for again: %s", name, again.Status)
		}
	}
	for _, name := range []string{"absent.js", "app", "app/", "../console.go", "provider.json"} {
		if got, _ := get(server.URL + console.Path + name); got.StatusCode != http.StatusNotFound {
			t.Errorf("%q: %s", name, got.Status)
		}
	}
}

func TestThePolicyAdmitsOnlyTheOriginOfTheTokenEndpoint(t *testing.T) {
	for _, c := range []struct {
		query, tokenURL string
		err             error
		want            string
	}{
		{"", "https://not-asked.example/", nil, "https://id.example"},
		{"?code=1", "https://tokens.example:8443/token", nil, "https://tokens.example:8443"},
		{"?code=1", "https://tokens.example; script-src *", nil, "https://tokens.example"},
		{"?code=1", "", errors.New("down"), "https://id.example"},
	} {
		answer := httptest.NewRecorder()
		console.New(console.SignIn{
			Issuer: "https://id.example/staff", ClientID: "console",
			Discover: func(context.Context) (string, string, error) { return "", c.tokenURL, c.err },
		}).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, console.Path+c.query, nil))
		if policy := answer.Header().Get("Content-Security-Policy"); !strings.HasSuffix(policy, "connect-src 'self' "+c.want) {
			t.Errorf("%+v: %s", c, policy)
		}
	}
}
