package main

import (
	"context"
	"fmt"

	"github.com/linkraft/linkraft/internal/linkfile"
)

type exportCmd struct {
	remote
	Format string `enum:"csv,jsonl" default:"csv" help:"csv, or jsonl for JSON Lines, which --json chooses too."`
	Domain string `placeholder:"NAME" help:"Only this domain, not all."`
}

func (*exportCmd) Help() string {
	return `Import reads both formats back unchanged. An export holds links and their click totals; for everything else there is backup.

Examples:

	linkraft export > links.csv
	linkraft export --format jsonl --domain go.example | gzip > links.jsonl.gz`
}

func (cmd *exportCmd) Run(ctx context.Context, std *streams) error {
	c, err := cmd.connect()
	if err != nil {
		return err
	}
	if cmd.JSON {
		cmd.Format = linkfile.JSONLines
	}
	out, err := linkfile.NewWriter(std.out, cmd.Format)
	if err != nil {
		return err
	}
	started := false
	for record, err := range c.InDomain(cmd.Domain).Export(ctx) {
		if err != nil && started {
			out.Abort()
			return exitError{exitUnavailable, fmt.Errorf("%w; what was written is incomplete: export again", err)}
		} else if err != nil {
			return err
		}
		started = true
		if err := out.Write(linkfile.Record(record)); err != nil {
			return fmt.Errorf("the export is incomplete: %w", err)
		}
	}
	if err := out.Flush(); err != nil {
		return fmt.Errorf("the export is incomplete: %w", err)
	}
	return nil
}
