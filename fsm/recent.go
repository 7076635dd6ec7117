package fsm

import (
	"bytes"

	"github.com/linkraft/linkraft/codec"
)

// maxRecentBytes bounds the nominal size of the results kept for commands that
// are sent again: about 50,000 single creates, several times what a cluster
// applies while a proposer is still retrying.
const maxRecentBytes = 2 << 20

// nominalBytes is about what a result and its key take, but for the words of its
// refusals. Two releases in one cluster may choose other words, and must still
// forget the same results.
func nominalBytes(result codec.Result) uint64 {
	size := 32
	for _, outcome := range result.Outcomes {
		size += 4 + len(outcome.Code)
	}
	return uint64(size)
}

func (t *txn) result(value []byte) codec.Result {
	result, err := codec.DecodeResult(value)
	t.fail(err)
	return result
}

// recall answers a command that must not be executed: with its first result if
// it is a duplicate, and with Stale if it could be one whose result is forgotten.
func (t *txn) recall(command codec.Command) (result codec.Result, known bool) {
	if value := t.get(codec.TableRecent, codec.RecentKey(command)); value != nil {
		return t.result(value), true
	}
	// Nobody knew a position ahead of the log, and its result would outstay all others.
	if command.Since < t.head.RecentFloor || command.Since > t.index {
		return codec.Result{Index: t.index, Stale: true}, true
	}
	return codec.Result{}, false
}

func (t *txn) remember(command codec.Command, result codec.Result) {
	t.head.RecentBytes += nominalBytes(result)
	t.put(codec.TableRecent, codec.RecentKey(command), codec.EncodeResult(result))
}

// forgetResults drops the results with the lowest Since until at most
// keepBytes remain, and raises the floor above them.
func (t *txn) forgetResults(keepBytes uint64) {
	if t.head.RecentBytes <= keepBytes {
		return
	}
	var keys [][]byte
	for key, value := range t.ascend(codec.TableRecent, nil, nil) {
		since, err := codec.SinceOfKey(key)
		t.fail(err)
		t.head.RecentFloor = max(t.head.RecentFloor, since+1)
		t.head.RecentBytes -= nominalBytes(t.result(value))
		if keys = append(keys, bytes.Clone(key)); t.head.RecentBytes <= keepBytes {
			break
		}
	}
	for _, key := range keys {
		t.delete(codec.TableRecent, key)
	}
}
