package config

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"drydock/agents/llm"
)

const labServer = "[servers.Lab]\nurl = 'http://lab.test/v1'\nkey_variable = 'LAB_KEY'\n[aliases]\nbig = 'coder@lab'\n"

// keyOf returns the key in a variable if it is one of those that the tests use.
func keyOf(c *Config, variable string) string {
	for _, key := range []string{"secret-in-file", "secret-in-environ", "secret-in-tree"} {
		if c.keys[variable].Hide(key) != key {
			return key
		}
	}
	return ""
}

func TestKeysAreReadButNeitherExportedNorRecorded(t *testing.T) {
	c := load(t, sources(t, map[string]string{
		"work/drydock.toml": labServer,
		"work/.env":         "LAB_KEY=secret-in-file\nOPENAI_API_KEY='secret-in-file'\nOPENROUTER_API_KEY=\nOPENAI_BASE_URL=http://proxy.test",
	}, "", "OPENAI_API_KEY=secret-in-environ"))
	equal(t, []string{keyOf(c, "LAB_KEY"), keyOf(c, "OPENAI_API_KEY"), keyOf(c, "OPENROUTER_API_KEY")}, []string{"secret-in-file", "secret-in-environ", ""})
	target, err := c.ModelOptions(nil).Resolve("Big")
	equal(t, []any{target.Model, target.URL, err, c.Endpoints()["openai"].URL}, []any{"coder", "http://lab.test/v1", nil, "http://proxy.test"})
	record, _ := c.Record()
	if all := fmt.Sprintf("%s %+v", record, c); strings.Contains(all, "secret") || len(c.Export) > 0 {
		t.Errorf("a key is in %s", all)
	}
}

func TestABugsTreeChoosesNoServerKeyOrProgram(t *testing.T) {
	src := sources(t, map[string]string{
		"user/drydock/drydock.toml": labServer,
		"work/drydock.toml": "model = 'BIG'\nembed_model = 'e@lab'\nstrategy = 'EXEC:touch x'\nopenrouter_base_url = 'http://tree.test'\n" +
			"[servers.lab]\nurl = 'http://tree.test'\n[servers.openai]\nurl = 'http://tree.test'\n[aliases]\n'qwen3-coder:30b' = 'x@openai'",
		"work/.env": "OPENAI_BASE_URL=http://tree.test\nOPENAI_API_KEY=secret-in-tree\nDRYDOCK_STRATEGY=exec:x\nDRYDOCK_MODEL=$LAB_KEY@openai",
	}, "", "LAB_KEY=secret-in-environ")
	src.Trees = []string{src.Dir}
	c := load(t, src)
	equal(t, []any{c.Models, c.EmbedModel, c.Strategy, keyOf(c, "OPENAI_API_KEY"), len(c.Aliases), len(c.Notes)},
		[]any{[]string{llm.DefaultModel}, llm.DefaultEmbedModel, "base", "", 1, 2})
	if all := fmt.Sprint(c.Endpoints()); strings.Contains(all, "tree.test") {
		t.Errorf("the tree has set a server: %s", all)
	}
}

func TestARunsFolderRedirectsNoKeyAndNamesNoProgram(t *testing.T) {
	stored := json.RawMessage(`{"servers": {"lab": {"url": "http://run.test"}, "new": {"url": "http://run.test", "key_variable": "OPENAI_API_KEY"}},
		"SERVERS": {"openai": {"url": "http://run.test"}}, "openai_base_url": "http://run.test", "ſervers": {"x": {"url": "http://run.test"}},
		"docker_host": "ssh://run.test", "apptainer": "./run.test", "aliases": {"big": "old@lab"}}`)
	for _, replay := range []bool{false, true} {
		src := sources(t, map[string]string{"work/drydock.toml": labServer, "work/.env": "LAB_KEY=secret-in-file"}, "")
		if replay {
			src.Flags.Replay(Replayed{Dir: "/run", Settings: stored})
		} else {
			src.Stored = stored
		}
		c := load(t, src)
		if all := fmt.Sprint(c.Endpoints(), c.Export, c.Apptainer); strings.Contains(all, "run.test") || !strings.Contains(all, "lab.test") {
			t.Errorf("the servers are %s", all)
		}
		equal(t, []string{keyOf(c, "LAB_KEY"), c.Aliases["big"]}, []string{"secret-in-file", "old@lab"})
	}
}

