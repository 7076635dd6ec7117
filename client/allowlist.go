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
