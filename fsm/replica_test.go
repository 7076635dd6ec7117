package fsm

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/linkraft/linkraft/codec"
)

func randomOp(random *rand.Rand) codec.Op {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	host := pick("a.example", "b.a.example", "c.example")
	return step{
		"verb": pick("create", "create", "create", "import", "update", "disable", "enable", "disable-host", "enable-host",
			"sweep", "put-domain", "delete-domain", "allow", "unallow", "block", "unblock", "unblock", "create-token", "revoke-token"),
		"as": pick("ann", "bob"), "roles": pick("", "trust"), "owner": pick("", "ann", "cy"), "domain": pick("", "", "brand"),
		"code": fmt.Sprint("code", random.IntN(300)), "key": pick("", fmt.Sprint(random.IntN(300))), "id": fmt.Sprint(random.IntN(50)),
		"host": host, "url": "https://" + host + "/", "policy": pick("open", "open", "allowlist"), "subject": "cy",
		"day": fmt.Sprint(random.IntN(9)), "due": "5", "hold": pick("0", "1", "3"),
	}.linkOp()
}

// One replica takes the log an entry at a time. The other takes it in batches
// that overlap, and restarts between them.
func TestReplicasAgreeHoweverTheLogIsCut(t *testing.T) {
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 0))
		steady, restarting := newFixture(t), newFixture(t)
		var log []Entry
		var want [][]codec.Result
		for index := range uint64(100) {
			ops := make([]codec.Op, 1+random.IntN(30))
			for i := range ops {
				ops[i] = randomOp(random)
			}
			log = append(log, entryAt(index+1, ops...))
			results, err := steady.Apply(log[index:])
			must(t, err)
			want = append(want, results[0])
		}
		for done := 0; done < len(log); restarting.reopen() {
			end := min(done+1+random.IntN(20), len(log))
			results, err := restarting.Apply(log[:end])
			must(t, err)
			if !reflect.DeepEqual(results[done:], want[done:end]) {
				t.Fatalf("seed %d: entries %d to %d had other results", seed, done+1, end)
			}
			done = end
		}
		if steady.hash() != restarting.hash() || steady.LinkCount() < 50 {
			t.Errorf("seed %d: %d links and %d, or other content", seed, steady.LinkCount(), restarting.LinkCount())
		}
	}
}
