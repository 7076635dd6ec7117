package measure

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/linkraft/linkraft/client"
	"github.com/linkraft/linkraft/jepsen/lab"
	"github.com/linkraft/linkraft/jepsen/workload"
)

// Member is a node of a running cluster.
type Member struct {
	API  *client.Client // to this node alone, without retries
	Kill func(name string) error
}

// KillLeader kills the leader under writes to the others, and tells the pause,
// the errors and the links lost. Any error or loss is errMissed.
func KillLeader(ctx context.Context, out io.Writer, members []Member) error {
	leader, name, err := findLeader(ctx, members)
	if err != nil {
		return err
	}
	survivors := slices.Delete(slices.Clone(members), leader, leader+1)
	var mu sync.Mutex
	var codes []string
	var writes []write
	for _, m := range survivors {
		writes = append(writes, func(ctx context.Context) error {
			link, err := m.API.Create(ctx, client.NewLink{Destination: destination, Tags: []string{workload.Tag}, ExpiresAt: time.Now().Add(time.Hour)})
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				codes = append(codes, link.Code)
			}
			return err
		})
	}
	fmt.Fprintf(out, "%s leads. Creating a link every %v on each other node, and killing %[1]s.\n", name, writeEvery)
	pause, err := underWrites(ctx, writes, func() error { return members[leader].Kill(name) })
	if err != nil {
		return err
	}
	_, successor, err := findLeader(ctx, survivors)
	if err != nil {
		return fmt.Errorf("%s seems to have survived: %w", name, err)
	}
	lost := 0
	for _, code := range codes {
		if slices.ContainsFunc(survivors, func(m Member) bool { to, _ := m.API.Resolve(ctx, code); return to != destination }) {
			lost++
		}
	}
	fmt.Fprintf(out, "%s leads now.\npause:       %d ms\nerrors:      %d of %d writes\nlinks lost:  %d of %d\n",
		successor, pause.Longest.Milliseconds(), pause.Errors, pause.Sent, lost, len(codes))
	if pause.Errors+lost > 0 {
		return errors.Join(errMissed, pause.FirstError)
	}
	return nil
}

// findLeader wants every member ready, so that no kill is made in a cluster that is short of one.
func findLeader(ctx context.Context, members []Member) (index int, name string, err error) {
	for i, m := range members {
		health, err := m.API.Health(ctx)
		if err != nil {
			return 0, "", err
		} else if health.Status != "ok" {
			return 0, "", fmt.Errorf("%s is not ready", health.Node)
		}
		if health.Role == "leader" {
			index, name = i, health.Node
		}
	}
	if name == "" {
		return 0, "", errors.New("none of these nodes leads")
	}
	return index, name, nil
}

// KillOwnLeader is KillLeader on a cluster that it starts itself.
func KillOwnLeader(ctx context.Context, out io.Writer, config lab.Config) error {
	return withLinkraft(ctx, config, func(s *store, _ string) error {
		var members []Member
		for _, n := range s.Nodes {
			members = append(members, Member{n.API, func(string) error { return n.Kill() }})
		}
		return KillLeader(ctx, out, members)
	})
}