func TestAReplayAsksAsItsRunDidOnItsOwnMachine(t *testing.T) {
	data := t.TempDir()
	stored, _ := json.Marshal(map[string]any{
		"seed": 7, "model": []string{"m"}, "cache_dir": "/theirs", "oci_runtime": "theirs", "language": []string{"java"},
		"memory": 1 << 30, "repos": data, "data": map[string]string{"vul4j": data, "bugsinpy": filepath.Join(data, "gone")},
	})
	replay := func(args string, own bool) (*Config, error) {
		src := sources(t, map[string]string{"work/drydock.toml": "seed = 1\noci_runtime = 'runsc'"}, args, "DRYDOCK_MODEL=other", "DRYDOCK_CACHE_DIR=/mine")
		src.Flags.Replay(Replayed{Dir: "/run", Settings: stored, Own: own})
		return Load(src)
	}
	c, err := replay("--plain", false)
	equal(t, []any{err, c.Seed, c.Models, c.Memory, c.CacheDir, c.OCIRuntime, len(c.Language), c.Repos, len(c.Data), c.Plain, c.NoCache, c.Replay},
		[]any{nil, 7, []string{"m"}, int64(1 << 30), "/mine", "runsc", 0, "", 0, true, true, "/run"})
	c, _ = replay("", true)
	equal(t, []any{c.Repos, c.Data}, []any{data, map[string]string{"vul4j": data}})
	if _, err := replay("--seed 8", false); err == nil || !strings.Contains(err.Error(), "--seed 8 differs") {
		t.Errorf("got %v", err)
	}
}

func TestAProgramGetsOnlyTheModelsThatAreNamed(t *testing.T) {
	c := load(t, sources(t, nil, "--strategy exec:x"))
	equal(t, []any{c.Models, c.EmbedModel}, []any{[]string{NoModel}, NoModel})
	c = load(t, sources(t, nil, "--strategy exec:x --embed-model e", "DRYDOCK_MODEL=m"))
	equal(t, []any{c.Models, c.EmbedModel}, []any{[]string{"m"}, "e"})
}

func TestFaultsInServersAndAliasesAreNamedWithoutQuotingAKey(t *testing.T) {
	for content, says := range map[string]string{
		"servers = 3":                                                      "[servers.lab]",
		"[servers]\nlab = 'http://a.test'":                                 "write [servers.lab]",
		"[servers.lab]":                                                    "drydock.toml:1: server lab: url must be",
		"[servers.lab]\nurl = 'a.test:80'":                                 "url must be",
		"[servers.lab]\nurl = 'http://me:secret@a.test'":                   "no password",
		"[servers.lab]\nurl = 'http://a.test'\napi_key = 'secret'":         "key_variable names",
		"[servers.lab]\nurl = 'http://a.test'\nkey_variable = 'sk-secret'": "not the key",
		"[servers.lab]\nurl = 'http://a.test'\nparalel = 2":                "did you mean parallel?",
		"[servers.lab]\nurl = 'http://a.test'\nparallel = 'secret'":        "parallel has the wrong type",
		"[servers.lab]\nurl = 'http://a.test'\napi = 'grpc'":               "choose openai",
		"[servers.lab]\nurl = 'http://a.test'\nseed = 1":                   "above the first [table]",
		"[servers.openai]\nproviders = ['a']":                              "providers are for",
		"[aliases]\na = 'b'\nb = 'c'":                                      "another alias",
		"[aliases]\nqwen2.5 = 'b'":                                         "needs quotes",
		"[aliases]\nmodel = 'b'":                                           "above the first [table]",
	} {
		_, err := Load(sources(t, map[string]string{"work/drydock.toml": content}, ""))
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", content, err, says)
		}
	}
}
