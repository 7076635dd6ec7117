package fault

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/linkraft/linkraft/client"
	"github.com/linkraft/linkraft/jepsen/lab"
)

const (
	// keptEntries is the length of a short log.
	keptEntries = 200
	// logHold is how long a leader keeps its log for a peer that fell silent, and then some.
	logHold = 6500 * time.Millisecond

	receivingLine = "receiving a snapshot"
	installedLine = "installed a snapshot"
)

// leaveBehind kills a follower and writes until the log no longer reaches back to it.
func (e *episode) leaveBehind() *lab.Node {
	n := e.victim(e.follower())
	e.kill(n)
	held := time.Now().Add(logHold)
	api := e.leader().API
	filler := client.NewLink{Destination: "https://example.com/" + strings.Repeat("x", 1000)}
	for range 2 * keptEntries {
		e.await(func(ctx context.Context) error {
			return lab.Await(ctx, func(ctx context.Context) error { _, err := api.Create(ctx, filler); return err })
		})
	}
	rest := max(time.Second, time.Until(held))
	e.sleep(rest, rest)
	return n
}

// startUntilLogged starts n and waits for a new line in its log, so that a
// fault which did not come about is an error.
func (e *episode) startUntilLogged(n *lab.Node, line string) {
	before := strings.Count(n.Process.Log(), line)
	e.start(n)
	e.await(func(ctx context.Context) error {
		return lab.Await(ctx, func(context.Context) error {
			if strings.Count(n.Process.Log(), line) == before {
				return errors.New(n.Name + " has not logged: " + line)
			}
			return nil
		})
	})
	e.say("%s logs: %s", n.Name, line)
}

func catchUpBySnapshot(e *episode) {
	e.startUntilLogged(e.leaveBehind(), installedLine)
	e.hold = 0
}

// breakSnapshot slows the transfer down, and kills its receiver or its sender halfway.
func breakSnapshot(e *episode) {
	n := e.leaveBehind()
	for _, other := range e.lab.Others(n) {
		e.must(e.lab.Cut(lab.Cut{From: other, To: n, Effect: lab.Throttle}))
	}
	e.startUntilLogged(n, receivingLine)
	e.sleep(100*time.Millisecond, time.Second)
	if e.toss() {
		n, e.record.Spared = e.leader(), nil
	}
	e.kill(n)
	e.hold /= 8
}
