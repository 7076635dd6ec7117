package httpapi

import (
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// serveVisitor translates a visit on the main listener.
func (a *API) serveVisitor(w http.ResponseWriter, r *http.Request) {
	scratch := a.scratch.Get().(*[]byte)
	defer a.scratch.Put(scratch)
	a.answerVisit(&visit{
		method: r.Method, host: r.Host, path: r.URL.Path,
		peer: peerOf(r), forwardedFor: forwardedFor(r), header: r.Header, at: time.Now(), scratch: scratch,
	}).writeTo(w)
}

func (r answer) writeTo(w http.ResponseWriter) {
	header := w.Header()
	r.eachHeader(func(name, value string) { header[name] = []string{strings.Clone(value)} })
	if len(r.body) > 0 {
		header.Set("Content-Length", strconv.Itoa(len(r.body)))
	}
	w.WriteHeader(r.status)
	w.Write(r.body)
}

func peerOf(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // always that of a TCP connection
	return peer.Addr()
}

// forwardedFor joins all the header's lines: some balancers add their own after the client's.
func forwardedFor(r *http.Request) string {
	return strings.Join(r.Header["X-Forwarded-For"], ",")
}
