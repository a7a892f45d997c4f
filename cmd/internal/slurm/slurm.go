// Package slurm writes the batch scripts of a sharded run, and hands them to sbatch.
// Slurm does all the scheduling.
package slurm

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"drydock/cmd/internal/shard"
	"drydock/internal/clean"
)

// Resources are what a job asks of Slurm, in sbatch's own spelling. Empty ones are left to the site.
type Resources struct {
	Partition, Account, QOS, Time, Memory, CPUs, GPUs string
	// More holds whole options, such as "--constraint=a100".
	More []string
}

// Job is one command line as a job array, with a task for each shard.
type Job struct {
	Name string
	Resources
	// Shards is the number of shards, and Tasks those that are to run, AtOnce at a time if that is set.
	Shards int
	Tasks  []int
	AtOnce int
	// Requeues is how often one task may put itself back in the queue.
	Requeues int
	// Dir is the working directory, and Logs the folder for what the jobs print.
	Dir, Logs string
	// Setup holds lines of shell that come first.
	Setup []string
	// Command is the program with its arguments, but for --shard.
	Command []string
	// Server is the tasks' OLLAMA_HOST. With Models, each starts the program Ollama on that folder instead.
	Server, Models, Ollama string
	// Report is the dependent job's command, if there is one. What it prints goes to ReportFile.
	Report                      []string
	ReportFile, ReportPartition string
}

//go:embed *.sbatch
var files embed.FS

var scripts = template.Must(template.New("").Funcs(template.FuncMap{"word": clean.ShellWord, "words": words}).ParseFS(files, "*.sbatch"))

// words spells a command line with each long option on a line of its own.
func words(command []string) string {
	text := clean.ShellWord(command[0])
	for _, w := range command[1:] {
		if strings.HasPrefix(w, "--") {
			text += " \\\n   "
		}
		text += " " + clean.ShellWord(w)
	}
	return text
}

const (
	// notice is how long before its time limit a task is told to stop. It has only to
	// end its containers, since each result is stored as it comes.
	notice = time.Minute
	// reportTime is what the report's job asks for, unless the tasks have less.
	reportTime = 15 * time.Minute
)

// Scripts returns the array's script, and the report's if there is one.
func (j Job) Scripts() (array, report string, err error) {
	limit, err := parseTime(j.Time)
	if err != nil {
		return "", "", err
	}
	tasks := shard.Ranges(j.Tasks)
	if j.AtOnce > 0 {
		tasks += "%" + strconv.Itoa(j.AtOnce)
	}
	// In the name of a log, % starts a pattern.
	logs := strings.ReplaceAll(j.Logs, "%", "%%")
	array, err = j.render("array.sbatch", j.More, [][2]string{
		{"job-name", j.Name}, {"array", tasks}, {"partition", j.Partition}, {"account", j.Account}, {"qos", j.QOS}, {"time", j.Time},
		{"nodes", "1"}, {"cpus-per-task", j.CPUs}, {"mem", j.Memory}, {"gpus", j.GPUs},
		{"output", logs + "/task-%a.log"}, {"open-mode", "append"},
		{"signal", fmt.Sprintf("B:USR1@%.0f", min(notice, limit/6).Seconds())},
	})
	if err != nil || j.Report == nil {
		return array, "", err
	}
	report, err = j.render("report.sbatch", nil, [][2]string{
		{"job-name", j.Name + "-report"}, {"partition", cmp.Or(j.ReportPartition, j.Partition)}, {"account", j.Account}, {"qos", j.QOS},
		{"time", fmt.Sprintf("%.0f", max(min(reportTime, limit).Minutes(), 1))}, {"output", logs + "/report.log"},
	})
	return array, report, err
}

func (j Job) render(name string, more []string, options [][2]string) (string, error) {
	var directives []string
	for _, option := range options {
		switch value := option[1]; {
		case strings.ContainsAny(value, "\"\\\n\r"):
			return "", fmt.Errorf("sbatch cannot take %q for --%s; leave out quotes, backslashes and line breaks", value, option[0])
		case strings.ContainsAny(value, " \t#'"):
			directives = append(directives, fmt.Sprintf(`--%s="%s"`, option[0], value))
		case value != "":
			directives = append(directives, fmt.Sprintf("--%s=%s", option[0], value))
		}
	}
	for _, option := range more {
		name, _, _ := strings.Cut(strings.ReplaceAll(option, " ", "="), "=")
		switch {
		case !strings.HasPrefix(option, "-") || strings.ContainsAny(option, "\n\r"):
			return "", fmt.Errorf("%q is not an option of sbatch; give one such as --constraint=a100", option)
		case slices.Contains([]string{"--array", "-a", "--signal", "--no-requeue", "--wrap"}, name):
			return "", fmt.Errorf("the script depends on its own %s; leave that option out", name)
		}
	}
	var script strings.Builder
	err := scripts.ExecuteTemplate(&script, name, struct {
		Job
		Directives []string
	}{j, append(directives, more...)})
	return script.String(), err
}

const unlimited = time.Duration(1<<63 - 1)

var timeLimit = regexp.MustCompile(`^(?:(\d{1,4})-)?(\d{1,6})(?::(\d{1,6}))?(?::(\d{1,6}))?$`)

// parseTime reads a time limit as sbatch does.
func parseTime(text string) (time.Duration, error) {
	if slices.Contains([]string{"", "0", "unlimited", "infinite"}, strings.ToLower(text)) {
		return unlimited, nil
	}
	parts := timeLimit.FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%q is not a time limit as Slurm spells it; give MINUTES, HH:MM:SS or DAYS-HH:MM:SS", text)
	}
	units := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}
	if parts[1] == "" && parts[4] == "" {
		units = []time.Duration{0, time.Minute, time.Second, 0}
	}
	var limit time.Duration
	for i, unit := range units {
		n, _ := strconv.Atoi(parts[i+1]) // A part that is left out is 0.
		limit += time.Duration(n) * unit
	}
	return max(limit, time.Minute), nil
}

// Submit queues a script and returns the job's ID. With after, the job waits until
// that one has ended, in whatever way.
func Submit(ctx context.Context, script, after string) (id string, err error) {
	args := []string{"--parsable"}
	if after != "" {
		args = append(args, "--dependency=afterany:"+after)
	}
	// An interrupt must not leave a job whose ID was never printed.
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "sbatch", append(args, script)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	// Inside another job, these would describe that job to the tasks.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "SLURM_MEM_") || strings.HasPrefix(pair, "SLURM_RESTART_COUNT=")
	})
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("sbatch refused %s: %s", script, cmp.Or(clean.Line(stderr.String(), 1000), err.Error()))
	}
	// A site's wrapper may print lines of its own.
	if found := jobID.FindAllSubmatch(out, -1); found != nil {
		return string(found[len(found)-1][1]), nil
	}
	return "", fmt.Errorf("sbatch printed no job ID but %q; see with squeue whether it took %s", clean.Line(string(out), 200), script)
}

var jobID = regexp.MustCompile(`(?m)^(\d+)(;\S+)?$`)

// Find checks that there is an sbatch.
func Find() error {
	if _, err := exec.LookPath("sbatch"); err != nil {
		return errors.New("sbatch is not on the PATH; run this on the cluster's login node, or print the scripts with --dry-run")
	}
	return nil
}
