package docker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

	"drydock/internal/store"
)

// ownerLabel marks each container and unfinished image with the process that made
// it, as "MACHINE:PID:START". An image's value goes on with ":BUILD".
const ownerLabel = "org.drydock.owner"

// foreignAge is how old a leftover from another machine, or an earlier boot, must be
// before it is swept: whether its owner lives cannot be seen from here.
const foreignAge = 24 * time.Hour

// owner identifies a process. Its start time tells it from a later one with the same ID.
type owner struct {
	machine string
	pid     int
	start   string
}

func (o owner) String() string { return fmt.Sprintf("%s:%d:%s", o.machine, o.pid, o.start) }

func self() owner {
	host, _ := os.Hostname()
	// Process IDs mean something only within one boot and one namespace.
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	_, start := processState(os.Getpid())
	return owner{machine: store.Key(host, boot, namespace)[:12], pid: os.Getpid(), start: start}
}

// processState returns empty strings where /proc does not tell.
func processState(pid int) (state, start string) {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(data[strings.LastIndexByte(string(data), ')')+1:]))
	if len(fields) < 20 {
		return "", ""
	}
	return fields[0], fields[19]
}

// abandoned reports whether the thing with this label, made at this time, has no owner left.
func (o owner) abandoned(label string, made time.Time, running bool) bool {
	parts := strings.Split(label, ":")
	if len(parts) < 3 {
		return false
	}
	if parts[0] != o.machine {
		return !running && time.Since(made) > foreignAge
	}
	pid, err := strconv.Atoi(parts[1])
	if err != nil || pid <= 0 {
		return false
	}
	if errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return true
	}
	state, start := processState(pid)
	return state == "Z" || start != "" && start != parts[2]
}

// Sweep removes the containers and unfinished images of Drydock processes that have died.
func (e *Engine) Sweep(ctx context.Context) (removed int, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	ours := filters.NewArgs(filters.Arg("label", ownerLabel))
	containers, err := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: ours})
	if err != nil {
		return 0, e.explain("list containers", err)
	}
	for _, c := range containers {
		if e.owner.abandoned(c.Labels[ownerLabel], time.Unix(c.Created, 0), c.State == container.StateRunning) {
			if err := e.remove(ctx, c.ID); err != nil {
				return removed, err
			}
			removed++
		}
	}
	return removed + e.removeImages(ctx, ownerLabel, func(i image.Summary) bool {
		return e.owner.abandoned(i.Labels[ownerLabel], time.Unix(i.Created, 0), false)
	}), nil
}

// removeImages removes unfinished images, each with the untagged ones beneath it.
// One that cannot go now is left for a later sweep.
func (e *Engine) removeImages(ctx context.Context, label string, doomed func(image.Summary) bool) (removed int) {
	images, _ := e.api.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("label", label))})
	for _, i := range images {
		if doomed(i) {
			if _, err := e.api.ImageRemove(ctx, i.ID, image.RemoveOptions{Force: true, PruneChildren: true}); err == nil {
				removed++
			}
		}
	}
	return removed
}
