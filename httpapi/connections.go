package httpapi

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/VictoriaMetrics/metrics"
)

const (
	maxConnections = 10_000 // for each listener
	// reservedFiles are left for the node's peers and its disk, however many visitors come.
	reservedFiles    = 256
	acceptRetryDelay = 250 * time.Millisecond
)

func connectionLimit() int64 {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) != nil || files.Cur >= 2*maxConnections+reservedFiles {
		return maxConnections
	}
	return max(int64(files.Cur)-reservedFiles, int64(files.Cur)/2) / 2
}

// cappedListener closes at once each connection past its limit, so that a
// balancer can try another node, and outlives a passing failure to accept.
type cappedListener struct {
	*net.TCPListener
	limit   int64
	open    atomic.Int64
	refused *metrics.Counter
	log     *slog.Logger
}

func (a *API) capConnections(name string, socket *net.TCPListener, limit int64) *cappedListener {
	l := &cappedListener{TCPListener: socket, limit: limit, log: a.log}
	l.refused = a.meters.set.NewCounter(fmt.Sprintf("linkraft_connections_refused_total{listener=%q}", name))
	a.meters.set.NewGauge(fmt.Sprintf("linkraft_connections{listener=%q}", name), func() float64 { return float64(l.open.Load()) })
	return l
}

func (l *cappedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil, err
		case err != nil:
			l.log.Warn("cannot accept a connection", "error", err)
			time.Sleep(acceptRetryDelay)
		case l.open.Load() >= l.limit:
			l.refused.Inc()
			conn.Close()
		default:
			l.open.Add(1)
			return &countedConn{TCPConn: conn, open: &l.open}, nil
		}
	}
}

type countedConn struct {
	*net.TCPConn
	open   *atomic.Int64
	closed atomic.Bool
}

func (c *countedConn) Close() error {
	if !c.closed.Swap(true) {
		c.open.Add(-1)
	}
	return c.TCPConn.Close()
}
