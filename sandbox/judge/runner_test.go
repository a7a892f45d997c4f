package judge

import (
	"bufio"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"drydock/sandbox"
)

// crowdedContainer is in a job where processes are killed as each request is written.
type crowdedContainer struct {
	sandbox.Container
	kills, perRequest int
}

func (c *crowdedContainer) SharedMemoryKills() int { return c.kills }
func (c *crowdedContainer) Write(p []byte) (int, error) {
	c.kills += c.perRequest
	return len(p), nil
}

func TestAFailureWhileTheJobIsOutOfMemoryIsNoVerdict(t *testing.T) {
	const passed, failed, killed = `"finished":true,"ok":true`, `"finished":true`, `"exit":-9`
	for _, c := range []struct {
		answer          string
		waiting, during int
		want            error
	}{
		{killed, 0, 1, errStarved},
		{killed, 1, 0, errStarved},
		{failed, 0, 1, errStarved},
		{passed, 0, 1, nil},
		{failed, 1, 0, nil},
		{killed, 0, 0, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			const earlier = 3
			r := &runner{
				container: &crowdedContainer{kills: earlier + c.waiting, perRequest: c.during}, killsAtStart: earlier,
				lines: bufio.NewScanner(strings.NewReader("s{" + c.answer + "}\n")),
			}
			if _, err := r.call(t.Context(), testRequest{}, 1); !errors.Is(err, c.want) {
				t.Errorf("%+v: got %v", c, err)
			}
		})
	}
}
