package apptainer

import (
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// meter measures a container's memory from the host, where no program in it can
// interfere. It holds the container's own /proc and its scratch folders.
type meter struct {
	proc    *os.Root
	scratch []*os.File
}

func openMeter(pid int, scratch map[string]string) (m *meter, err error) {
	root := fmt.Sprintf("/proc/%d/root", pid)
	m = &meter{}
	if m.proc, err = os.OpenRoot(root + "/proc"); err != nil {
		return nil, err
	}
	for dir := range scratch {
		f, err := os.Open(root + dir)
		if err != nil {
			m.close()
			return nil, err
		}
		m.scratch = append(m.scratch, f)
	}
	return m, nil
}

func (m *meter) close() {
	_ = m.proc.Close()
	closeAll(m.scratch...)
}

// exceeds counts what cannot be dropped and read again: the processes' own pages, and
// the files in the scratch folders.
func (m *meter) exceeds(limit int64) bool {
	var files int64
	for _, dir := range m.scratch {
		var space unix.Statfs_t
		if unix.Fstatfs(int(dir.Fd()), &space) == nil {
			files += int64(space.Blocks-space.Bfree) * space.Bsize
		}
	}
	// The first measure is cheap, but counts a page once for each process that shares it.
	return m.total(files, resident) > limit && m.total(files, proportional) > limit
}

// measure returns a process's private and shared memory, in KiB.
type measure func(proc *os.Root, pid string) (private, shared int64)

func (m *meter) total(files int64, of measure) int64 {
	var private, shared int64
	pids, _ := fs.Glob(m.proc.FS(), "[1-9]*")
	for _, pid := range pids {
		p, s := of(m.proc, pid)
		private, shared = private+p, shared+s
	}
	// Shared pages may be those of the files.
	return private<<10 + max(shared<<10, files)
}

// A process that has just ended has empty files, and so counts for nothing.
func resident(proc *os.Root, pid string) (private, shared int64) {
	status, _ := proc.ReadFile(pid + "/status")
	return field(status, "RssAnon") + field(status, "VmSwap"), field(status, "RssShmem")
}

func proportional(proc *os.Root, pid string) (private, shared int64) {
	maps, err := proc.ReadFile(pid + "/smaps_rollup")
	switch {
	case err != nil:
		return resident(proc, pid)
	case word(maps, "Pss_Anon") == "": // Before Linux 5.3.
		return field(maps, "Pss") + field(maps, "SwapPss"), 0
	}
	return field(maps, "Pss_Anon") + field(maps, "SwapPss"), field(maps, "Pss_Shmem")
}
