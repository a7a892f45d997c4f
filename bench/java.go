package bench

// JavaBuild says how a Java tree is built.
type JavaBuild struct {
	// Tool is the build tool: "maven", "gradle" or "ant"; empty for none.
	Tool string
}
