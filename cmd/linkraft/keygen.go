package main

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
)

type keygenCmd struct{}

func (keygenCmd) Run(std *streams) error {
	_, err := fmt.Fprintln(std.out, newSecret())
	return err
}

// newSecret returns 256 random bits in characters that need no quoting anywhere.
func newSecret() string {
	var key [32]byte
	rand.Read(key[:])
	return hex.EncodeToString(key[:])
}
