package httpapi

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
)

func sharedData(t *testing.T, name string) []byte {
	data, err := os.ReadFile("../../shared/data/" + name)
	if err != nil {
		t.Skipf("no test data beside the repository: %v", err)
	}
	return data
}

// roundTrip creates each destination through one node and follows it through
// another. It returns each Location, or "" where there was a refusal.
func roundTrip(t *testing.T, destinations []string) (locations []string, refusals map[string]int) {
	nodes, admin := sharedCluster(t)
	visitors := listeners(t, nodes[1:]...)
	locations, refusals = make([]string, len(destinations)), map[string]int{}
	const workers = 32
	var counting sync.Mutex
	var working sync.WaitGroup
	for w := range workers {
		working.Go(func() {
			for i := w; i < len(destinations); i += workers {
				made := admin.tryCreate(to(destinations[i]))
				if made.status == 201 {
					locations[i] = visitors[w%len(visitors)].follow("/" + made.text("code")).want(302).header.Get("Location")
					continue
				}
				reason := made.want(422).text("reason")
				if !slices.Contains([]string{"length", "scheme", "syntax", "userinfo", "literal-ip", "query-secret"}, reason) {
					t.Errorf("%q is refused for %q, which is no rule of the open policy", destinations[i], reason)
				}
				counting.Lock()
				refusals[reason]++
				counting.Unlock()
			}
		})
	}
	working.Wait()
	return locations, refusals
}

func TestP8RealURLsComeBackAsABrowserReadsThem(t *testing.T) {
	lines := strings.Split(strings.TrimSuffix(string(sharedData(t, "real-urls.txt")), "\n"), "\n")
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("Node.js, the reference parser, is not installed")
	}
	reference := exec.Command("node", "-e", `console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8"))
		.map(line => { try { return new URL(line).href } catch { return "" } })))`)
	reference.Stdin = bytes.NewReader(marshal(lines))
	output, err := reference.Output()
	var hrefs []string
	if err != nil || json.Unmarshal(output, &hrefs) != nil || len(hrefs) != len(lines) {
		t.Fatalf("node: %v", err)
	}
	locations, refusals := roundTrip(t, lines)
	equal := 0
	for i, location := range locations {
		if location != "" && location != hrefs[i] {
			t.Errorf("%q leads to %q, and Node.js reads %q", lines[i], location, hrefs[i])
		} else if location != "" {
			equal++
		}
	}
	if equal < len(lines)*99/100 {
		t.Errorf("only %d of %d were accepted", equal, len(lines))
	}
	t.Logf("%d lines: %d as Node.js reads them; refused: %v", len(lines), equal, refusals)
}

func TestP8TheURLStandardsCasesComeBackAsItSays(t *testing.T) {
	var entries []json.RawMessage
	if err := json.Unmarshal(sharedData(t, "urltestdata.json"), &entries); err != nil {
		t.Fatal(err)
	}
	var inputs, hrefs []string
	for _, entry := range entries {
		var c struct{ Input, Href, Base string }
		if json.Unmarshal(entry, &c) != nil {
			continue // a comment
		}
		input := strings.ToLower(strings.TrimSpace(c.Input))
		if strings.HasPrefix(input, "http://") || strings.HasPrefix(input, "https://") || c.Base == "" && strings.HasPrefix(input, "http") {
			inputs, hrefs = append(inputs, c.Input), append(hrefs, c.Href)
		}
	}
	locations, refusals := roundTrip(t, inputs)
	accepted, mustFail := 0, 0
	for i, location := range locations {
		if hrefs[i] == "" {
			mustFail++
		}
		if location == "" {
			continue
		}
		if accepted++; location != hrefs[i] {
			t.Errorf("%q leads to %q, want %q", inputs[i], location, hrefs[i])
		}
	}
	if accepted == 0 || mustFail == 0 {
		t.Error("the cases were not understood")
	}
	t.Logf("%d cases, of which %d must fail: %d accepted as their href; refused: %v", len(inputs), mustFail, accepted, refusals)
}
