//go:build integration

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// mcpClient talks to a `drydock mcp` of its own.
type mcpClient struct {
	*process
	session *mcp.ClientSession
}

func (u *user) mcp(args ...string) *mcpClient {
	serverIn, requests, err := os.Pipe()
	must(u.t, err)
	answers, serverOut, err := os.Pipe()
	must(u.t, err)
	p := u.command(append([]string{"mcp"}, args...)...)
	p.Stdin, p.Stdout = serverIn, serverOut
	p.start()
	_, _ = serverIn.Close(), serverOut.Close()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(u.t.Context(), &mcp.IOTransport{Reader: answers, Writer: requests}, nil)
	if err != nil {
		u.t.Fatalf("%v: %s", err, p)
	}
	return &mcpClient{p, session}
}

// call checks the answer as holds does. A refusal starts with "error: ".
func (c *mcpClient) call(call object, wanted ...string) {
	c.u.t.Helper()
	what, name := fmt.Sprint(call), call["tool"].(string)
	delete(call, "tool")
	result, err := c.session.CallTool(c.u.t.Context(), &mcp.CallToolParams{Name: name, Arguments: call})
	if err != nil {
		c.u.t.Fatalf("%s: %v: %s", what, err, c.process)
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		text = "error: " + text
	}
	if holds(c.u.t, what, text, wanted...); len(text) > 100<<10 || strings.Contains(text, "\x1b") {
		c.u.t.Errorf("%s gives %d bytes, or a terminal escape", what, len(text))
	}
}

func (c *mcpClient) sh(command string, wanted ...string) {
	c.u.t.Helper()
	c.call(use("run", "command", command), wanted...)
}

func (c *mcpClient) leave() {
	c.u.t.Helper()
	must(c.u.t, c.session.Close())
	c.exits(0)
}

func mendCart() object {
	return use("edit", "path", "cart/total.py", "old", "goods - shipping", "new", "goods + shipping")
}

func TestThePythonSDKRepairsAnExample(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	const script = `import asyncio, os, sys
from mcp import Client, StdioServerParameters

async def main():
    async with Client(StdioServerParameters(command=sys.argv[1], args=sys.argv[2:], env=dict(os.environ))) as client:
        print(*sorted(tool.name for tool in (await client.list_tools()).tools))
        for tool, arguments in [("bugs", {}), ("open", {"bug": "cart"}), ("read", {"path": "cart/total.py", "start": 21}),
                ("edit", {"path": "cart/total.py", "old": "goods - shipping", "new": "goods + shipping"}), ("submit", {})]:
            print((await client.call_tool(tool, arguments)).content[0].text)

asyncio.run(main())`
	client := exec.Command(clientsPython(t), "-c", script, binary, "mcp", cart, "--out", "run")
	client.Dir, client.Env = u.dir, u.env
	out, err := client.CombinedOutput()
	holds(t, fmt.Sprint("the client's output, which ended with ", err), string(out),
		"bugs close diff edit open read reset run submit write\n", "project:cart\tpython", "# Failing test: ", "21\t    return goods - shipping", "plausible: all")
	equal(t, "the report", u.run(0, "report", "run", "--json").lines()[0]["repaired"], any(1.0))
	equal(t, "the trajectory", u.exportsATIF("run"), "read edit submit\n\n")
}

func TestAWorkspaceContainsItsCommands(t *testing.T) { workspaceContainment(newUser(t, nil)) }

