package client

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"time"
)

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 2 * time.Second
)

// final marks an error that another attempt would only repeat.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// retry sends r until accept, which must close or keep the body, takes an answer.
//
// A node that fails gives way to the next at once, since its trouble may be its
// own. After a whole round of failures comes a pause: the longest Retry-After
// heard, or a growing back-off. A 429 is waited out on the same node, because
// going round the others would dodge a limit that is meant for this caller.
func (c *Client) retry(ctx context.Context, r request, accept func(*http.Response) error) error {
	var body []byte
	if r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil {
			return fmt.Errorf("encode the request: %w", err)
		}
	}
	giveUp := time.Now().Add(c.retryTime)
	node, failures := c.preferred.Load(), 0
	backoff, pause := firstBackoff, time.Duration(0)
	for {
		res, err := c.attempt(ctx, c.nodes[node], r, body)
		if err == nil {
			err = accept(res)
		}
		if err == nil || ctx.Err() != nil || !r.mayRepeat(err) {
			return err
		}
		if refusal, ok := errors.AsType[*Error](err); ok {
			pause = max(pause, refusal.RetryAfter)
		}
		limited := errors.Is(err, ErrRateLimited)
		if !limited {
			next := (node + 1) % int32(len(c.nodes))
			c.preferred.CompareAndSwap(node, next)
			node = next
			failures++
		}
		var wait time.Duration
		if limited || failures == len(c.nodes) {
			wait = pause + backoff/2 + rand.N(backoff/2)
			backoff, pause, failures = min(2*backoff, maxBackoff), 0, 0
		}
		if !time.Now().Add(wait).Before(giveUp) {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return fmt.Errorf("%w, after: %w", ctx.Err(), err)
		}
	}
}

// mayRepeat says whether another attempt is both safe and of use.
func (r request) mayRepeat(err error) bool {
	if errors.Is(err, ErrRateLimited) {
		return true
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		return true
	}
	if _, ok := errors.AsType[*Error](err); ok {
		return errors.Is(err, ErrUnavailable) && !r.once && !r.probe
	}
	_, isFinal := errors.AsType[final](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !r.once && !isFinal && !untrusted && !errors.Is(err, http.ErrSchemeMismatch)
}
