package httpapi

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// newDomain keeps a test's links apart from those of the others.
func newDomain(admin user) string {
	name := unique() + ".example"
	admin.do("PUT /v1/domains/"+name, object{"policy": "open"}).want(200)
	return name
}

func records(links ...object) object { return object{"links": links} }

func TestAnImportKeepsThePastAndAddsNothingTwice(t *testing.T) {
	nodes, admin := sharedCluster(t)
	domain := newDomain(admin)
	body := records(
		object{"code": "team/café", "destination": "https://example.com/a", "owner": "ann", "title": "Two\r\n  lines", "tags": []string{"x"},
			"clicks": 61, "botClicks": 1, "createdAt": "2019-03-04T20:03:56+01:00"},
		object{"code": "off", "destination": "https://example.com/b", "disabled": true},
		object{"code": "old", "destination": "https://example.com/c", "expiresAt": "2020-01-01T00:00:00Z"},
		object{"destination": "https://example.com/d"},
		object{"code": "off", "destination": "https://example.com/other"},
	)
	// A derived code is a stored format: if it changed, a second run would add the link again.
	const derived = "RRtPsCY"
	admin.do("POST /v1/import?dryRun=true&domain="+domain, body).want(200).has("results.0.outcome", "created", "results.3.code", derived)
	if got := admin.do("GET /v1/export?domain="+domain, nil).want(200).body; len(got) > 0 {
		t.Errorf("a dry run stored %s", got)
	}
	for i, outcome := range []string{"created", "skipped"} {
		admin.on(nodes[i]).do("POST /v1/import?domain="+domain, body).want(200).has(
			"results.0.outcome", outcome, "results.3.outcome", outcome, "results.3.code", derived, "results.4.reason", "alias-taken")
	}
	admin.on(nodes[2]).do("GET /v1/links/team%2Fcaf%C3%A9?domain="+domain, nil).want(200).has(
		"owner", "ann", "title", "Two lines", "tags.0", "x", "clicks", "61", "createdAt", "2019-03-04T19:03:56Z")
	for path, status := range map[string]int{"/team/caf%C3%A9": 302, "/off": 410, "/old": 410, "/" + derived: 302} {
		admin.follow(path, "Host", domain).want(status)
	}

	other := newDomain(admin)
	admin.do("POST /v1/import?domain="+other, records(object{"code": derived, "destination": "https://example.com/first"})).want(200)
	second := admin.do("POST /v1/import?domain="+other, records(to("https://example.com/d"))).has("results.0.outcome", "created").text("results.0.code")
	admin.do("POST /v1/import?domain="+other, records(to("https://example.com/d"))).has("results.0.outcome", "skipped", "results.0.code", second)
}

func TestABadRecordSpoilsNoOther(t *testing.T) {
	_, admin, _ := innerAPI(t, Config{})
	huge := strings.Repeat("x", 600<<10)
	for _, c := range []struct {
		field  string
		value  any
		reason string
	}{
		{"destination", "javascript:alert(1)", "scheme"}, {"destination", testBaseURL + "/x", "loop"}, {"destination", huge, "length"},
		{"code", "v1/links", "reserved"}, {"code", "a/../b", "alias"}, {"code", huge, "alias"},
		{"domain", "absent.example", "domain"}, {"domain", huge, "domain"}, {"owner", huge, "field"}, {"title", huge, "field"},
		{"disabledBy", huge, "field"}, {"disabledReason", huge, "field"}, {"disabledCause", "whim", "field"},
		{"clicks", -1, "field"}, {"clicks", 1 << 53, "field"}, {"createdAt", "2020-01-01T00:00:00", "field"}, {"expires", "soon", "field"},
	} {
		bad := object{"code": unique(), "destination": "https://example.com/", "disabled": true}
		bad[c.field] = c.value
		admin.do("POST /v1/import", records(bad, object{"code": unique(), "destination": "https://example.com/"}), beyondDescription, "yes").
			want(200).has("results.0.outcome", "refused", "results.0.reason", c.reason, "results.1.outcome", "created")
	}
	admin.do("POST /v1/import", records(slices.Repeat([]object{to("https://example.com/")}, 1001)...)).want(413, "too-large")
}

func TestAnExportSpansPagesAndAnImportCommands(t *testing.T) {
	_, admin, _ := innerAPI(t, Config{})
	domain := newDomain(admin)
	for part := range 2 {
		var links []object
		for i := range 600 {
			links = append(links, object{"code": fmt.Sprint(part*600 + i), "destination": "https://example.com/" + strings.Repeat("x", 1000)})
		}
		admin.do("POST /v1/import?domain="+domain, records(links...)).want(200).has("results.599.outcome", "created")
	}
	lines := strings.Fields(string(admin.do("GET /v1/export?footer=true&domain="+domain, nil).want(200).body))
	if len(lines) != 1201 || lines[1200] != `{"exported":1200}` {
		t.Fatalf("%d lines, the last being %.80s", len(lines), lines[len(lines)-1])
	}
	for i, line := range lines[:1200] {
		if !strings.HasPrefix(line, fmt.Sprintf(`{"code":"%d",`, i)) {
			t.Fatalf("line %d is %.80s", i, line)
		}
	}
	admin.do("POST /v1/import", `{"links":[`+lines[0]+`]}`).want(200).has("results.0.outcome", "skipped")
	if table := string(admin.do("GET /v1/export?format=csv&domain="+domain, nil).want(200).body); strings.Count(table, "\n") != 1201 {
		t.Errorf("the table has %d lines", strings.Count(table, "\n"))
	}
	admin.do("GET /v1/export?format=xml", nil).want(400, "field")
	admin.do("GET /v1/export?format=csv&footer=true", nil).want(400, "field")
	admin.do("GET /v1/export?domain=absent.example", nil).want(422, "domain")
}
