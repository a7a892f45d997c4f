package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"drydock/agents/relrepair"
	"drydock/cmd/internal/strategies"
)

func loadRepair(t *testing.T, dir, args string, stored json.RawMessage) (*Config, error) {
	t.Helper()
	var flags Flags
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Register(set, Repair)
	if err := set.Parse(strings.Fields(args)); err != nil {
		t.Fatal(err)
	}
	return Load(Sources{Flags: &flags, Dir: dir, Environ: []string{"DRYDOCK_CACHE_DIR=" + dir}, Stored: stored})
}

func TestPresetsLeaveTheUsersNumbers(t *testing.T) {
	for _, c := range []struct{ toml, args, want string }{
		{"", "", "3 5 5 1 [file variable]"},
		{"", "--preset PAPER", "20 15 15 10 [file variable]"},
		{"", "--sig-rounds 3 --preset paper --sig-pools import,File", "3 15 15 10 [file import]"},
		{"snip_patches = 2", "--preset paper", "20 15 15 2 [file variable]"},
		{"preset = 'paper'\nsig_rounds = 7", "--preset default", "7 5 5 1 [file variable]"},
		{"", "--preset papr", "not one of default, paper"},
		{"", "--sig-pools file,types", "not one of file, variable"},
		{"snip_weight = 1.5", "", "from 0 to 1"},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, tomlName), []byte(c.toml), 0o644); err != nil {
			t.Fatal(err)
		}
		cfg, err := loadRepair(t, dir, c.args, nil)
		got := fmt.Sprint(err)
		if err == nil {
			s := strategies.Find[*relrepair.Settings](cfg.Strategies)
			got = fmt.Sprint(s.SigRounds, s.SnipSameFile, s.SnipOtherFiles, s.SnipPatches, s.SigPools)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q and %q gave %s, want %s", c.toml, c.args, got, c.want)
		}
	}
}

func TestARunKeepsItsOwnTemplates(t *testing.T) {
	dir := t.TempDir()
	write := func(text string) {
		if err := os.WriteFile(filepath.Join(dir, "base.tmpl"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write("Mend it.")
	cfg, err := loadRepair(t, dir, "--prompts .", nil)
	if err != nil {
		t.Fatal(err)
	}
	stored, err := cfg.Record()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := loadRepair(t, dir, "--prompts .", stored); err != nil {
		t.Errorf("resuming with the same templates: %v", err)
	}
	write("Break it.")
	if cfg, err := loadRepair(t, dir, "", stored); err != nil || cfg.Prompts["base"] != "Mend it." {
		t.Errorf("resuming without the folder: %v", err)
	}
	if _, err := loadRepair(t, dir, "--prompts .", stored); err == nil || !strings.Contains(err.Error(), "differs") {
		t.Errorf("resuming with other templates: %v", err)
	}
}

// An option whose key is not its field's JSON key would be lost when a run is resumed.
func TestEveryStrategysOptionIsRecordedAndRestored(t *testing.T) {
	dir := t.TempDir()
	first, err := loadRepair(t, dir, "--preset paper --sig-top 7 --proposer 0,0 --text-tools", nil)
	if err != nil {
		t.Fatal(err)
	}
	stored, err := first.Record()
	var record map[string]any
	if err != nil || json.Unmarshal(stored, &record) != nil {
		t.Fatalf("the record is %s, %v", stored, err)
	}
	resumed, err := loadRepair(t, dir, "", stored)
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, o := range first.options() {
		if seen[o.key] {
			t.Errorf("%s is declared twice", o.key)
		}
		seen[o.key] = true
	}
	for _, o := range first.strategyOptions() {
		if _, ok := record[o.key]; !ok {
			t.Errorf("%s is not recorded", o.key)
		}
		equal(t, resumed.option(o.key).value.Show(), o.value.Show())
	}
}
