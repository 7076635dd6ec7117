package blocklist

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/VictoriaMetrics/metrics"
)

const quickly = 5 * time.Millisecond

func start(t testing.TB, config Config) *Feeds {
	t.Helper()
	feeds, err := Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(feeds.Close)
	if err := feeds.WaitLoaded(t.Context()); err != nil {
		t.Fatal(err)
	}
	return feeds
}

func await(t *testing.T, feeds *Feeds, what string, holds func(Feed) bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(feeds.All()[0]); time.Sleep(quickly) {
		if time.Now().After(deadline) {
			t.Fatalf("waiting for %s: %+v", what, feeds.All()[0])
		}
	}
}

// publisher is a feed's server, whose answer a test can change.
type publisher struct {
	url    string
	answer atomic.Value
}

func newPublisher(t *testing.T, answer http.HandlerFunc) *publisher {
	p := &publisher{}
	p.answer.Store(answer)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.answer.Load().(http.HandlerFunc)(w, r) }))
	t.Cleanup(server.Close)
	p.url = strings.Replace(server.URL, "://", "://me:KEY@", 1) + "/KEY/feed.txt?key=KEY"
	return p
}

func body(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, text) }
}

func pages(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&text, "https://shared.example/phish/%03d\n", i)
	}
	return text.String()
}

func TestABadCopyLeavesTheLastGoodOneInForce(t *testing.T) {
	good := pages(0, 100)
	server := newPublisher(t, body(good))
	config := Config{Sources: []string{server.url}, Dir: t.TempDir(), Interval: quickly, Metrics: metrics.NewSet()}
	feeds := start(t, config)
	await(t, feeds, "the first copy", func(f Feed) bool { return f.Entries == 100 })
	expectInForce := func(cause, failing string) {
		t.Helper()
		await(t, feeds, cause, func(f Feed) bool { return strings.Contains(f.Error, cause) })
		if !feeds.Blocks("https://shared.example/phish/099") || feeds.Blocks("https://shared.example/fine") {
			t.Errorf("%s: the last good copy is not in force", cause)
		}
		var shown strings.Builder
		config.Metrics.WritePrometheus(&shown)
		fmt.Fprint(&shown, feeds.All()[0].Name, feeds.All()[0].Error)
		if text := shown.String(); strings.Contains(text, "KEY") || !strings.Contains(text, `linkraft_feed_failing{feed="1"} `+failing) {
			t.Errorf("%s: shown is %s", cause, text)
		}
	}
	for cause, answer := range map[string]http.HandlerFunc{
		"503": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "bad.example", http.StatusServiceUnavailable)
		},
		"empty":            body(""),
		"HTML":             body("<html>Sign in</html>"),
		"error message":    body("Your quota is used up. See\nhttps://feed.example/prices\n"),
		"middle of a line": body(pages(0, 90) + "https://shared.example/"),
		"first half":       body(pages(0, 40)),
		"redirects more":   func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.String(), http.StatusFound) },
		"unexpected EOF": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100000")
			io.WriteString(w, pages(500, 700))
		},
	} {
		server.answer.Store(answer)
		expectInForce(cause, "1")
	}

	server.answer.Store(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	feeds.Close()
	config.Metrics = metrics.NewSet()
	feeds = start(t, config)
	expectInForce("EOF", "1")

	server.answer.Store(body(pages(99, 101)))
	await(t, feeds, "a shorter copy that is whole", func(f Feed) bool { return f.Entries == 2 && f.Error == "" })
	expectInForce("", "0")
	if feeds.Blocks("https://shared.example/phish/000") {
		t.Error("an entry that left the feed still blocks")
	}
}

func TestAnUnchangedFeedIsNotFetchedAgain(t *testing.T) {
	var sent, spared atomic.Int32
	server := newPublisher(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-None-Match") == `"1"` {
			spared.Add(1)
			w.WriteHeader(http.StatusNotModified)
			return
		}
		sent.Add(1)
		w.Header().Set("ETag", `"1"`)
		io.WriteString(w, "bad.example\n")
	})
	feeds := start(t, Config{Sources: []string{server.url}, Dir: t.TempDir(), Interval: quickly})
	await(t, feeds, "three checks", func(Feed) bool { return spared.Load() >= 3 })
	if got := feeds.All()[0]; sent.Load() != 1 || got.Error != "" || got.Entries != 1 {
		t.Errorf("sent %d times: %+v", sent.Load(), got)
	}
}

func TestAFileIsFollowedAndOutlivedByItsCopy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "feed.txt")
	config := Config{Sources: []string{path, path}, Dir: t.TempDir(), Interval: quickly}
	feeds := start(t, config)
	if all := feeds.All(); len(all) != 1 || !strings.Contains(all[0].Error, "no such file") || feeds.Blocks("https://a.example/") {
		t.Fatalf("before the file exists: %+v", all)
	}
	for _, host := range []string{"a.example", "b.example"} {
		if err := os.WriteFile(path, []byte(host+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		await(t, feeds, host, func(f Feed) bool { return f.List.Concerns(host) })
		<-feeds.Changed()
	}
	feeds.Close()
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	if feeds = start(t, config); !feeds.Blocks("https://b.example/") || feeds.Blocks("https://a.example/") {
		t.Errorf("after a restart without the file: %+v", feeds.All())
	}
}

func TestAFeedThatCannotBeSavedIsStillInForce(t *testing.T) {
	notAFolder := filepath.Join("testdata", "urls.txt")
	feeds := start(t, Config{Sources: []string{filepath.Join("testdata", "domains.txt")}, Dir: notAFolder})
	if !feeds.Blocks("https://three.bad.example/") {
		t.Errorf("%+v", feeds.All())
	}
}

func TestASourceIsAFileOrAWebAddress(t *testing.T) {
	for _, source := range []string{"", "ftp://feed.example/KEY", "https:///KEY"} {
		if _, err := Start(Config{Sources: []string{source}}); err == nil || strings.Contains(err.Error(), "KEY") {
			t.Errorf("%q: %v", source, err)
		}
	}
}
