package httpapi

import (
	"testing"

	"github.com/VictoriaMetrics/metrics"
)

func TestAShutdownThatCutsNothingOffSucceeds(t *testing.T) {
	api, _, _ := innerAPI(t, Config{})
	for range 50 {
		config := api.config
		config.Metrics = metrics.NewSet()
		listeners := Listeners{Main: listen(t), Redirect: listen(t)}
		servers := New(config).Serve(listeners)
		user{t: t, url: "http://" + listeners.Redirect.Addr().String()}.do("GET /health/live", nil)
		if err := servers.Shutdown(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}
