package service

import (
	"context"
	"time"

	"github.com/linkraft/linkraft/codec"
	"github.com/linkraft/linkraft/internal/link"
)

// workBudget is how long a request goes on starting pieces of a long job. It
// leaves the last piece time to finish, and then answers that there is more.
const workBudget = 2500 * time.Millisecond

// Switched tells how far a job on many links got.
type Switched struct {
	Count int  // of links that were disabled, or enabled
	More  bool // some remain: ask again
}

func cleanHost(written string) (string, error) {
	host, refusal := link.CleanHost(written)
	if refusal != nil {
		return "", invalid("host: %s", refusal.Detail)
	}
	return host, nil
}

func (c *Caller) hostChange(domain, host, reason string) (codec.HostChange, error) {
	if err := c.Require(SwitchHosts); err != nil {
		return codec.HostChange{}, err
	}
	host, err := cleanHost(host)
	if err != nil {
		return codec.HostChange{}, err
	}
	return codec.HostChange{Origin: c.origin(), Host: host, Domain: domainName(domain), Reason: reason}, link.CheckNote(reason).Err()
}

// DisableHost disables the links to exactly that host, in all domains unless one is named.
func (s *Service) DisableHost(ctx context.Context, c *Caller, domain, host, reason string) (Switched, error) {
	change, err := c.hostChange(domain, host, reason)
	if err != nil {
		return Switched{}, err
	}
	ctx, cancel := c.bound(ctx)
	defer cancel()
	return s.inPieces(ctx, &codec.DisableHost{HostChange: change})
}

// EnableHost undoes host and blocklist disables, but none that a feed still calls for.
func (s *Service) EnableHost(ctx context.Context, c *Caller, domain, host, reason string) (Switched, error) {
	change, err := c.hostChange(domain, host, reason)
	if err != nil {
		return Switched{}, err
	}
	ctx, cancel := c.bound(ctx)
	defer cancel()
	if err := s.feeds.WaitLoaded(ctx); err != nil {
		return Switched{}, err
	}
	if err := s.checkFeedsSpare(ctx, c, change); err != nil {
		return Switched{}, err
	}
	return s.inPieces(ctx, &codec.EnableHost{HostChange: change})
}

// inPieces proposes op until it has nothing left to do or the budget is spent.
func (s *Service) inPieces(ctx context.Context, op codec.Op) (Switched, error) {
	var done Switched
	for began := time.Now(); ; {
		result, err := s.proposeBulk(ctx, op)
		if err != nil {
			return Switched{}, err
		}
		done.Count, done.More = done.Count+int(result.Count), result.More
		if !done.More || time.Since(began) > workBudget {
			return done, s.settle(ctx, result.Index)
		}
	}
}

// checkFeedsSpare refuses to enable a host if that would revive a link which a
// feed lists. The state machine cannot, since it does not know the feeds.
func (s *Service) checkFeedsSpare(ctx context.Context, c *Caller, change codec.HostChange) error {
	for _, feed := range s.feeds.All() {
		if !feed.List.Concerns(change.Host) {
			continue
		}
		if err := s.fresh(ctx, c); err != nil {
			return err
		}
		if _, decided, err := s.store.Blocked(change.Host); err != nil || decided {
			return err
		}
		err := s.walkLinks(ctx, change.Host, func(l link.Link) error {
			lifted := l.Disabled.Kind == link.HeldByHost || l.Disabled.Kind == link.HeldByBlocklist
			if lifted && (change.Domain == "" || change.Domain == l.Domain) && feed.List.Blocks(l.Destination) {
				return link.Refuse(link.ReasonBlocked, "a threat feed lists the destination of %s; "+
					"override the host in the blocklist, or have trust disable that link by itself, and try again", l.Code)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
