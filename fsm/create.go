package fsm

import (
	"cmp"
	"fmt"
	"time"

	"github.com/linkraft/linkraft/codec"
	"github.com/linkraft/linkraft/internal/link"
)

// accepted is a link that has passed every rule and lacks only its numbers.
type accepted struct {
	row            codec.Row
	owner, creator string
	key            []byte // in codec.TableKeys; nil if there is none
}

// Preview returns the result that a *codec.CreateLinks or *codec.ImportLinks
// would have on this node's file, and changes nothing. It takes each link as if
// it were the only one in the op.
func (s *Store) Preview(op codec.Op) (result codec.Result, err error) {
	err = s.view(func(t *txn) {
		if result.Refusal = t.admit(op); result.Refusal != nil {
			return
		}
		switch op := op.(type) {
		case *codec.CreateLinks:
			result = t.createLinks(op, func(*accepted) {})
		case *codec.ImportLinks:
			result = t.importLinks(op, func(*accepted) {})
		default:
			t.fail(fmt.Errorf("the op %T has no preview", op))
		}
	})
	return result, err
}

func (t *txn) createLinks(op *codec.CreateLinks, store func(*accepted)) codec.Result {
	result := refused(tooManyRows(len(op.Links)))
	for i := 0; i < len(op.Links) && result.Refusal == nil; i++ {
		result.Outcomes = append(result.Outcomes, t.createLink(op.Origin, &op.Links[i], store))
	}
	return result
}

func (t *txn) createLink(origin codec.Origin, n *codec.NewLink, store func(*accepted)) codec.Outcome {
	a := newAccepted(n, origin.Caller.Subject, origin)
	if outcome, used := t.replay(a); used {
		return outcome
	}
	domain, refusal := t.domain(n.Domain)
	if refusal == nil {
		refusal = cmp.Or(
			t.judgeDestination(domain, n.Destination, origin.At),
			judgeAlias(domain, n.Alias, origin.Caller),
			link.CheckExpiry(n.ExpiresAt, origin.At),
		)
	}
	if refusal != nil {
		return codec.Outcome{Refusal: refusal}
	}
	return t.claimCode(domain, n, a, store)
}

func newAccepted(n *codec.NewLink, owner string, origin codec.Origin) *accepted {
	a := &accepted{owner: owner, creator: origin.Caller.Subject, row: codec.Row{
		Destination: n.Destination.URL, Host: link.BareHost(n.Destination.Host),
		CreatedAt: origin.At, ExpiresAt: n.ExpiresAt, Title: n.Title, Tags: n.Tags,
	}}
	if n.Key != "" {
		a.key, a.row.Fingerprint = codec.IdempotencyKey(owner, n.Key), n.Fingerprint()
	}
	return a
}

// replay answers a request whose idempotency key has been used. It comes before
// every rule: the link is there, whatever has changed since.
func (t *txn) replay(a *accepted) (outcome codec.Outcome, used bool) {
	if a.key == nil {
		return outcome, false
	}
	id := link.ID(t.getNumber(codec.TableKeys, a.key))
	if id == 0 {
		return outcome, false
	}
	first := t.row(id)
	if first.Fingerprint != a.row.Fingerprint {
		return codec.Outcome{Refusal: &link.Refusal{
			Reason: link.ReasonIdempotencyConflict, Code: first.Code,
			Detail: "this idempotency key was first used for a different request",
		}}, true
	}
	return codec.Outcome{Code: first.Code, Existed: true}, true
}

func judgeAlias(domain *codec.DomainRecord, alias string, caller link.Caller) *link.Refusal {
	if alias == "" {
		return nil
	}
	refusal := link.CheckAlias(alias)
	if refusal == nil && domain.Protects(alias) && !caller.Has(link.RoleReviewer, link.RoleTrust) {
		return link.Refuse(link.ReasonProtected, "the alias resembles a protected word; ask a reviewer to create it")
	}
	return refusal
}

