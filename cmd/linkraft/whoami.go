package main

import (
	"context"
	"strings"
)

type whoamiCmd struct{ remote }

func (*whoamiCmd) Help() string {
	return `Example:

	linkraft whoami --token-file newsletter.token`
}

func (cmd *whoamiCmd) Run(ctx context.Context, std *streams) error {
	c, err := cmd.connect()
	if err != nil {
		return err
	}
	me, err := c.Me(ctx)
	if err != nil {
		return err
	}
	return cmd.printDone(std, me, "%s (%s)", me.Subject, strings.Join(me.Roles, ", "))
}
