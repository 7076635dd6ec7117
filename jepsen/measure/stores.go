package measure

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"

	"github.com/linkraft/linkraft/client"
	"github.com/linkraft/linkraft/jepsen/lab"
)

const destination = "https://example.com/measure"

// store is three processes of Linkraft or of etcd.
type store struct {
	*lab.Lab
	write func(context.Context, *lab.Node) error
	// leader fails unless all three nodes serve and one of them leads.
	leader func(context.Context) (*lab.Node, error)
}

// heal undoes all faults, and returns the leader of the whole cluster.
func (s *store) heal(ctx context.Context) (leader *lab.Node, err error) {
	if err := s.Heal(ctx); err != nil {
		return nil, err
	}
	err = await(ctx, func(ctx context.Context) (err error) {
		leader, err = s.leader(ctx)
		return err
	})
	return leader, err
}

func (s *store) writesTo(nodes []*lab.Node) []write {
	var writes []write
	for _, n := range nodes {
		writes = append(writes, func(ctx context.Context) error { return s.write(ctx, n) })
	}
	return writes
}

// newLinkraft has the default settings, apart from the flags of config.
func newLinkraft(config lab.Config) (*store, error) {
	l, err := lab.New(config)
	if err != nil {
		return nil, err
	}
	return &store{
		Lab: l,
		write: func(ctx context.Context, n *lab.Node) error {
			_, err := n.API.Create(ctx, client.NewLink{Destination: destination})
			return err
		},
		leader: func(ctx context.Context) (*lab.Node, error) {
			if err := l.AwaitWhole(ctx); err != nil {
				return nil, err
			}
			return l.Leader(ctx)
		},
	}, nil
}

// newEtcd puts etcd, with its default settings, in the place of each node.
func newEtcd(config lab.Config) (*store, error) {
	path, err := exec.LookPath("etcd")
	if err != nil {
		return nil, errors.New("the comparison needs the program etcd: Debian has it as etcd-server")
	}
	config.Binary = path
	l, err := lab.New(config)
	if err != nil {
		return nil, err
	}
	var members []string
	for _, n := range l.Nodes {
		members = append(members, n.Name+"=http://"+n.Process.PeerAddr)
	}
	for _, n := range l.Nodes {
		p := n.Process
		p.RedirectAddr = ""
		p.Env = []string{
			"ETCD_NAME=" + n.Name, "ETCD_DATA_DIR=" + p.DataDir, "ETCD_INITIAL_CLUSTER=" + strings.Join(members, ","),
			"ETCD_LISTEN_CLIENT_URLS=" + p.URL(), "ETCD_ADVERTISE_CLIENT_URLS=" + p.URL(),
			"ETCD_LISTEN_PEER_URLS=http://" + p.PeerAddr, "ETCD_INITIAL_ADVERTISE_PEER_URLS=http://" + p.PeerAddr,
		}
		p.Wrapper = append(p.Wrapper, "sh", "-c", `exec "$0"`) // drops Linkraft's arguments
	}
	e := etcd{l}
	return &store{Lab: l, write: e.put, leader: e.leader}, nil
}

type etcd struct{ *lab.Lab }

func (e etcd) call(ctx context.Context, n *lab.Node, path string, question, answer any) error {
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.Process.URL()+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := e.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(err, fmt.Errorf("etcd answered %s: %s", response.Status, body))
	}
	return json.Unmarshal(body, answer)
}

func (e etcd) put(ctx context.Context, n *lab.Node) error {
	return e.call(ctx, n, "/v3/kv/put", map[string][]byte{"key": []byte(rand.Text()), "value": []byte(destination)}, &struct{}{})
}

func (e etcd) leader(ctx context.Context) (leader *lab.Node, err error) {
	for _, n := range e.Nodes {
		var status struct {
			Header struct {
				Member string `json:"member_id"`
			}
			Leader string
		}
		if err := errors.Join(e.put(ctx, n), e.call(ctx, n, "/v3/maintenance/status", struct{}{}, &status)); err != nil {
			return nil, err
		}
		if status.Leader == status.Header.Member {
			leader = n
		}
	}
	if leader == nil {
		return nil, errors.New("no etcd leads")
	}
	return leader, nil
}
