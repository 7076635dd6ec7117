package httpapi

import (
	"bytes"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unsafe"

	"github.com/valyala/fasthttp"
)

// chunked is the length that fasthttp gives a chunked body.
const chunked = -1

// serveRedirectListener translates a request on the redirect listener, which
// knows visits and probes and nothing else.
func (a *API) serveRedirectListener(ctx *fasthttp.RequestCtx) {
	defer func() {
		if cause := recover(); cause != nil {
			a.logPanic(cause)
			ctx.Conn().Close()
		}
	}()
	header := &ctx.Request.Header
	host, path, ok := splitTarget(view(header.Host()), view(header.RequestURI()))
	if !ok {
		ctx.Error("400 Bad Request", http.StatusBadRequest)
		ctx.SetConnectionClose()
		return
	}
	scratch := a.scratch.Get().(*[]byte)
	defer a.scratch.Put(scratch)
	var reply answer
	if method := view(header.Method()); isProbe(path) && isRead(method) {
		reply = a.probe(path)
	} else {
		peer, _ := ctx.RemoteAddr().(*net.TCPAddr)
		reply = a.answerVisit(&visit{
			method: method, host: host, path: path, peer: peer.AddrPort().Addr(),
			forwardedFor: joined(header.PeekAll("X-Forwarded-For")), header: fastHeaders{header}, at: time.Now(), scratch: scratch,
		})
	}
	ctx.SetStatusCode(reply.status)
	reply.eachHeader(func(name, value string) { ctx.Response.Header.SetCanonical(unview(name), unview(value)) })
	ctx.Response.SetBodyRaw(reply.body)
	if hasBody := header.ContentLength() > 0 || header.ContentLength() == chunked; hasBody || a.draining.Load() {
		ctx.SetConnectionClose()
	}
}

// splitTarget reads a request's target as net/http does. fasthttp's own reading
// would fold slashes and dots, which can be part of a code.
func splitTarget(hostHeader, target string) (host, path string, ok bool) {
	if strings.HasPrefix(target, "/") {
		path, _, _ = strings.Cut(target, "?")
		path, err := url.PathUnescape(path)
		return hostHeader, path, err == nil
	}
	absolute, err := url.ParseRequestURI(target)
	if err != nil {
		return "", "", false
	}
	return absolute.Host, absolute.Path, true
}

type fastHeaders struct{ *fasthttp.RequestHeader }

func (h fastHeaders) Get(name string) string { return view(h.PeekCanonical(unview(name))) }

func joined(lines [][]byte) string {
	if len(lines) == 1 {
		return view(lines[0])
	}
	return view(bytes.Join(lines, []byte(",")))
}

// view lends bytes as a string, which is good until the handler returns.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// unview lends a string to a function that only reads.
func unview(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
