package service

import (
	"testing"
	"time"
)

func TestImportPiecesFollowTheTimeOfACommit(t *testing.T) {
	var pace importPace
	for _, c := range []struct {
		fixed, perRow time.Duration
		want          int
	}{
		{5 * time.Millisecond, 10 * time.Microsecond, 1000},
		{10 * time.Millisecond, 160 * time.Microsecond, 250},
		{time.Second, 0, minPieceRows},
		{0, 100 * time.Microsecond, 500},
	} {
		for range 30 {
			pace.observe(pace.rows(), c.fixed+time.Duration(pace.rows())*c.perRow)
		}
		if got := pace.rows(); got != c.want {
			t.Errorf("at %v and %v a row: pieces of %d, want %d", c.fixed, c.perRow, got, c.want)
		}
	}
}
