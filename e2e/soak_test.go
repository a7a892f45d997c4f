//go:build integration && soak

package e2e

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/api/types/volume"
)

const (
	memoryCeiling = 200 << 20
	// memorySlack allows for the garbage collector: the heap swings by this much
	// between cycles, whatever has been judged.
	memorySlack = 4 << 20
)

// TestSoak judges SOAK_COUNT distinct candidates, by default 1,000, and compares the
// process's memory around the first tenth with that over the last.
func TestSoak(t *testing.T) {
	count := 1000
	if text := os.Getenv("SOAK_COUNT"); text != "" {
		var err error
		count, err = strconv.Atoi(text)
		must(t, err)
	}
	u := newUser(t, nil)
	want := u.candidates("patches", count)
	u.run(0, "build", cart)
	volumesBefore := volumes(t)

	start := time.Now()
	p := u.command("validate", cart, "--patch", "patches", "--no-cache", "--json").start()
	var early, late []int
	peak := 0
	for ; p.running(); time.Sleep(100 * time.Millisecond) {
		resident := memoryOf(p.Process.Pid, "VmRSS")
		peak = max(peak, memoryOf(p.Process.Pid, "VmHWM"))
		switch done := strings.Count(p.stdout.String(), "\n"); {
		case resident == 0:
		case done >= count/20 && done <= count*3/20:
			early = append(early, resident)
		case done >= count*9/10:
			late = append(late, resident)
		}
	}
	equal(t, "outcomes", column(p.exits(0).lines(), "outcome"), want)
	equal(t, "volumes", volumes(t), volumesBefore)
	if len(early) == 0 || len(late) == 0 {
		t.Fatalf("%d candidates are too few to measure memory on", count)
	}
	t.Logf("%d candidates in %s, with %s of host CPU; resident memory %s after %d, %s at the end and %s at most", count,
		time.Since(start).Round(time.Second), (p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Round(time.Millisecond),
		mebibytes(median(early)), count/10, mebibytes(median(late)), mebibytes(peak))
	if peak >= memoryCeiling || median(late) > median(early)+memorySlack {
		t.Errorf("memory must stay under %s and must not grow", mebibytes(memoryCeiling))
	}
}

// memoryOf returns a field of the process's status in bytes, or 0 once it has ended.
func memoryOf(pid int, field string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	m := regexp.MustCompile(field + `:\s*(\d+) kB`).FindSubmatch(status)
	if m == nil {
		return 0
	}
	kilobytes, _ := strconv.Atoi(string(m[1]))
	return kilobytes << 10
}

func median(values []int) int { return slices.Sorted(slices.Values(values))[len(values)/2] }

func mebibytes(n int) string { return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20)) }

func volumes(t *testing.T) []string {
	t.Helper()
	list, err := engine.VolumeList(context.Background(), volume.ListOptions{})
	must(t, err)
	var names []string
	for _, v := range list.Volumes {
		names = append(names, v.Name)
	}
	slices.Sort(names)
	return names
}
