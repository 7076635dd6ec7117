package client

import (
	"context"
	"net/http"
	"net/url"
)

// DisableHost disables every link to exactly that host, in all domains unless
// the client has one. It returns how many, also when an error stopped it halfway.
func (c *Client) DisableHost(ctx context.Context, host, reason string) (int, error) {
	return c.untilNoMore(ctx, c.hostRequest(host, "/disable", reasonBody{reason}))
}

// EnableHost undoes what DisableHost and the blocklist did to a host's links, and returns to how many.
func (c *Client) EnableHost(ctx context.Context, host, reason string) (int, error) {
	return c.untilNoMore(ctx, c.hostRequest(host, "/enable", reasonBody{reason}))
}

// EnableHostAndSubdomains is EnableHost for all that a blocklist or feed entry
// covers. Subdomains that are still blocked are passed over.
func (c *Client) EnableHostAndSubdomains(ctx context.Context, host, reason string) (int, error) {
	r := c.hostRequest(host, "/enable", reasonBody{reason})
	r.query.Set("subdomains", "true")
	return c.untilNoMore(ctx, r)
}

func (c *Client) hostRequest(host, action string, body any) request {
	return request{method: http.MethodPost, path: "/v1/hosts/" + url.PathEscape(host) + action, query: c.scoped(), body: body}
}

// untilNoMore repeats a request that changes links in pieces, and adds the pieces up.
func (c *Client) untilNoMore(ctx context.Context, r request) (int, error) {
	for total := 0; ; {
		part, err := call[struct {
			Disabled, Enabled int
			More              bool
		}](ctx, c, r)
		total += part.Disabled + part.Enabled
		if err != nil || !part.More {
			return total, err
		}
	}
}
