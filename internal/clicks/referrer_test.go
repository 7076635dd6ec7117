package clicks

import (
	"regexp"
	"strings"
	"testing"
)

func FuzzReferrer(f *testing.F) {
	known := map[string]string{
		"https://news.example/item?id=1":       "news.example",
		"HTTP://News.Example.:8080":            "news.example",
		"https://ann:pw@a.example/@b.example":  "a.example",
		"https://a.example?x=@b.example":       "a.example",
		"https://a.example\\b":                 "a.example",
		"android-app://com.google.android.gm/": "com.google.android.gm",
		"/path?to=https://a.example":           "",
		"about:blank":                          "",
		"https://[::1]/":                       "",
		"https://<script>/":                    "",
		"https://-2+3/":                        "",
		"https://\u212a.example/":              "",
		"https://" + strings.Repeat("a", 254):  "",
	}
	for referer := range known {
		f.Add(referer)
	}
	harmless := regexp.MustCompile(`^([a-z0-9][a-z0-9._-]{0,252})?$`)
	f.Fuzz(func(t *testing.T, referer string) {
		host := cleanHost(refererHost(referer))
		if want, ok := known[referer]; ok && host != want || !harmless.MatchString(host) {
			t.Errorf("%q gives %q", referer, host)
		}
	})
}
