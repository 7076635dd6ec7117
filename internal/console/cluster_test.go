package console_test

import "testing"

func TestAFailoverAndALostQuorumCanBeWatched(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	first := s.Leader()
	watched, other := s.Others(first)[0], s.Others(first)[1]
	b := openConsole(t, watched.URL(), s.AdminToken)
	b.click("Cluster")
	b.sees("Healthy. 1 node can fail", first.Name+" leads")

	first.Kill()
	b.sees(first.Name+" is unreachable", "If another node fails")
	b.sees(s.Leader().Name + " leads, in term")
	b.lists(".node.leader h2", s.Leader().Name)

	other.Kill()
	b.sees("No quorum: 1 of 3 voters")
	b.picture("cluster-no-quorum")
	b.expectFailedRequests("503", "ERR_")
	b.click("My links")
	b.sees("Loading…")
	b.sees("No quorum: this node", "Waiting for the cluster")
	b.picture("links-no-quorum")
	s.Start(first, other)
	b.sees("No links yet")
	b.seesNo("No quorum")

	b.click("Cluster")
	b.sees("Healthy")
	next := s.Others(s.Leader())[0]
	b.click("Make leader " + next.Name)
	b.confirm("Hand over")
	b.lists(".node.leader h2", next.Name)

	watched.Kill()
	b.sees(watched.Name + ", which serves this page, does not answer")
}
