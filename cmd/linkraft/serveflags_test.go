package main

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestJoinIsReadAsPeopleWriteIt(t *testing.T) {
	seeds, err := (&serveCmd{Join: []string{"a:8301", " b ", "", "[::1]:8301\n::2"}}).seeds()
	if want := []string{"a:8301", "b", "[::1]:8301", "::2"}; err != nil || !slices.Equal(seeds, want) {
		t.Errorf("got %q and %v, want %q", seeds, err, want)
	}
	for _, bad := range []string{"a:", "a:83010", "a:gossip", "a:8301;b:8301", "http://a"} {
		if _, err := (&serveCmd{Join: []string{bad}}).seeds(); err == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

func TestEveryFlagOfServeHasItsVariableAndItsRowInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	defaults := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `--([a-z-]+)[^|]*\\| ([^|]*) \\|").FindAllStringSubmatch(string(manual), -1) {
		defaults[row[1]] = row[2]
	}
	var flags []*kong.Flag
	for _, command := range newParser(&streams{out: io.Discard, err: io.Discard}).Model.Children {
		if command.Name == "serve" || command.Name == "demo" {
			flags = append(flags, command.Flags...)
		}
	}
	for _, flag := range flags {
		if want := "LINKRAFT_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")); len(flag.Envs) != 1 || flag.Envs[0] != want {
			t.Errorf("--%s has the variables %q, want %s", flag.Name, flag.Envs, want)
		}
		documented, ok := defaults[flag.Name]
		if !ok {
			t.Errorf("docs/configuration.md has no row for --%s", flag.Name)
		} else if isLiteral := strings.HasPrefix(documented, "`"); isLiteral != flag.HasDefault || isLiteral && documented != "`"+flag.Default+"`" {
			t.Errorf("--%s defaults to %q, and docs/configuration.md says %s", flag.Name, flag.Default, documented)
		}
		delete(defaults, flag.Name)
	}
	for name := range defaults {
		t.Errorf("docs/configuration.md describes --%s, which is no flag", name)
	}
}
