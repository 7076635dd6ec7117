package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/linkraft/linkraft/client"
)

type memberCmd struct {
	remote
	List     memberListCmd     `cmd:"" help:"List the members."`
	Remove   memberRemoveCmd   `cmd:"" aliases:"delete" help:"Take a member out for good, unless that would cost the quorum."`
	Transfer memberTransferCmd `cmd:"" help:"Make another voter the leader."`
}

func (*memberCmd) Help() string {
	return `There is no command to add a member: start an empty node with --join and the cluster's secret.

Examples:

	linkraft member list
	linkraft member transfer n2
	linkraft member remove n5`
}

type memberListCmd struct{}

func (memberListCmd) Run(ctx context.Context, std *streams, group *memberCmd) error {
	view, err := group.bestView(ctx)
	if err != nil {
		return err
	}
	return group.print(std, view.Members, func(t *table) { listMembers(t, view.Members) })
}

type memberRemoveCmd struct {
	Name string `arg:"" help:"The member's name, from member list."`
}

func (cmd *memberRemoveCmd) Run(ctx context.Context, std *streams, group *memberCmd) error {
	c, err := group.connect()
	if err != nil {
		return err
	}
	if err := c.RemoveMember(ctx, cmd.Name); err != nil {
		return explainMember(err)
	}
	return group.printDone(std, map[string]string{"removed": cmd.Name},
		"%s is removed. Stop it, and take it out of the balancer. It can join again with an empty data directory.", cmd.Name)
}

type memberTransferCmd struct {
	Name string `arg:"" optional:"" help:"The next leader (default: any voter that is ready)."`
}

func (cmd *memberTransferCmd) Run(ctx context.Context, std *streams, group *memberCmd) error {
	c, err := group.connect()
	if err != nil {
		return err
	}
	if err := c.TransferLeadership(ctx, cmd.Name); err != nil {
		return explainMember(err)
	}
	health, err := c.Health(ctx)
	if err != nil {
		return fmt.Errorf("the leadership has moved, but: %w", err)
	}
	return group.printDone(std, map[string]string{"leader": health.Leader}, "%s is the leader.", health.Leader)
}

func explainMember(err error) error {
	if errors.Is(err, client.ErrNotFound) {
		return exitError{exitNotFound, fmt.Errorf("%w; see the names with: linkraft member list", err)}
	}
	return err
}
