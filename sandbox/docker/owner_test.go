package docker

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/api/types/system"
)

func deadOwner(t *testing.T) owner {
	t.Helper()
	cmd := exec.Command("true")
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	return owner{self().machine, cmd.Process.Pid, "1"}
}

func TestAbandoned(t *testing.T) {
	me, old := self(), time.Now().Add(-2*foreignAge)
	for _, c := range []struct {
		name, label   string
		made          time.Time
		running, want bool
	}{
		{"a live owner's", me.String(), old, false, false},
		{"a dead owner's", deadOwner(t).String(), time.Now(), true, true},
		{"a dead owner's image", deadOwner(t).String() + ":3", time.Now(), false, true},
		{"an earlier process with this ID", owner{me.machine, me.pid, "1"}.String(), time.Now(), false, me.start != ""},
		{"another machine's", "other:1:1", time.Now(), false, false},
		{"another machine's, old but running", "other:1:1", old, true, false},
		{"another machine's, long stopped", "other:1:1", old, false, true},
		{"not our label", "somebody", old, false, false},
	} {
		if got := me.abandoned(c.label, c.made, c.running); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestLimitsThatCannotBeEnforcedAreNamed(t *testing.T) {
	able := system.Info{MemoryLimit: true, SwapLimit: true, PidsLimit: true, SecurityOptions: []string{"name=seccomp,profile=default"}}
	if warnings := describe("tcp://engine", able).Warnings; len(warnings) > 0 {
		t.Errorf("an able engine got %q", warnings)
	}
	warnings := strings.Join(describe("unix:///engine", system.Info{Architecture: "other"}).Warnings, "\n")
	for _, want := range []string{"limit memory", "limit processes", "seccomp", "emulated"} {
		if !strings.Contains(warnings, want) {
			t.Errorf("%q is not in %q", want, warnings)
		}
	}
}