// claimCode stores the link under its alias, or the first of its draws that is free.
func (t *txn) claimCode(domain *codec.DomainRecord, n *codec.NewLink, a *accepted, store func(*accepted)) codec.Outcome {
	candidates := n.Draws[:min(len(n.Draws), link.Draws)]
	if n.Alias != "" {
		candidates = []string{n.Alias}
	}
	for _, code := range candidates {
		if link.CanBeCode(code) && t.linkID(domain.Number, code) == 0 {
			a.row.Domain, a.row.Code = domain.Number, code
			store(a)
			return codec.Outcome{Code: code}
		}
	}
	if n.Alias != "" {
		return codec.Outcome{Refusal: link.Refuse(link.ReasonAliasTaken, "that alias is taken; codes are never reused")}
	}
	return codec.Outcome{Refusal: link.Refuse(link.ReasonUnavailable, "every random code that was drawn is taken; try again")}
}

func (t *txn) importLinks(op *codec.ImportLinks, store func(*accepted)) codec.Result {
	result := refused(tooManyRows(len(op.Rows)))
	for i := 0; i < len(op.Rows) && result.Refusal == nil; i++ {
		result.Outcomes = append(result.Outcomes, t.importLink(op.Origin, &op.Rows[i], store))
	}
	return result
}

func (t *txn) importLink(origin codec.Origin, r *codec.ImportRow, store func(*accepted)) codec.Outcome {
	a := newAccepted(&r.NewLink, cmp.Or(r.Owner, origin.Caller.Subject), origin)
	if outcome, used := t.replay(a); used {
		return outcome
	}
	domain, refusal := t.domain(r.Domain)
	if refusal != nil {
		return codec.Outcome{Refusal: refusal}
	}
	if id := t.linkID(domain.Number, r.Alias); id != 0 {
		if t.row(id).Destination == r.Destination.URL {
			return codec.Outcome{Code: r.Alias, Existed: true}
		}
		return codec.Outcome{Refusal: link.Refuse(link.ReasonAliasTaken, "the code exists with another destination")}
	}
	if refusal := t.judgeImport(domain, r, a.owner, origin.At); refusal != nil {
		return codec.Outcome{Refusal: refusal}
	}
	a.row.ImportedAt, a.row.CreatedAt = origin.At, cmp.Or(r.CreatedAt, origin.At)
	a.row.Clicks, a.row.BotClicks = r.Clicks, min(r.BotClicks, r.Clicks)
	if hold := r.Disabled; hold.Kind != 0 {
		hold.At, hold.By = cmp.Or(hold.At, origin.At), cmp.Or(hold.By, origin.Caller.Subject)
		a.row.Holds = []link.Hold{hold}
	}
	return t.claimCode(domain, &r.NewLink, a, store)
}

func (t *txn) judgeImport(domain *codec.DomainRecord, r *codec.ImportRow, owner string, now time.Time) *link.Refusal {
	refusal := t.judgeDestination(domain, r.Destination, now)
	// An export holds links that were disabled because their host went bad.
	// They come back disabled, and enabling one judges it again.
	if refusal != nil && r.Disabled.Kind != 0 && (refusal.Reason == link.ReasonBlocked || refusal.Reason == link.ReasonHost) {
		refusal = nil
	}
	if refusal == nil && r.Alias != "" {
		refusal = link.CheckImportedCode(r.Alias)
	}
	if refusal == nil && r.Disabled.Kind > link.HeldByTrust {
		refusal = link.Refuse(link.ReasonField, "the row is disabled in an unknown way")
	}
	return cmp.Or(refusal, link.CheckSubject(owner))
}

// judgeDestination adds to the entry node's verdict the rules that need the cluster's state.
func (t *txn) judgeDestination(domain *codec.DomainRecord, d link.Destination, now time.Time) *link.Refusal {
	if refusal := d.Refusal(domain.Policy); refusal != nil {
		return refusal
	}
	if d.URL == "" || d.Host == "" || len(d.Host) > link.MaxDestinationBytes {
		return link.Refuse(link.ReasonSyntax, "the destination is missing")
	}
	if d.OwnHost || t.domains.byHost[link.BareHost(d.Host)] != nil {
		return link.Refuse(link.ReasonLoop, "the destination is on one of this shortener's own hosts")
	}
	if t.blocks(d.Host, d.InFeed) {
		return link.Refuse(link.ReasonBlocked, "the destination is on the blocklist or in a threat feed")
	}
	if domain.Policy == link.PolicyAllowlist {
		return t.judgeHost(domain, d.Host, now)
	}
	return nil
}
