package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/linkraft/linkraft/jepsen/history"
)

// linearizable has porcupine search, group by group, for an order of the
// operations that one machine could have produced.
func linearizable(h *history.History, r *Result, patience time.Duration) {
	groups := map[int][]history.Op{}
	total, open := 0, 0
	for _, op := range h.Ops {
		pending := op.Kind.IsWrite() && op.Open()
		if op.Group == 0 || op.Kind == history.Stats || op.Failed() && !pending {
			continue
		}
		groups[op.Group] = append(groups[op.Group], op)
		total++
		if pending {
			open++
		}
	}
	r.Summary = fmt.Sprintf("%d operations in %d groups; %d writes left open", total, len(groups), open)
	deadline := time.Now().Add(patience)
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		switch search(groups[group], deadline) {
		case porcupine.Illegal:
			ops := shortestIllegal(groups[group], deadline)
			r.fail(ops, "no order explains group %d once this has returned: %s", group, ops[len(ops)-1])
		case porcupine.Unknown:
			r.fail(groups[group], "the search timed out in group %d, which is no pass", group)
			return
		}
	}
}

// searchState adds to the model the fact that all answered operations are placed.
type searchState struct {
	state
	ended bool
}

type endMark struct{}

// searchStep lets an open write happen at any time after its call, or never.
// "Never" is placed after the end mark. Before the mark an open write is tried
// only where it changes something, which spares the search most of its branches.
func searchStep(current, input, _ any) (bool, any) {
	s := current.(searchState)
	op, isOp := input.(history.Op)
	if !isOp || s.ended {
		return true, searchState{ended: true}
	}
	next, possible := s.step(op)
	if op.Open() {
		possible = !next.equal(s.state)
	}
	return possible, searchState{state: next}
}

func search(ops []history.Op, deadline time.Time) porcupine.CheckResult {
	left := time.Until(deadline)
	if left <= 0 {
		return porcupine.Unknown
	}
	const end = int64(history.Never) - 1
	operations := []porcupine.Operation{{Input: endMark{}, Call: end, Return: end}}
	for _, op := range ops {
		operations = append(operations, porcupine.Operation{Input: op, Call: int64(op.Call), Return: int64(op.Settled())})
	}
	return porcupine.CheckOperationsTimeout(porcupine.Model{
		Init: func() any { return searchState{} },
		Step: searchStep,
		Equal: func(a, b any) bool {
			x, y := a.(searchState), b.(searchState)
			return x.ended == y.ended && x.equal(y.state)
		},
	}, operations, left)
}

// shortestIllegal cuts an illegal group off at the first answer that cannot be
// explained, and returns the operations in the order of their answers.
func shortestIllegal(ops []history.Op, deadline time.Time) []history.Op {
	ops = slices.SortedStableFunc(slices.Values(ops), func(a, b history.Op) int { return cmp.Compare(a.Return, b.Return) })
	for i, last := range ops {
		var pending []history.Op
		for _, op := range ops[i+1:] {
			if op.Kind.IsWrite() && op.Call <= last.Return {
				op.Status, op.Reason = history.Unanswered, ""
				pending = append(pending, op)
			}
		}
		if known := slices.Concat(ops[:i], pending, ops[i:i+1]); search(known, deadline) == porcupine.Illegal {
			return known
		}
	}
	return ops
}
