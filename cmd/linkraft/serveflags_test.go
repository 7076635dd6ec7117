package main

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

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
