package main

import (
	"context"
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
