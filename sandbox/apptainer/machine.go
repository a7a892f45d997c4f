package apptainer

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"time"
)

const (
	// watchEvery is how often a container's memory is measured.
	watchEvery = 25 * time.Millisecond
	// sharedHeadroom is room for the user's other processes, where those count too.
	sharedHeadroom = 4096
)

// countsByNamespace reports whether RLIMIT_NPROC holds for each user namespace by itself.
func countsByNamespace() bool {
	var major, minor int
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	_, _ = fmt.Sscanf(string(release), "%d.%d", &major, &minor) // Unknown counts as old.
	return major > 5 || major == 5 && minor >= 14
}

// memoryShare returns the bytes that this process and its containers may use, and
// whether the kernel holds them to that. Slurm's grant counts even where it does not.
func memoryShare() (share int64, bounded bool) {
	info, _ := os.ReadFile("/proc/meminfo")
	share = field(info, "MemTotal") << 10
	if limit := groupLimit(); limit > 0 && limit < share {
		share, bounded = limit, true
	}
	perNode, _ := strconv.ParseInt(os.Getenv("SLURM_MEM_PER_NODE"), 10, 64)
	perCPU, _ := strconv.ParseInt(os.Getenv("SLURM_MEM_PER_CPU"), 10, 64)
	if granted := max(perNode, perCPU*int64(cpuShare())) << 20; granted > 0 {
		share = min(share, granted)
	}
	return share, bounded
}

// cpuShare is the number of cores that this process has been given.
func cpuShare() int {
	cores := runtime.GOMAXPROCS(0)
	if granted, _ := strconv.Atoi(os.Getenv("SLURM_CPUS_ON_NODE")); granted > 0 {
		return min(cores, granted)
	}
	return cores
}

// groupLimit returns the least memory limit of this process's control groups, or 0.
func groupLimit() (least int64) {
	for controller, group := range ownGroups() {
		file, known := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		for ; known; group, known = path.Dir(group), len(group) > 1 {
			data, _ := os.ReadFile(path.Join("/sys/fs/cgroup", controller, group, file))
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64); err == nil && (least == 0 || limit < least) {
				least = limit
			}
		}
	}
	return least
}

// memoryKills returns how many processes of this process's control group, which is also
// its containers', the kernel has killed for want of memory.
func memoryKills() (kills int) {
	for controller, group := range ownGroups() {
		if file, known := map[string]string{"": "memory.events", "memory": "memory.oom_control"}[controller]; known {
			data, _ := os.ReadFile(path.Join("/sys/fs/cgroup", controller, group, file))
			_, count, _ := strings.Cut(string(data), "\noom_kill ")
			n := 0
			_, _ = fmt.Sscan(count, &n) // An old kernel does not count.
			kills += n
		}
	}
	return kills
}

// ownGroups returns this process's control groups by controller, which is "" under cgroup v2.
func ownGroups() map[string]string {
	groups := map[string]string{}
	list, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(list)) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(line, ":")
		groups[controller] = group
	}
	return groups
}

// word returns what follows "name:" at the start of a line of a file in /proc.
func word(data []byte, name string) string {
	for line := range bytes.Lines(data) {
		if rest, found := bytes.CutPrefix(line, []byte(name+":")); found {
			return string(bytes.TrimSuffix(bytes.TrimSpace(rest), []byte(" kB")))
		}
	}
	return ""
}

// field is word for a number. One that is absent is 0.
func field(data []byte, name string) int64 {
	n, _ := strconv.ParseInt(word(data, name), 10, 64)
	return n
}
