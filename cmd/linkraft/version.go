package main

import (
	"fmt"
	"runtime/debug"
	"slices"
)

const unknownVersion = "dev"

// version is set at build time with -ldflags "-X main.version=...". If it was not, main asks the build.
var version = unknownVersion

// buildVersion is what the Go toolchain recorded: a tag, or a pseudo-version with the commit, or the commit alone.
func buildVersion(info *debug.BuildInfo) string {
	if v := info.Main.Version; v != "" && v != "(devel)" {
		return v
	}
	const shortCommit = 12
	found := unknownVersion
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			found += fmt.Sprintf("-%.*s", shortCommit, setting.Value)
		}
	}
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "vcs.modified", Value: "true"}) {
		found += "+dirty"
	}
	return found
}
