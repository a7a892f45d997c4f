package bench

import (
	"context"
	"time"

	"drydock/internal/tree"
)

// Tree is a set of files in memory, by their slash-separated paths.
type Tree = tree.Tree

// File is one entry of a Tree.
type File = tree.File

// Recipe says how to turn a bug into an image and how to test it. Equal recipes
// share an image, so it holds nothing that differs between hosts.
//
// Locks hold digests of its fields, which images/lock lists by name. A new field must
// be added there, and must mean "as before" while it is zero.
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
	// System lists the Debian packages that the build or the tests need. A name that ends
	// in "?" is left out if it cannot be installed.
	System []string `json:",omitzero"`
	// Setup lists shell commands that run in the tree when the image is built,
	// after the dependencies are in place. One that fails, fails the build.
	Setup []string
	// Env is set when the tree is built and when it is tested.
	Env map[string]string

	Tests Tests

	// Fix is the reference fix, a unified diff against Tree, or nil.
	Fix []byte
	// Committed is a diff that undoes a checkout's uncommitted changes. With it, admission
	// can tell the tests that newly fail from those that failed before.
	Committed []byte `json:",omitzero"`
	// Locations are those that the user gave. Without any, they come from Fix.
	Locations []Location
	// Origin says what the image is built from: "source" (a URL) and "revision".
	Origin map[string]string
	// Notes say where the loader departed from the dataset, and why.
	Notes []string `json:"-"`
	// Former is what the loader makes of the same input for the locks and runs of image
	// edition 2, if that is another recipe.
	Former *Recipe `json:"-"`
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

	// Common are the Requirements that a dataset's other bugs of the project have too. They get
	// a layer of their own, which those bugs share.
	Common []string `json:",omitzero"`
	// Prebuilt are further exact versions, which a dataset had from conda. Each is installed only if
	// the index has a wheel of it, since conda's name may mean something else there, or a long build.
	Prebuilt []string `json:",omitzero"`
	// Lock is the project's own record of versions, which the packages above are held to.
	Lock *PythonLock `json:",omitzero"`
	// Optional is all else that the project declares. Of it, only what provides a module
	// that the tests turn out to miss is installed.
	Optional []Declared `json:",omitzero"`
	// Members are further projects inside the tree, which are installed in place too.
	Members []string `json:",omitzero"`
	// AsOf stands in for a zero Recipe.Date. It is the date of a checkout's last commit, and
	// is no part of a lock, which the next commit would otherwise break.
	AsOf time.Time `json:",omitzero"`
	// Rebuild is a shell command that brings what is compiled or generated up to date after a
	// patch. By default it is the project's own build, if that compiles anything.
	Rebuild string `json:",omitzero"`
}

// PythonLock is a Python project's lock file.
type PythonLock struct {
	// File is its name at the top of the tree.
	File string
	// Pins are its versions as PEP 508 lines. Without any, the tool that wrote File exports them.
	Pins []string `json:",omitzero"`
	// Groups are the dependency groups that it covers.
	Groups []string `json:",omitzero"`
	// Except names the packages whose version the user has chosen.
	Except []string `json:",omitzero"`
}

// Declared is a list of requirements, with the place that declares it: "the extra cli".
type Declared struct {
	Place        string
	Requirements []string
}

// Tests says how a tree's tests are run.
type Tests struct {
	// Driver names the in-container runner: "pytest", "unittest", "django", "sympy", "build" or "cases".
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
	// Hidden, if set, grade a patch in place of all the above. They are in no image.
	Hidden *HiddenTests `json:",omitzero"`
}

// HiddenTests grade a patch, and are never shown to what makes it.
type HiddenTests struct {
	// Patch is a diff against the tree. The files that it adds or changes hold the tests.
	Patch []byte
	// FailToPass and PassToPass name the tests that must pass, as their framework prints them.
	FailToPass, PassToPass []string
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
