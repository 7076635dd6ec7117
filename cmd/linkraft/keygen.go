package main

import (
	"fmt"

	"github.com/linkraft/linkraft/internal/auth"
)

type keygenCmd struct{}

func (keygenCmd) Run(std *streams) error {
	_, err := fmt.Fprintln(std.out, auth.NewSecret())
	return err
}
