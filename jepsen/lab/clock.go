package lab

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/linkraft/linkraft/jepsen/overlay"
)

// clock is the file from which a skewed build reads how wrong its wall clock is.
type clock struct{ path string }

// set overwrites in place, since the node has the file mapped.
func (c *clock) set(offset time.Duration) error {
	f, err := os.OpenFile(c.path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(binary.Write(f, binary.NativeEndian, int64(offset/time.Second)), f.Close())
}

// StartSkewed starts a node that is down with its wall clock off by offset.
// The machine's clock is never touched. The next Start runs the real binary again.
func (n *Node) StartSkewed(ctx context.Context, offset time.Duration) error {
	if n.lab.config.SkewedBinary == "" {
		return errors.New("the lab has no build with a skewed clock")
	}
	if n.clock == nil {
		n.clock = &clock{filepath.Join(n.lab.dir, n.Name+".clock")}
		n.Process.Env = append(n.Process.Env, overlay.ClockVariable+"="+n.clock.path)
	}
	if err := n.clock.set(offset); err != nil {
		return err
	}
	return n.start(ctx, n.lab.config.SkewedBinary)
}

// JumpClock changes the offset of a node that StartSkewed started, as it runs.
func (n *Node) JumpClock(offset time.Duration) error {
	if n.clock == nil {
		return errors.New(n.Name + " does not run with a skewed clock")
	}
	return n.clock.set(offset)
}

func (n *Node) mendClock() error {
	if n.clock == nil {
		return nil
	}
	return n.clock.set(0)
}
