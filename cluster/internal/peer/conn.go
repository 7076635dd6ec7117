package peer

import (
	"context"
	"net"
	"time"
)

const (
	// raftStall ends a Raft call that makes no progress although the session
	// to its peer lives.
	raftStall = 10 * time.Second
	// snapshotStall is the same for a snapshot, whose receiver syncs as it goes.
	snapshotStall = 30 * time.Second
)

// conn is a TLS connection with deadlines that measure silence, not length.
type conn struct {
	net.Conn
	raw     net.Conn
	network *Network
	peerID  string

	readPatience, writePatience time.Duration // zero waits for ever
}

func (c *conn) Read(p []byte) (int, error) {
	if c.readPatience > 0 {
		c.raw.SetReadDeadline(time.Now().Add(c.readPatience))
	}
	return c.Conn.Read(p)
}

func (c *conn) Write(p []byte) (int, error) {
	if c.writePatience > 0 {
		c.raw.SetWriteDeadline(time.Now().Add(c.writePatience))
	}
	return c.Conn.Write(p)
}

// Close skips TLS's farewell, which can block. Every message states its length,
// so a cut is noticed without it.
func (c *conn) Close() error {
	c.network.mu.Lock()
	delete(c.network.conns, c)
	c.network.mu.Unlock()
	return c.raw.Close()
}

// limit bounds what happens on c by ctx and d, until the result is called.
func (c *conn) limit(ctx context.Context, d time.Duration) (lift func()) {
	c.raw.SetDeadline(time.Now().Add(d))
	stop := context.AfterFunc(ctx, func() { c.raw.Close() })
	return func() {
		stop()
		c.raw.SetDeadline(time.Time{})
	}
}
