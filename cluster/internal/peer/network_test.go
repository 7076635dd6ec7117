package peer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/linkraft/linkraft/cluster/internal/quiet"
	"github.com/linkraft/linkraft/codec"
)

// echo is a node that answers a call with its caller and its body.
type echo struct{ cluster, peerAddr string }

func (e echo) ClusterID() string              { return e.cluster }
func (e echo) Locate(string) []string         { return []string{e.peerAddr} }
func (e echo) Report(string) codec.NodeStatus { return codec.NodeStatus{Name: "echo"} }

func (e echo) Welcome(cluster string) error {
	if cluster != e.cluster {
		return errors.New("another cluster")
	}
	return nil
}

func (e echo) Answer(_ context.Context, from string, _ codec.Method, body []byte) ([]byte, error) {
	return append([]byte(from+":"), body...), nil
}

func listen(t *testing.T, id string, host echo, secrets ...string) *Network {
	n, err := Listen(Config{ID: id, Addr: "127.0.0.1:0", Secrets: secrets, Host: host, Log: quiet.New(nil)})
	if err != nil {
		t.Fatal(err)
	}
	n.Serve()
	t.Cleanup(n.Close)
	return n
}

func awaitUp(t *testing.T, p *Peer, up bool) {
	t.Helper()
	for deadline := time.After(30 * time.Second); ; {
		changed := p.network.Changed.Next()
		if p.State().Up == up {
			return
		}
		select {
		case <-changed:
		case <-deadline:
			t.Fatalf("Up never became %v", up)
		}
	}
}

func TestWhoMayConnect(t *testing.T) {
	server := listen(t, "b", echo{cluster: "ours"}, "old", "new")
	for name, c := range map[string]struct {
		secrets              []string
		cluster, to, refusal string
	}{
		"the same secret":                  {[]string{"old"}, "ours", "b", ""},
		"halfway through a rotation":       {[]string{"new", "old"}, "ours", "b", ""},
		"another secret":                   {[]string{"other"}, "ours", "b", "another secret"},
		"one that merely accepts ours":     {[]string{"other", "old"}, "ours", "b", "bad certificate"},
		"another cluster":                  {[]string{"old"}, "theirs", "b", "another cluster"},
		"the former holder of the address": {[]string{"old"}, "ours", "wiped", "now belongs to node b"},
	} {
		t.Run(name, func(t *testing.T) {
			client := listen(t, "a", echo{cluster: c.cluster}, c.secrets...)
			_, err := client.dial(t.Context(), c.to, server.Addr(), codec.ChannelCalls)
			// A server that hangs up on a certificate may reset before its alert is read.
			if (err == nil) != (c.refusal == "") || err != nil && c.refusal != "bad certificate" && !strings.Contains(err.Error(), c.refusal) {
				t.Fatalf("got %v, want %q", err, c.refusal)
			}
		})
	}
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	server := listen(t, "b", echo{cluster: "c"}, "s")
	p := listen(t, "a", echo{"c", server.Addr()}, "s").Peer("b")
	awaitUp(t, p, true)
	var callers sync.WaitGroup
	for i := range 200 {
		callers.Go(func() {
			body := bytes.Repeat(fmt.Append(nil, i), i*10)
			if reply, err := p.Call(t.Context(), codec.MethodPropose, body); err != nil || string(reply) != "a:"+string(body) {
				t.Errorf("call %d: got %.20q, %v", i, reply, err)
			}
		})
	}
	callers.Wait()
}

func TestOnlyAClosedPortIsProofOfDeath(t *testing.T) {
	server := listen(t, "b", echo{cluster: "c"}, "s")
	p := listen(t, "a", echo{"c", server.Addr()}, "s").Peer("b")
	awaitUp(t, p, true)
	if p.Refuses(t.Context()) {
		t.Fatal("a running node counts as dead")
	}
	server.Close()
	awaitUp(t, p, false)
	if _, err := p.Call(t.Context(), codec.MethodPropose, nil); !errors.Is(err, ErrDown) || !p.Refuses(t.Context()) {
		t.Fatalf("a stopped node gives %v, and Refuses is %v", err, p.Refuses(t.Context()))
	}
}
