// Package auth tells who a bearer token stands for. It knows three kinds:
// admin tokens from a file, API tokens whose hashes the cluster stores, and
// the access tokens of an OpenID Connect provider. What a caller may do is the
// business of package service.
//
// No error of this package holds a token, so all of them may be logged.
package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"strings"
)

// apiTokenPrefix lets secret scanners recognise a leaked token, and lets a node
// refuse any other text without asking the cluster.
const apiTokenPrefix = "lrk_"

// Hash is all that is kept of a token. API tokens are random and long, so a
// slow password hash would add nothing.
type Hash = [sha256.Size]byte

// HashOf returns the hash under which a token is stored.
func HashOf(token string) Hash { return sha256.Sum256([]byte(token)) }

// NewAPIToken returns a fresh API token with 256 random bits or more.
func NewAPIToken() string { return apiTokenPrefix + NewSecret() }

// NewSecret returns 52 random letters and digits, fit for a secret file or an
// admin token file.
func NewSecret() string { return strings.ToLower(rand.Text() + rand.Text()) }

// IsAPIToken reports whether token has the form of an API token.
func IsAPIToken(token string) bool { return strings.HasPrefix(token, apiTokenPrefix) }
