package blocklist

import (
	"net/netip"
	"strings"

	"github.com/linkraft/linkraft/internal/link"
)

// addEntry adds a host or a URL, with or without its scheme, and reports whether it is one.
func (l *List) addEntry(text string) bool {
	if _, err := netip.ParsePrefix(text); err == nil {
		l.entries++ // understood, but no destination is an IP address
		return true
	}
	href := serialise(withScheme(text))
	host, page := pageOf(href)
	// A single label is a stray word or a whole top-level domain, never a threat.
	if !strings.Contains(host, ".") && !strings.HasPrefix(host, "[") || strings.ContainsAny(host, `*,;"'(){}=!`) {
		return false
	}
	l.entries++
	if strings.IndexByte(page, '/') == len(page)-1 {
		l.add(&l.hosts, host)
	} else {
		l.add(&l.urls, page)
		l.add(&l.urlHosts, host)
	}
	return true
}

func withScheme(text string) string {
	before, after, _ := strings.Cut(text, "/")
	switch scheme := strings.ToLower(before); {
	case scheme == "hxxp:" || scheme == "hxxps:": // as reports write them, so that nobody clicks
		return "http:/" + strings.ReplaceAll(after, "[.]", ".")
	case strings.HasSuffix(scheme, ":"):
		return text
	case strings.Contains(before, "@"): // a mail address says nothing against its host
		return ""
	}
	return "http://" + strings.TrimPrefix(strings.TrimPrefix(text, "*"), ".")
}

// serialise returns a URL as it would be stored as a destination, or "".
func serialise(text string) string {
	if href, ok := serialisePlain(text); ok {
		return href
	}
	return link.ParseDestination(text).URL
}

// serialisePlain spares the full parser the URLs that it would leave as they are,
// which in a feed are nearly all. A fuzz target holds the two together.
func serialisePlain(text string) (href string, ok bool) {
	rest, ok := strings.CutPrefix(text, "http://")
	if !ok {
		rest, ok = strings.CutPrefix(text, "https://")
	}
	authority, path, hasPath := strings.Cut(rest, "/")
	if !ok || len(text) >= link.MaxDestinationBytes || !isPlainAuthority(authority) || !isPlainPath(path) {
		return "", false
	}
	if !hasPath {
		return text + "/", true
	}
	return text, true
}

func isPlainAuthority(authority string) bool {
	if address, err := netip.ParseAddrPort(authority); err == nil {
		port := address.Port()
		return address.Addr().Is4() && port != 80 && port != 443 && address.String() == authority
	}
	last := authority[strings.LastIndexByte(authority, '.')+1:]
	if last == "" || last[0] < 'a' { // browsers read a host that ends in a number as an address
		address, err := netip.ParseAddr(authority)
		return err == nil && address.Is4()
	}
	return len(authority) <= link.MaxHostBytes && authority[0] != '.' &&
		!strings.Contains(authority, "xn--") && !strings.Contains(authority, "..") &&
		strings.Trim(authority, "abcdefghijklmnopqrstuvwxyz0123456789.-") == ""
}

func isPlainPath(path string) bool {
	const kept = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~/?=&%+,:;@!$()*"
	for segment := range strings.SplitSeq(path, "/") {
		if strings.HasPrefix(segment, ".") || strings.HasPrefix(segment, "%2") { // perhaps . or ..
			return false
		}
	}
	return strings.Trim(path, kept) == ""
}
