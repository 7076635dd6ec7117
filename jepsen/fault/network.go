package fault

import (
	"time"

	"github.com/linkraft/linkraft/jepsen/lab"
)

// longPartition outlasts gossip's memory of a dead node, and Raft's longest back-off.
const longPartition = 65 * time.Second

func networkFaults() []Kind {
	return []Kind{
		{Name: "isolate-leader", Needs: Network, inject: func(e *episode) { e.isolate(e.leader(), lab.Drop) }},
		{Name: "isolate-follower", Needs: Network, inject: func(e *episode) { e.isolate(e.follower(), lab.Drop) }},
		{Name: "firewall", Needs: Network, inject: func(e *episode) { e.isolate(e.anyNode(), lab.Refuse) }},
		{Name: "long-partition", Needs: Network, rare: longPartition, inject: func(e *episode) {
			e.isolate(e.anyNode(), lab.Drop)
			e.hold = longPartition
		}},
		{Name: "split-all", Needs: Network, inject: splitAll},
		{Name: "one-way-in", Needs: Network, inject: func(e *episode) { e.oneWay(true) }},
		{Name: "one-way-out", Needs: Network, inject: func(e *episode) { e.oneWay(false) }},
		{Name: "bridge", Needs: Network, inject: bridge},
		{Name: "flapping", Needs: Network, inject: flapping},
		{Name: "broken-snapshot", Needs: Network, shortLog: true, inject: breakSnapshot},
		{Name: "mixed", Needs: Network, inject: mixed},
	}
}

func (e *episode) cutOff(n *lab.Node, effect lab.Effect) {
	e.must(e.lab.Cut(lab.Between(effect, n, e.lab.Others(n)...)...))
}

func (e *episode) anyEffect() lab.Effect {
	if e.toss() {
		return lab.Refuse
	}
	return lab.Drop
}

func (e *episode) isolate(n *lab.Node, effect lab.Effect) {
	e.say("cut %s off from the others, with %s", e.describe(n), effect)
	e.record.CutOff = names(e.victim(n))
	e.cutOff(n, effect)
}

func splitAll(e *episode) {
	e.say("cut every node off from the others")
	e.record.CutOff = names(e.lab.Nodes...)
	for _, n := range e.lab.Nodes {
		e.cutOff(n, lab.Drop)
	}
}

func (e *episode) oneWay(inbound bool) {
	n, effect := e.victim(e.anyNode()), e.anyEffect()
	if inbound {
		e.say("answer calls to %s with %s; its own calls work", e.describe(n), effect)
	} else {
		e.say("answer calls from %s with %s; calls to it work", e.describe(n), effect)
	}
	for _, other := range e.lab.Others(n) {
		cut := lab.Cut{From: n, To: other, Effect: effect}
		if inbound {
			cut.From, cut.To = other, n
		}
		e.must(e.lab.Cut(cut))
	}
}

// bridge parts the leader from one follower. Only the node that sees both is
// sure to be in whichever quorum works.
func bridge(e *episode) {
	leader, effect := e.leader(), e.anyEffect()
	far := e.oneOf(e.lab.Others(leader))
	e.record.Spared = names(e.lab.Others(leader, far)...)
	e.say("cut the link between %s, with %s", e.describe(leader, far), effect)
	e.must(e.lab.Cut(lab.Between(effect, leader, far)...))
}

// flapping cuts and mends at about the pace of elections.
func flapping(e *episode) {
	n := e.victim(e.anyNode())
	e.say("cut %s off and reconnect it, eight times", e.describe(n))
	for range 8 {
		e.cutOff(n, e.anyEffect())
		e.sleep(50*time.Millisecond, 900*time.Millisecond)
		e.must(e.lab.Reconnect())
		e.sleep(50*time.Millisecond, 600*time.Millisecond)
	}
	e.hold = 0
}

// mixed piles faults on any nodes, and lifts some, with no recovery in between.
// The quorum may come and go, so it spares nobody.
func mixed(e *episode) {
	for range 8 {
		n := e.oneOf(e.lab.Nodes)
		switch e.random.IntN(7) {
		case 0:
			e.say("SIGKILL to %s", n.Name)
			e.must(n.Kill())
		case 1:
			e.say("SIGSTOP to %s", n.Name)
			n.Pause()
		case 2:
			e.say("cut %s off", n.Name)
			e.cutOff(n, e.anyEffect())
		case 3:
			to := e.oneOf(e.lab.Others(n))
			e.say("cut calls from %s to %s", n.Name, to.Name)
			e.must(e.lab.Cut(lab.Cut{From: n, To: to, Effect: e.anyEffect()}))
		case 4:
			if e.lab.HasDisks() {
				e.say("hang the disk of %s", n.Name)
				e.must(n.HangDisk())
			}
		default:
			e.say("lift all faults")
			e.must(e.lab.Heal(e.ctx))
		}
		e.sleep(0, 1500*time.Millisecond)
	}
	e.hold /= 4
}
