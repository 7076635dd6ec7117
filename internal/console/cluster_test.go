package console_test

import (
	"maps"
	"net/http"
	"sync/atomic"
	"testing"
)

func TestAFailoverAndALostQuorumCanBeWatched(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	watched, first, other := s.Nodes[0], s.Nodes[1], s.Nodes[2]
	b := openConsole(t, watched.URL(), s.AdminToken)
	b.expectFailedRequests("503", "ERR_")
	b.click("Cluster")
	b.sees("Healthy. 1 node can fail")

	if s.Leader() == first {
		first, other = other, first
	}
	b.click("Make leader " + first.Name)
	b.confirm("Hand over")
	b.lists(".node.leader h2", first.Name)

	first.Kill()
	b.sees(first.Name+" is unreachable", "If another node fails")
	b.sees(s.Leader().Name + " leads, in term")
	b.until(`%s.includes(document.querySelector(".node.leader h2")?.innerText)`, []string{watched.Name, other.Name})

	other.Kill()
	b.sees("No quorum: 1 of 3 voters")
	b.picture("cluster-no-quorum")
	b.click("My links")
	b.sees("No quorum: this node", "Waiting for the cluster")
	b.picture("links-no-quorum")
	s.Start(first, other)
	b.sees("No links yet")
	b.seesNo("No quorum")

	b.click("Cluster")
	b.sees("Healthy")
	watched.Kill()
	b.sees(watched.Name + ", which serves this page, does not answer")
}

func TestARemovedNodeSaysSo(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	b := openConsole(t, s.Nodes[1].URL(), s.AdminToken)
	b.expectFailedRequests("503")
	b.click("Cluster")
	b.sees("Healthy")
	if err := s.admin.RemoveMember(t.Context(), s.Nodes[1].Name); err != nil {
		t.Fatal(err)
	}
	b.sees("The node that serves this page was removed")
}

func (s *site) figuresLeaveButtonsInPlace(t *testing.T) {
	var applied atomic.Int64
	b := openConsole(t, s.behindProxy(t, func(r *http.Response) error {
		if r.Request.URL.Path != "/v1/cluster" {
			return nil
		}
		return rewrite(r, func(cluster object) {
			cluster["term"] = 1
			for i, member := range cluster["members"].([]any) {
				maps.Copy(member.(object), object{"role": []string{"leader", "follower"}[min(i, 1)], "status": "ready", "detail": "", "appliedIndex": applied.Load()})
			}
		})
	}), s.AdminToken)
	b.click("Cluster")
	b.until(`globalThis.button = document.querySelector(".node button")`)
	applied.Store(7)
	b.lists(".node .facts > :first-child dd", "7", "7", "7")
	b.until("button.isConnected")
}