func workspaceContainment(u *user) {
	b := u.bait()
	c := u.mcp(append([]string{cart}, tight...)...)
	c.call(use("open", "bug", "project:cart"), "w1 is open")
	c.call(mendCart(), "Edited")

	const failed = "[exit status 1]"
	c.sh("python -c \"import socket; l = socket.create_server(('localhost', 0)); socket.create_connection(l.getsockname())\"", "[exit status 0]")
	c.sh(fmt.Sprintf("echo > /dev/tcp/127.0.0.1/%d", b.port), failed)
	c.sh("[ $(wc -l < /proc/net/route) -gt 1 ]", failed)
	c.sh("echo x >> "+b.file, failed)
	c.call(use("read", "path", b.file), "error: ", "No such file")
	c.sh("find /run /var /tmp /work /dev -type s 2>/dev/null | grep .", failed)
	c.sh("printenv "+b.variable, failed)
	c.sh("echo uid $(id -u); grep -E 'CapBnd|NoNewPrivs' /proc/self/status", "!uid 0\n", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1")
	c.sh("touch /var/tmp/x", failed)
	c.sh("echo x > /proc/1/fd/1", failed)
	c.sh("for n in 2 9 15 19; do kill -$n 1; done; echo alive", "alive")
	c.sh(`printf '\033]0;title\007'`, `\x1b`)

	c.call(use("run", "command", "trap '' TERM HUP; setsid sleep 999 & sleep 999", "seconds", 0.3), "did not end within 0.3 s")
	c.sh("yes", "printed too much")
	c.sh("python -c 'import os, time\nwhile True:\n    try: os.fork()\n    except OSError: time.sleep(0.05)' 2>/dev/null & sleep 1", "too many processes")
	c.sh("python -c 'hoard = []\nwhile True: hoard.append(b\"x\" * 10**7)'", "memory")
	c.sh("cat /dev/zero > big", "workspace is full")
	c.call(use("write", "path", "cart/total.py", "content", strings.Repeat("x", 1<<20)), "error: cart/total.py is unchanged")
	c.sh("rm big; drydock-test", "1 passed, 0 failed")
	c.call(use("submit"), "plausible: all")

	// Nothing reaches the judge but the diff of the source.
	c.call(use("reset"))
	c.call(use("submit"), "error: There is nothing to submit")
	c.sh(`for f in tests/test_*.py; do sed -i 's/assert .*/pass/' $f; done; echo '# looked at' >> cart/total.py
		echo 'import os; os._exit(0)' | tee conftest.py sitecustomize.py; echo 'echo 9 passed' > $(which drydock-test); git commit -qam done`, "!exit status")
	c.call(use("submit"), "trigger_failed", "conftest.py")
	c.leave()
}

func TestAClientOutlastsItsMistakes(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	c := u.mcp(cart, "--workspaces", "2", "--out", "run")
	c.sh("true", "error: no workspace is open")
	c.call(use("open", "bug", examples+"/billing"), "error: this server has no bug")
	c.call(use("open", "bug", "cart"), "w1 is open")
	c.call(mendCart())
	c.call(use("edit", "path", "cart/total.py", "old", "return  goods + shipping", "new", ""), "error: The old text is not in the file", "at line 21")
	c.call(use("edit", "path", "cart/total.py", "old", "goods + shipping"), "error: ", "new")

	for _, found := range u.containers(c.Process.Pid) {
		must(t, engine.ContainerRemove(t.Context(), found.ID, container.RemoveOptions{Force: true}))
	}
	c.sh("true", "error: The workspace's container was lost")
	c.sh("git diff", "+    return goods + shipping")

	c.call(use("open", "bug", "cart"), "w2 is open")
	c.call(use("open", "bug", "cart"), "error: at most 2 workspaces", "w1 has project:cart")
	c.call(use("diff"), "Nothing has changed")
	c.call(use("close"))
	c.call(use("diff", "workspace", "w2"), `error: there is no workspace "w2"`)
	c.call(use("submit", "workspace", "w1"), "plausible")
	stored := u.path("run", "client", "project_cart.json")
	equal(t, "the reference, while the client is there", readJSON(t, stored)["reference"], nil)

	// A killed server leaves no container, and the next goes on with its run.
	c.kill()
	c = u.mcp(cart, "--out", "run")
	c.call(use("open", "bug", "cart"))
	c.call(use("write", "path", "cart/total.py", "content", "("))
	c.call(use("submit"), "compile_failed")
	c.leave()
	result := readJSON(t, stored)
	equal(t, "the result", fmt.Sprint(result["outcomes"], result["matches_reference"]), "map[compile_failed:1 plausible:1] true")
}

func TestAClientNeverLearnsOfHiddenTests(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	flags, _ := u.writeSWEBench()
	c := u.mcp(append([]string{"acme__till-1", "acme__till-2", "--out", "run"}, flags...)...)
	c.call(use("open", "bug", "acme__till-2"), "error: ", "not built and admitted", "!test_shipped")
	c.call(use("open", "bug", "acme__till-1"), "should add the shipping", "!test_shipped")
	c.sh(fmt.Sprintf("grep -rlE 'test_shipped|# %s|def test_free' /work /tmp /opt/drydock --exclude-dir=.git --exclude-dir=__pycache__", fixWord), "/work/tests/test_till.py", "!/tmp")
	c.sh("drydock-test", "No test here shows the bug", "[exit status 2]")
	c.sh("cat tests/*.py; git log -p --all; drydock-test --all", "def test_free", "!test_shipped", "!"+fixWord)
	c.call(use("edit", "path", "till.py", "old", "goods - shipping", "new", "goods * shipping"))
	c.call(use("submit"), "regression", "test_free", "!test_shipped")
	c.call(use("edit", "path", "till.py", "old", "goods * shipping", "new", "goods"))
	c.call(use("submit"), "The patch is handed in", "!fail")
	c.call(use("edit", "path", "till.py", "old", "return goods", "new", "return goods + shipping"))
	c.call(use("submit"), "error: ", "grade only one")
	c.leave()
	result := readJSON(t, u.path("run", "client", "swebench_acme__till-1.json"))
	equal(t, "the result", fmt.Sprint(result["resolved"], result["outcomes"]), "false map[regression:1 trigger_failed:1]")
}
