package docker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"
	"golang.org/x/sys/unix"

	"drydock/sandbox"
)

// The products that answer on Docker's API.
const (
	productDocker = "Docker"
	productPodman = "Podman"
)

const (
	// bytesPerInode bounds the number of files in a scratch folder by its size.
	bytesPerInode = 4096
	// leastPIDMax is the lowest number of process IDs that Linux comes with.
	leastPIDMax = 32768
)

func product(ctx context.Context, api *client.Client) (string, error) {
	version, err := api.ServerVersion(ctx)
	if slices.ContainsFunc(version.Components, func(c types.ComponentVersion) bool { return strings.HasPrefix(c.Name, productPodman) }) {
		return productPodman, err
	}
	return productDocker, err
}

// removesItself reports whether the engine can be left to remove a container that has
// ended. Podman would forget its exit status.
func (e *Engine) removesItself() bool { return e.info.Product != productPodman }

func (e *Engine) ulimits() []*container.Ulimit {
	limits := []*container.Ulimit{{Name: "core"}, {Name: "nofile", Soft: 8192, Hard: 8192}}
	// Unasked, Podman raises this one to the kernel's greatest, which a confined root may not do.
	var own unix.Rlimit
	if e.info.Product == productPodman && e.info.Local && unix.Getrlimit(unix.RLIMIT_NPROC, &own) == nil {
		most := int64(min(own.Max, leastPIDMax))
		limits = append(limits, &container.Ulimit{Name: "nproc", Soft: most, Hard: most})
	}
	return limits
}

// scratch returns the mounts that make folders writable. A tmpfs has a size on every
// storage driver; the image's own layer may not.
func (e *Engine) scratch(dirs []string, size int64) map[string]string {
	mounts, own := map[string]string{}, fmt.Sprintf("nr_inodes=%d,uid=%d,gid=%[2]d", size/bytesPerInode, sandbox.UID)
	if e.info.Product == productPodman {
		// Podman takes neither an owner nor a count of files, which the memory limit still bounds.
		own = "mode=1777,notmpcopyup"
		// On a read-only image it would make these writable.
		for _, dir := range []string{"/run", "/tmp", "/var/tmp"} {
			mounts[dir] = "ro,size=4096,notmpcopyup"
		}
	}
	for _, dir := range dirs {
		mounts[dir] = fmt.Sprintf("rw,exec,nosuid,nodev,size=%d,%s", size, own)
	}
	return mounts
}
