package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// AllowedHost is an entry of a domain's allowlist.
type AllowedHost struct {
	Host       string    `json:"host"`
	Approver   string    `json:"approver"`
	ApprovedAt time.Time `json:"approvedAt"`
	ReviewDue  string    `json:"reviewDue"` // a day, such as "2027-06-30"
	Overdue    bool      `json:"overdue"`   // if so, it admits no new links
}

// Allowlist returns the hosts that the domain's links may lead to under the policy "allowlist".
func (c *Client) Allowlist(ctx context.Context) ([]AllowedHost, error) {
	list, err := call[struct{ Hosts []AllowedHost }](ctx, c, request{method: http.MethodGet, path: "/v1/allowlist", query: c.scoped()})
	return list.Hosts, err
}

// PutAllowedHost approves a host until the day reviewDue, such as "2027-06-30", has passed.
func (c *Client) PutAllowedHost(ctx context.Context, host, reviewDue string) (AllowedHost, error) {
	return call[AllowedHost](ctx, c, request{method: http.MethodPut, path: "/v1/allowlist/" + url.PathEscape(host),
		query: c.scoped(), body: map[string]string{"reviewDue": reviewDue}})
}

// DeleteAllowedHost stops new links to a host. Existing ones stay.
func (c *Client) DeleteAllowedHost(ctx context.Context, host string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: "/v1/allowlist/" + url.PathEscape(host), query: c.scoped()})
}

// BlockedHost is one of the operator's own blocklist entries. It covers subdomains too.
type BlockedHost struct {
	Host    string    `json:"host"`
	Allow   bool      `json:"allow"` // an exception: the host is allowed whatever the feeds say
	Reason  string    `json:"reason,omitempty"`
	AddedBy string    `json:"addedBy"`
	AddedAt time.Time `json:"addedAt"`
}

// Blocklist returns the operator's own entries, without those of the feeds.
func (c *Client) Blocklist(ctx context.Context) ([]BlockedHost, error) {
	list, err := call[struct{ Hosts []BlockedHost }](ctx, c, request{method: http.MethodGet, path: "/v1/blocklist"})
	return list.Hosts, err
}

// BlockResult is a stored entry and what it did to existing links.
type BlockResult struct {
	BlockedHost
	Disabled int  `json:"disabled"`
	More     bool `json:"more"` // the cluster goes on disabling others
}

// PutBlockedHost blocks entry.Host and disables its links or, with entry.Allow, exempts it from the feeds.
func (c *Client) PutBlockedHost(ctx context.Context, entry BlockedHost) (BlockResult, error) {
	return call[BlockResult](ctx, c, request{method: http.MethodPut, path: "/v1/blocklist/" + url.PathEscape(entry.Host),
		body: map[string]any{"allow": entry.Allow, "reason": entry.Reason}})
}

// DeleteBlockedHost removes an entry. Its links stay disabled until [Client.EnableHost].
func (c *Client) DeleteBlockedHost(ctx context.Context, host string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: "/v1/blocklist/" + url.PathEscape(host)})
}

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
