package main

import (
	"cmp"
	"strings"

	"github.com/alecthomas/kong"
)

// commaList is a flag that replaces a list. It may be repeated, and an empty value is an empty list.
type commaList struct {
	values *[]string // nil if the flag was not given
}

func (l *commaList) Decode(ctx *kong.DecodeContext) error {
	var text string
	if err := ctx.Scan.PopValueInto("list", &text); err != nil {
		return err
	}
	l.values = cmp.Or(l.values, &[]string{})
	for value := range strings.SplitSeq(text, ",") {
		if value = strings.TrimSpace(value); value != "" {
			*l.values = append(*l.values, value)
		}
	}
	return nil
}
