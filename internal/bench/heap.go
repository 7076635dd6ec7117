package bench

import (
	"context"
	"sync"
	"time"

	"github.com/linkraft/linkraft/internal/localcluster"
)

// WatchHeap samples the nodes' heaps twice a second. The function that it returns
// stops it, and gives the most megabytes that any of them had in use, garbage included.
func WatchHeap(ctx context.Context, nodes ...*localcluster.Node) (finish func() (megabytes float64, err error)) {
	var peak float64
	var clients []*Client
	for _, node := range nodes {
		clients = append(clients, NewClient(node.HTTPAddr, ""))
	}
	sampled := Background(ctx, Load{Clients: 1, Rate: 2}, func() error {
		for _, client := range clients {
			bytes, err := client.Metric("go_memstats_heap_inuse_bytes")
			if err != nil {
				return err
			}
			peak = max(peak, bytes/1e6)
		}
		return nil
	})
	return sync.OnceValues(func() (float64, error) {
		err := sampled().Err()
		return peak, err
	})
}

// Eventually calls check until it returns nil, or Patience has run out.
func Eventually(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for {
		if err := check(); err == nil || !Sleep(ctx, 100*time.Millisecond) {
			return err
		}
	}
}
