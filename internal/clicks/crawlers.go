package clicks

import (
	"hash/maphash"
	"time"

	"github.com/x-way/crawlerdetect"
	"golang.org/x/time/rate"
)

const (
	// The list of known crawlers takes 1 to 4 µs for each byte of an agent, so that a flood of new
	// agents could use a whole core. It is given this many bytes a second, and a burst.
	listBytesPerSecond = 50_000
	listBurstBytes     = 250_000
	maxVerdicts        = 50_000
)

// verdict says whether an agent is a crawler or a link preview.
type verdict struct {
	bot   bool
	hasty bool // there was no time to ask the list of known crawlers
}

// crawlers tells programs from people by their User-Agent.
type crawlers struct {
	budget   *rate.Limiter
	seed     maphash.Seed
	verdicts map[uint64]bool // by the agent's hash
}

func newCrawlers() *crawlers {
	return &crawlers{
		budget:   rate.NewLimiter(listBytesPerSecond, listBurstBytes),
		seed:     maphash.MakeSeed(),
		verdicts: map[uint64]bool{},
	}
}

func (c *crawlers) judge(agent string) verdict {
	key := maphash.String(c.seed, agent)
	if bot, known := c.verdicts[key]; known {
		return verdict{bot: bot}
	}
	if !c.budget.AllowN(time.Now(), len(agent)) {
		return verdict{hasty: true}
	}
	if len(c.verdicts) >= maxVerdicts {
		clear(c.verdicts)
	}
	bot := crawlerdetect.IsCrawler(agent)
	c.verdicts[key] = bot
	return verdict{bot: bot}
}
