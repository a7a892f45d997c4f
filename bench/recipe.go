package bench

import (
	"context"
	"time"

	"drydock/internal/tree"
)

// Recipe says how to turn a bug into an image and how to test it. Equal recipes
// share an image, so it holds nothing that differs between hosts.
type Recipe struct {
	Language string
	// Runtimes are the Python or JDK versions to try, in order, until the bug is
	// admitted on one: "3.9", "11".
	Runtimes []string
	// Tree is the buggy tree with its tests. It never holds the fix.
	Tree tree.Tree `json:"-"`
	// Shared leaves Tree out of the image and sends it to each container, so that
	// many small programs use one image.
	Shared bool
	// Date is when the bug was current. Unpinned dependencies resolve as of then;
	// the zero time means today.
	Date time.Time

	// Python and Java describe the build; the one for Language is set.
	Python *PythonBuild
	Java   *JavaBuild
	// Setup lists shell commands that run in the tree when the image is built,
	// after the dependencies are in place. One that fails, fails the build.
	Setup []string
	// Env is set when the tree is built and when it is tested.
	Env map[string]string

	Tests Tests

	// Fix is the reference fix, a unified diff against Tree, or nil.
	Fix []byte
	// Locations are those that the user gave. Without any, they come from Fix.
	Locations []Location
	// Origin says what the image is built from: "source" (a URL) and "revision".
	Origin map[string]string
	// Notes say where the loader departed from the dataset, and why.
	Notes []string `json:"-"`
}

// PythonBuild lists what a Python tree needs installed.
type PythonBuild struct {
	// Requirements are PEP 508 lines. They never name the project itself.
	Requirements []string
	// Extra are installed where Requirements does not name the package: test
	// runners and what the project's own files ask of its tests.
	Extra []string
	// Lenient lets a requirement that cannot be installed be loosened or left out,
	// which the image records. Datasets need it; a user's project gets an error.
	Lenient bool
	// Name is the project's own distribution. No copy of it stays installed.
	Name string
	// Version stands in for the history that setuptools-scm and the like would read.
	Version string
	// Paths are the folders of the tree that imports start from: ".", "src", "lib".
	Paths []string
}

// Tests says how a tree's tests are run.
type Tests struct {
	// Driver names the in-container runner: "pytest", "unittest", "build" or "cases".
	Driver string
	// Quick names a driver that takes Driver's place where admission shows that
	// both give the same per-test results.
	Quick string
	// Options are the drivers' own settings. They must have a JSON form.
	Options map[string]any
	// Targets are the files and folders that hold the whole suite. With none, the
	// driver discovers tests as its framework does by default.
	Targets []string
	// Triggers are the tests that must fail on the buggy tree, as "FILE::Class::test"
	// in Python and "pkg.Class::method" in Java. A name also stands for all that is
	// under it: a file, a class, a test's parameters. With none, whatever fails.
	Triggers []string
	// Roots are folders that hold nothing but tests and their data, beyond those
	// that admission finds. No patch may touch them.
	Roots []string
	// Cases loads the standard-input cases for the "cases" driver. It is nil when
	// the dataset's tests are not at hand: patches then cannot be judged.
	Cases func() ([]Case, error) `json:"-"`
}

// Case is one run of a program on a fixed input.
type Case struct {
	Name   string `json:"name"`
	Input  []byte `json:"input"`
	Output []byte `json:"output"`
}

// Workshop runs a dataset's own tools for its loader, in a container.
type Workshop interface {
	// Run returns what the job's script left in /out. Results are cached by the
	// job's fields.
	Run(ctx context.Context, job Job) (tree.Tree, error)
}

// Job is a script that a Workshop runs as root in a throwaway build container.
type Job struct {
	// Name says what is being done, for progress and errors.
	Name string
	// Language and Runtime choose the toolchain that the script finds on its PATH.
	Language, Runtime string
	// Packages are Debian packages that the script needs.
	Packages []string
	// Script is run by bash -e in /in, which holds the inputs.
	Script string
	// Key identifies the inputs, which are loaded only if the job must run.
	Key    string
	Inputs func(ctx context.Context) (tree.Tree, error) `json:"-"`
}
