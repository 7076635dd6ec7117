package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/linkraft/linkraft/client"
	"github.com/linkraft/linkraft/internal/linkfile"
)

type allowlistCmd struct {
	inDomain
	List   allowlistListCmd   `cmd:"" help:"List the approved hosts."`
	Add    allowlistAddCmd    `cmd:"" aliases:"set" help:"Approve a host, or renew its approval."`
	Remove allowlistRemoveCmd `cmd:"" aliases:"delete" help:"Stop new links to a host. Existing ones stay."`
}

func (*allowlistCmd) Help() string {
	return `Under the policy allowlist, links may lead only to these hosts.

Examples:

	linkraft allowlist add docs.example.org --review-due 2030-06-30
	linkraft allowlist list --domain go.example`
}

type allowlistListCmd struct{}

func (allowlistListCmd) Run(ctx context.Context, std *streams, group *allowlistCmd) error {
	c, err := group.connect()
	if err != nil {
		return err
	}
	return printList(&group.remote, std, each(c.Allowlist(ctx)), 0, "HOST,APPROVER,APPROVED,REVIEW DUE,OVERDUE", func(h client.AllowedHost) []string {
		return []string{h.Host, h.Approver, showTime(h.ApprovedAt), h.ReviewDue, strconv.FormatBool(h.Overdue)}
	})
}

type allowlistAddCmd struct {
	Host      string `arg:"" help:"Exactly this host, without its subdomains."`
	ReviewDue string `default:"1y" placeholder:"WHEN" help:"The last day of the approval, like 2030-06-30, or a span like 90d (default: ${default})."`
}

func (cmd *allowlistAddCmd) Run(ctx context.Context, std *streams, group *allowlistCmd) error {
	due, err := parseWhen("--review-due", cmd.ReviewDue, 1, time.UTC, linkfile.ParseStart)
	if err != nil {
		return err
	}
	c, err := group.connect()
	if err != nil {
		return err
	}
	entry, err := c.PutAllowedHost(ctx, cmd.Host, due.Format(time.DateOnly))
	if err != nil {
		return err
	}
	return group.printDone(std, entry, "%s is approved until %s.", entry.Host, entry.ReviewDue)
}

type allowlistRemoveCmd struct {
	Host string `arg:"" help:"The host."`
}

func (cmd *allowlistRemoveCmd) Run(ctx context.Context, std *streams, group *allowlistCmd) error {
	c, err := group.connect()
	if err != nil {
		return err
	}
	if err := c.DeleteAllowedHost(ctx, cmd.Host); err != nil {
		return err
	}
	return group.printDone(std, map[string]string{"removed": cmd.Host}, "%s is off the allowlist. Its links still redirect; to stop them: linkraft host disable %[1]s", cmd.Host)
}

type blocklistCmd struct {
	remote
	List   blocklistListCmd   `cmd:"" help:"List your own entries."`
	Add    blocklistAddCmd    `cmd:"" aliases:"set" help:"Block a host and its subdomains, and disable their links."`
	Remove blocklistRemoveCmd `cmd:"" aliases:"delete" help:"Remove an entry. Its links stay disabled."`
}

func (*blocklistCmd) Help() string {
	return `Examples:

	linkraft blocklist add phish.example --reason "ticket 4711"
	linkraft blocklist add forms.example --allow`
}

type blocklistListCmd struct{}

func (blocklistListCmd) Run(ctx context.Context, std *streams, group *blocklistCmd) error {
	c, err := group.connect()
	if err != nil {
		return err
	}
	return printList(&group.remote, std, each(c.Blocklist(ctx)), 0, "HOST,EFFECT,ADDED BY,ADDED,REASON", func(h client.BlockedHost) []string {
		return []string{h.Host, blockEffect(h), h.AddedBy, showTime(h.AddedAt), h.Reason}
	})
}

func blockEffect(h client.BlockedHost) string {
	if h.Allow {
		return "allowed"
	}
	return "blocked"
}

type blocklistAddCmd struct {
	Host   string `arg:"" help:"The host."`
	Allow  bool   `help:"Allow it instead, whatever the threat feeds say."`
	Reason string `help:"Why."`
}

func (cmd *blocklistAddCmd) Run(ctx context.Context, std *streams, group *blocklistCmd) error {
	c, err := group.connect()
	if err != nil {
		return err
	}
	entry, err := c.PutBlockedHost(ctx, client.BlockedHost{Host: cmd.Host, Allow: cmd.Allow, Reason: cmd.Reason})
	if err != nil {
		return err
	}
	switch {
	case entry.Allow:
		return group.printDone(std, entry, "%s is allowed. To bring back links that a feed disabled: linkraft host enable %[1]s --subdomains", entry.Host)
	case entry.More:
		return group.printDone(std, entry, "%s is blocked; %s disabled so far, and the rest follow.", entry.Host, counted(entry.Disabled, "link"))
	}
	return group.printDone(std, entry, "%s is blocked; %s disabled.", entry.Host, counted(entry.Disabled, "link"))
}

type blocklistRemoveCmd struct {
	Host string `arg:"" help:"The host."`
}

func (cmd *blocklistRemoveCmd) Run(ctx context.Context, std *streams, group *blocklistCmd) error {
	c, err := group.connect()
	if err != nil {
		return err
	}
	if err := c.DeleteBlockedHost(ctx, cmd.Host); err != nil {
		return err
	}
	return group.printDone(std, map[string]string{"removed": cmd.Host}, "%s is off the blocklist. To bring its links back: linkraft host enable %[1]s --subdomains", cmd.Host)
}

type hostCmd struct {
	remote
	Domain  string         `placeholder:"NAME" help:"Only in this domain, not in all."`
	Disable hostDisableCmd `cmd:"" help:"Disable every link to exactly this host."`
	Enable  hostEnableCmd  `cmd:"" help:"Undo that, and what the blocklist did."`
}

func (*hostCmd) Help() string {
	return `Example:

	linkraft host disable shop.example --reason "the name has a new owner"`
}

type hostDisableCmd struct {
	Host   string `arg:"" help:"The destinations' host."`
	Reason string `help:"Why."`
}

func (cmd *hostDisableCmd) Run(ctx context.Context, std *streams, group *hostCmd) error {
	return group.sweep(std, "disabled", func(c *client.Client) (int, error) {
		return c.InDomain(group.Domain).DisableHost(ctx, cmd.Host, cmd.Reason)
	})
}

type hostEnableCmd struct {
	Host       string `arg:"" help:"The destinations' host."`
	Subdomains bool   `help:"Its subdomains too, as a blocklist or feed entry covers them."`
	Reason     string `help:"Why."`
}

func (cmd *hostEnableCmd) Run(ctx context.Context, std *streams, group *hostCmd) error {
	return group.sweep(std, "enabled", func(c *client.Client) (int, error) {
		if cmd.Subdomains {
			return c.InDomain(group.Domain).EnableHostAndSubdomains(ctx, cmd.Host, cmd.Reason)
		}
		return c.InDomain(group.Domain).EnableHost(ctx, cmd.Host, cmd.Reason)
	})
}

// sweep runs a change to many links, and reports how far it got.
func (r *remote) sweep(std *streams, done string, change func(*client.Client) (int, error)) error {
	c, err := r.connect()
	if err != nil {
		return err
	}
	count, err := change(c)
	if err != nil && count > 0 {
		return fmt.Errorf("stopped with %s %s; run it again for the rest: %w", counted(count, "link"), done, err)
	} else if err != nil {
		return err
	}
	return r.printDone(std, map[string]int{done: count}, "%s %s.", counted(count, "link"), done)
}
