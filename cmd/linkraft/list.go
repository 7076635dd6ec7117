package main

import (
	"context"
	"errors"

	"github.com/linkraft/linkraft/client"
)

// listLimit is embedded in the commands whose lists can be long.
type listLimit struct {
	Limit int `default:"50" help:"Print at most this many; 0 prints all."`
}

func (l listLimit) Validate() error {
	if l.Limit < 0 {
		return errors.New("--limit cannot be negative")
	}
	return nil
}

// pageSize asks for one more than is shown, to know whether there are more.
func (l listLimit) pageSize() int {
	if l.Limit == 0 || l.Limit >= client.MaxBatch {
		return client.MaxBatch
	}
	return l.Limit + 1
}

type listCmd struct {
	remote
	listLimit
	Domain string `env:"LINKRAFT_DOMAIN" placeholder:"NAME" help:"Only links of this domain."`
	Owner  string `placeholder:"SUBJECT" help:"Someone else's links, or with * everyone's; needs the role analyst, reviewer or trust."`
	Host   string `help:"Everyone's links to this host; needs the same."`
	Status string `enum:",active,expired,disabled" default:"" placeholder:"STATUS" help:"Only active, expired or disabled links."`
	Tag    string `help:"Only links with this tag."`
	Search string `short:"q" placeholder:"TEXT" help:"Only links with this text in their code, title or destination."`
}

func (*listCmd) Help() string {
	return `Examples:

	linkraft list --tag print --status active
	linkraft list --host example.org --limit 0 --json`
}

func (cmd *listCmd) Run(ctx context.Context, std *streams) error {
	c, err := cmd.connect()
	if err != nil {
		return err
	}
	links := c.InDomain(cmd.Domain).Links(ctx, client.LinkQuery{Owner: cmd.Owner, Host: cmd.Host, Status: cmd.Status,
		Tag: cmd.Tag, Search: cmd.Search, PageSize: cmd.pageSize()})
	return printList(&cmd.remote, std, links, cmd.Limit, "SHORT URL,STATUS,CLICKS,CREATED,DESTINATION", func(l client.Link) []string {
		return []string{l.ShortURL, l.Status, showCount(l.Clicks), showTime(l.CreatedAt), l.Destination}
	})
}
