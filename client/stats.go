package client

import (
	"context"
	"net/http"
	"time"
)

// StatsQuery shapes the series of [Stats]. The server fills in what is zero.
type StatsQuery struct {
	Step     string // "minute", "hour" or "day"
	From, To time.Time
	TimeZone string // where days begin, such as "Europe/Berlin"
}

// Stats are the clicks of a link.
type Stats struct {
	Clicks    uint64           `json:"clicks"`    // all, bots included
	BotClicks uint64           `json:"botClicks"` // crawlers and link previews
	AsOf      time.Time        `json:"asOf"`      // clicks up to this time are included
	Step      string           `json:"step"`
	TimeZone  string           `json:"tz"`
	Series    []PeriodClicks   `json:"series"`
	Referrers []ReferrerClicks `json:"referrers"`
	Countries []CountryClicks  `json:"countries"`
}

// PeriodClicks are the clicks of one minute, hour or day.
type PeriodClicks struct {
	Start     time.Time `json:"start"`
	Clicks    uint64    `json:"clicks"`
	BotClicks uint64    `json:"botClicks"`
}

// ReferrerClicks are the clicks that came from one site.
type ReferrerClicks struct {
	Host   string `json:"host"`
	Clicks uint64 `json:"clicks"`
}

// CountryClicks are the clicks that came from one country.
type CountryClicks struct {
	Country string `json:"country"`
	Clicks  uint64 `json:"clicks"`
}

// Stats returns the clicks of a link.
func (c *Client) Stats(ctx context.Context, code string, q StatsQuery) (Stats, error) {
	r := c.linkRequest(http.MethodGet, code, "/stats")
	r.query = c.scoped("step", q.Step, "from", optional(q.From), "to", optional(q.To), "tz", q.TimeZone)
	return call[Stats](ctx, c, r)
}
