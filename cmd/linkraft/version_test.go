package main

import (
	"runtime/debug"
	"testing"
)

func TestTheVersionFallsBackOnTheBuild(t *testing.T) {
	commit := debug.BuildSetting{Key: "vcs.revision", Value: "0123456789abcdef0123"}
	for want, info := range map[string]debug.BuildInfo{
		"v1.2.0":                 {Main: debug.Module{Version: "v1.2.0"}, Settings: []debug.BuildSetting{commit}},
		"dev-0123456789ab":       {Main: debug.Module{Version: "(devel)"}, Settings: []debug.BuildSetting{commit}},
		"dev-0123456789ab+dirty": {Settings: []debug.BuildSetting{commit, {Key: "vcs.modified", Value: "true"}}},
		"dev":                    {Main: debug.Module{Version: "(devel)"}},
	} {
		if got := buildVersion(&info); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
